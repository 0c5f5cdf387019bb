//! Services as processes that can be killed, with a relay in front of each of them, the database and the mock system.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::Mutex;

use futures_util::future::join_all;
use remit_client::{Client, Signer};
use remit_dev::authority::TRUST_DOMAIN;
use remit_dev::workload_api::WorkloadApi;
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use url::Url;

use super::command::ServerProcess;
use super::deployment::{Deployment, compliance_key};
use super::relay::FaultRelay;

/// A deployment in which every connection passes through a relay that a test can disturb.
pub(crate) struct Fleet {
    pub(crate) replicas: Vec<Replica>,
    /// It leads nowhere if the ledger is SQLite.
    pub(crate) to_database: FaultRelay,
    pub(crate) to_system: FaultRelay,
    pub(crate) deployment: Deployment,
}

/// One process of a service. Its relay keeps its address while the process is restarted.
pub(crate) struct Replica {
    pub(crate) relay: FaultRelay,
    pub(crate) service: Service,
    process: Mutex<Option<ServerProcess>>,
}

impl Fleet {
    /// Migrates the deployment's database, and starts one process for each of `services`.
    pub(crate) async fn start(mut deployment: Deployment, services: &[Service]) -> Self {
        deployment.migrate().await;
        let to_database = FaultRelay::to_nowhere().await;
        if deployment.database_url.starts_with("postgres:") {
            let mut url = Url::parse(&deployment.database_url).unwrap();
            to_database.point_at(url.socket_addrs(|| Some(5432)).unwrap()[0]);
            url.set_ip_host(to_database.address.ip()).unwrap();
            url.set_port(Some(to_database.address.port())).unwrap();
            deployment.database_url = url.into();
        }
        let to_system = FaultRelay::to(deployment.system.address).await;
        let mut replicas = Vec::new();
        for &service in services {
            replicas.push(Replica { relay: FaultRelay::to_nowhere().await, service, process: Mutex::default() });
        }
        let fleet = Self { replicas, to_database, to_system, deployment };
        join_all(fleet.replicas.iter().map(|replica| fleet.start_replica(replica))).await;
        fleet
    }

    /// Starts a new process for the replica, and points its relay at it.
    pub(crate) async fn start_replica(&self, replica: &Replica) {
        let mut command = self.with_peers(self.deployment.serve(replica.service, replica.service));
        command.env("DESK_URL", format!("http://{}", self.to_system.address)).env("REMIT_LOG", "warn");
        let server = ServerProcess::start(command).await;
        replica.relay.point_at(server.address());
        *replica.process.lock().unwrap() = Some(server);
    }

    /// Breaks every connection to the database. New ones go to `server`.
    pub(crate) fn switch_database(&self, server: SocketAddr) {
        self.to_database.point_at(server);
        self.to_database.cut();
    }

    /// A client with this workload identity. The one named `compliance` also signs as that person.
    pub(crate) async fn client(&self, name: &str) -> Client {
        let identity = WorkloadApi::new(self.deployment.authority.clone(), name.parse().unwrap()).identity().await;
        let signer = Signer { key: compliance_key(), deployment: "test".to_owned(), is_person: true, login: None };
        Client::new(identity.unwrap(), TRUST_DOMAIN, &self.addresses(), (name == "compliance").then_some(signer))
            .unwrap()
    }

    /// Gives the command the address of every replica's relay.
    pub(crate) fn with_peers(&self, mut command: Command) -> Command {
        command.args(self.addresses().iter().map(|address| format!("--peer={address}")));
        command
    }

    fn addresses(&self) -> Vec<ServiceAddress> {
        self.replicas.iter().map(|replica| ServiceAddress::new(replica.service, replica.relay.address)).collect()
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
            let log = process.as_ref().map(ServerProcess::log).unwrap_or_default();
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
        drop(self.detach());
    }

    /// Takes its process out, still running. The process gets no new connections.
    pub(crate) fn detach(&self) -> Option<ServerProcess> {
        self.relay.point_nowhere();
        self.process.lock().unwrap().take()
    }
}
