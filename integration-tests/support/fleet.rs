//! Services as processes that can be killed. Each of them, the database and the bank can be reached only through a relay.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::Mutex;

use futures_util::future::join_all;
use remit::local::{TRUST_DOMAIN, WorkloadApi};
use remit_client::{Client, Signer};
use remit_evidence::Service;
use remit_identity::Address;
use url::Url;

use super::Relay;
use super::command::Server;
use super::deployment::{Deployment, compliance_key};

pub(crate) struct Fleet {
    pub(crate) replicas: Vec<Replica>,
    /// It leads nowhere if the ledger is SQLite.
    pub(crate) to_database: Relay,
    pub(crate) to_bank: Relay,
    pub(crate) deployment: Deployment,
}

pub(crate) struct Replica {
    pub(crate) relay: Relay,
    pub(crate) service: Service,
    process: Mutex<Option<Server>>,
}

impl Fleet {
    /// Migrates the deployment's database, and starts one process for each of `services`.
    pub(crate) async fn start(mut deployment: Deployment, services: &[Service]) -> Self {
        deployment.migrate().await;
        let to_database = Relay::to_nowhere().await;
        if deployment.database.starts_with("postgres:") {
            let mut url = Url::parse(&deployment.database).unwrap();
            to_database.point_at(url.socket_addrs(|| Some(5432)).unwrap()[0]);
            url.set_ip_host(to_database.address.ip()).unwrap();
            url.set_port(Some(to_database.address.port())).unwrap();
            deployment.database = url.into();
        }
        let to_bank = Relay::to(deployment.desk.address).await;
        let mut replicas = Vec::new();
        for &service in services {
            replicas.push(Replica { relay: Relay::to_nowhere().await, service, process: Mutex::default() });
        }
        let fleet = Self { replicas, to_database, to_bank, deployment };
        join_all(fleet.replicas.iter().map(|replica| fleet.revive(replica))).await;
        fleet
    }

    pub(crate) async fn revive(&self, replica: &Replica) {
        let mut command = self.with_peers(self.deployment.serve(replica.service, replica.service));
        command.env("DESK_URL", format!("http://{}", self.to_bank.address)).env("REMIT_LOG", "warn");
        let server = Server::start(command).await;
        replica.relay.point_at(server.address());
        *replica.process.lock().unwrap() = Some(server);
    }

    /// Breaks every connection to the database. New ones go to `server`.
    pub(crate) fn switch_to(&self, server: SocketAddr) {
        self.to_database.point_at(server);
        self.to_database.cut();
    }

    pub(crate) async fn client(&self, name: &str) -> Client {
        let identity = WorkloadApi::new(self.deployment.authority.clone(), name.parse().unwrap()).identity().await;
        let signer = Signer { key: compliance_key(), deployment: "test".to_owned(), is_person: true, login: None };
        Client::new(identity.unwrap(), TRUST_DOMAIN, &self.addresses(), (name == "compliance").then_some(signer))
            .unwrap()
    }

    pub(crate) fn with_peers(&self, mut command: Command) -> Command {
        command.args(self.addresses().iter().map(|address| format!("--peer={address}")));
        command
    }

    fn addresses(&self) -> Vec<Address> {
        self.replicas.iter().map(|replica| Address::new(replica.service, replica.relay.address)).collect()
    }
}

/// A test that fails shows what each service said last.
impl Drop for Fleet {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for replica in &self.replicas {
            let Ok(process) = replica.process.lock() else { continue };
            let log = process.as_ref().map(Server::log).unwrap_or_default();
            let lines = Vec::from_iter(
                log.lines().filter(|line| !line.starts_with("ready ") && !line.contains("bundle is a folder")),
            );
            for line in &lines[lines.len().saturating_sub(10)..] {
                eprintln!("{}: {line}", replica.service);
            }
        }
    }
}

impl Replica {
    pub(crate) fn is_executor(&self) -> bool {
        self.service == Service::Executor
    }

    pub(crate) fn process_id(&self) -> u32 {
        self.process.lock().unwrap().as_ref().unwrap().child.id()
    }

    /// With SIGKILL.
    pub(crate) fn kill(&self) {
        drop(self.take_out());
    }

    /// Its process, which gets no new connection.
    pub(crate) fn take_out(&self) -> Option<Server> {
        self.relay.point_nowhere();
        self.process.lock().unwrap().take()
    }
}
