//! Services as separate `remit serve` processes, each with only its own key and its own Workload API.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use remit_dev::authority::LocalAuthority;
use remit_dev::workload_api::{AuthoritySet, WorkloadApi};
use remit_evidence::person::PersonKey;
use remit_evidence::service::Service;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio::sync::watch;
use tokio_stream::wrappers::UnixListenerStream;

use super::bundle_files::BundleFiles;
use super::command::{CommandOutput, ServerProcess, remit, run, set_system_variables};
use super::database::{Database, create_roles, url_for_role};
use super::mock_system::MockSystem;
use super::test_env::refund_arguments;

/// A folder with keys and a bundle, a database, a mock system, and the `remit serve` processes that use them.
pub(crate) struct Deployment {
    pub(crate) servers: Vec<ServerProcess>,
    pub(crate) system: MockSystem,
    /// The certificate authority that the deployment started with.
    pub(crate) authority: Arc<LocalAuthority>,
    /// The authorities that every Workload API uses. Send a new value to rotate them.
    pub(crate) authorities: watch::Sender<AuthoritySet>,
    pub(crate) certificate_lifetime: Duration,
    /// Extra environment variables for every service.
    pub(crate) variables: Vec<(&'static str, String)>,
    pub(crate) database_url: String,
    folder: TempDir,
}

/// The key of `compliance`, who is an operator and an auditor.
pub(crate) fn compliance_key() -> PersonKey {
    PersonKey::from_seed(&[1; 32])
}

impl Deployment {
    /// Keys, a bundle and an empty database. `compliance.key` is that person's SSH key.
    pub(crate) async fn prepare(database: Database, files: BundleFiles) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let system = MockSystem::start().await;
        let key = compliance_key();
        let keys = format!("['{} laptop']", key.public().unwrap());
        files.add("people.compliance.keys", &keys).write(&folder.path().join("bundle"));
        std::fs::write(folder.path().join("compliance.key"), key.to_openssh().unwrap()).unwrap();
        run(remit(folder.path(), &["keys", "init", "keys", "--deployment", "test"])).await.exits(0);
        system.put("/tickets/T-1", json!({"customer": "c-1", "message": ""}));
        let authority = Arc::new(LocalAuthority::from_key(&LocalAuthority::new_key().unwrap()).unwrap());
        let authorities = watch::Sender::new(AuthoritySet { signer: authority.clone(), also_trusted: None });
        let database_url = database.create(folder.path()).await;
        let certificate_lifetime = Duration::from_secs(3_600);
        Self {
            database_url,
            folder,
            system,
            authority,
            authorities,
            certificate_lifetime,
            variables: Vec::new(),
            servers: Vec::new(),
        }
    }

    pub(crate) async fn create_roles(&self) {
        create_roles(&self.database_url).await;
    }

    /// Runs `remit migrate`, and on PostgreSQL grants each role its rights.
    pub(crate) async fn migrate(&self) {
        self.create_roles().await;
        let mut migrate = remit(self.path(), &["migrate", "--database", &self.database_url]);
        if self.database_url.starts_with("postgres:") {
            migrate.arg("--grant");
        }
        run(migrate).await.exits(0);
    }

    /// Migrates the database, and starts two executors and one of each other service. The executors come first in
    /// `servers`.
    pub(crate) async fn start(mut self) -> Self {
        self.migrate().await;
        for service in [Service::Executor].into_iter().chain(Service::ALL.into_iter().rev()) {
            self.servers.push(ServerProcess::start(self.serve(service, service)).await);
        }
        self
    }

    /// The first running process of that service.
    pub(crate) fn server(&self, service: Service) -> &ServerProcess {
        self.servers.iter().find(|server| server.ready_line.starts_with(&service.to_string())).unwrap()
    }

    /// A `remit serve` command for `service` that has the SPIFFE identity of `identity`.
    pub(crate) fn serve(&self, service: Service, identity: Service) -> Command {
        self.service_command("serve", service, identity)
    }

    /// A `remit doctor` command for `service` that has the SPIFFE identity of `identity`.
    pub(crate) fn doctor(&self, service: Service, identity: Service) -> Command {
        self.service_command("doctor", service, identity)
    }

    /// Only the executor gets the token that can write, as in production.
    fn service_command(&self, verb: &str, service: Service, identity: Service) -> Command {
        let mut command = self.command(&format!("remit/{identity}"), &[verb, service.into()]);
        let variables: &[&str] = match service {
            Service::Executor => &["DESK_URL", "DESK_READ_TOKEN", "DESK_TOKEN"],
            Service::ContractIssuer | Service::StateResolver => &["DESK_URL", "DESK_READ_TOKEN"],
            _ => &[],
        };
        set_system_variables(&mut command, &self.system, variables);
        if remit_server::wiring::needs_ledger(service) {
            command.env("REMIT_DATABASE", url_for_role(service, &self.database_url));
        }
        command
            .envs([
                ("REMIT_BUNDLE", "bundle"),
                ("REMIT_KEYRING", "keys/keyring.json"),
                ("REMIT_KEY", &format!("keys/{service}.pem")),
            ])
            .envs([("REMIT_LISTEN", "127.0.0.1:0"), ("REMIT_STATUS_LISTEN", "127.0.0.1:0")])
            .envs([("REMIT_LOG", "remit=debug"), ("REMIT_CHECKPOINTS", "checkpoints")])
            .envs(self.variables.clone());
        command
    }

    /// A Workload API that issues this identity and follows `authorities`.
    pub(crate) fn workload_api(&self, identity: &str) -> WorkloadApi {
        let api = WorkloadApi::new(self.authority.clone(), identity.parse().unwrap());
        WorkloadApi { authorities: self.authorities.subscribe(), lifetime: self.certificate_lifetime, ..api }
    }

    /// Serves a Workload API for this identity, and returns its socket.
    pub(crate) fn socket_for(&self, identity: &str) -> PathBuf {
        let socket =
            self.path().join(format!("{:.8}.sock", remit_types::digest::Digest(remit_service::random::random_bytes())));
        tokio::spawn(self.workload_api(identity).serve(UnixListenerStream::new(UnixListener::bind(&socket).unwrap())));
        socket
    }

    /// A `remit` command with a Workload API of its own, and the address of every service in `servers`.
    pub(crate) fn command(&self, identity: &str, args: &[&str]) -> Command {
        let mut command = remit(self.path(), args);
        command.env("SPIFFE_ENDPOINT_SOCKET", format!("unix://{}", self.socket_for(identity).display()));
        command.args(self.servers.iter().flat_map(|server| ["--peer", server.ready_line.split(' ').next().unwrap()]));
        command
    }

    /// Runs a command as the person who has the SSH key in the file `key`.
    pub(crate) async fn as_person(&self, key: &str, args: &[&str]) -> CommandOutput {
        run(self.command("laptop", &[args, &["--ssh-key", key, "--keyring", "keys/keyring.json"]].concat())).await
    }

    /// Opens a refund task for ticket T-1, and returns its contract.
    pub(crate) async fn open_task(&self, principal: &str) -> String {
        let words =
            format!("task open refund --workload agent/support --principal {principal} --input ticket_id=T-1 --json");
        run(self.command("helpdesk", &words.split(' ').collect::<Vec<_>>())).await.exits(0).field("contract")
    }

    /// Proposes a refund by command. The payment is created with 500.00 unrefunded if it does not exist.
    pub(crate) async fn refund(&self, contract: &str, payment: &str, amount: &str) -> CommandOutput {
        let record = json!({"customer": "c-1", "unrefunded": "500.00"});
        self.system.state().records.entry(format!("/payments/{payment}")).or_insert(record);
        let arguments = refund_arguments(payment, amount).to_string();
        let args = ["propose", "refund_payment", "--contract", contract, "--args", &arguments, "--json"];
        run(self.command("agent/support", &args)).await
    }

    /// Exports and verifies the log, and returns the state in each receipt of an action.
    pub(crate) async fn verified_states(&self) -> Vec<String> {
        let export = self.as_person("compliance.key", &["receipts", "export"]).await.exits(0).stdout;
        std::fs::write(self.path().join("export.jsonl"), &export).unwrap();
        let verify = ["receipts", "verify", "export.jsonl", "--keyring", "keys/keyring.json"];
        run(remit(self.path(), &verify)).await.exits(0);
        let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter_map(|line| Some(line["state"].as_str()?.to_owned())).collect()
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}
