//! Remit's seven services, as processes. They are driven only by the command line and the public API, so that any
//! build can be measured.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use remit_client::{Client, NewTask, OpenedTask};
use remit_dev::authority::TRUST_DOMAIN;
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_types::names::Tenant;
use remit_types::outcome::{Outcome, State};
use serde_json::Value;
use tokio::process::Command;

use crate::backend::FakeBackend;
use crate::binary::Binary;
use crate::bundle::{BenchBundle, operator_key};
use crate::machine::Machine;
use crate::process::{ChildProcess, output_of};

/// Long enough for the executor to put the last receipts in its log, and to sign a checkpoint.
pub(crate) const BACKGROUND_WORK: Duration = Duration::from_secs(3);

/// Keys and a migrated ledger, on which the services can be started any number of times.
#[derive(Clone)]
pub(crate) struct Installation {
    binary: PathBuf,
    bundle: PathBuf,
    database_url: String,
    folder: PathBuf,
}

/// The running services, and their clients.
pub(crate) struct BenchDeployment {
    pub(crate) agent: Client,
    pub(crate) router: Client,
    pub(crate) backend: FakeBackend,
    pub(crate) processes: Vec<ChildProcess>,
    addresses: Vec<ServiceAddress>,
    installation: Installation,
}

impl Installation {
    pub(crate) async fn new(
        machine: &Machine,
        binary: &Binary,
        bundle: &BenchBundle,
        database_url: &str,
    ) -> Result<Self> {
        let folder = machine.new_path();
        fs::create_dir(&folder)?;
        fs::write(folder.join("operator"), operator_key().to_openssh()?)?;
        for words in [&["keys", "init", ".", "--deployment", "bench"][..], &["migrate", "--database", database_url]] {
            output_of(Command::new(&binary.path).args(words).current_dir(&folder)).await?;
        }
        Ok(Self {
            binary: binary.path.clone(),
            bundle: bundle.folder.clone(),
            database_url: database_url.to_owned(),
            folder,
        })
    }

    /// Starts the last stage first, so that each service can be told where those that it calls listen.
    pub(crate) async fn start(&self, machine: &Machine) -> Result<BenchDeployment> {
        let mut processes = Vec::new();
        let mut addresses = Vec::new();
        for service in Service::ALL.into_iter().rev() {
            let mut command = self.command(machine, &format!("remit/{service}"), &addresses)?;
            command.args(["serve", service.into(), "--listen", "127.0.0.1:0", "--checkpoints", "checkpoints"]);
            command.args(["--key", &format!("{service}.pem"), "--database", &self.database_url]);
            command.arg("--bundle").arg(&self.bundle);
            // As in the chart, it keeps metrics.
            command.args(["--status-listen", "127.0.0.1:0"]);
            let mut process = ChildProcess::start(service, &mut command)?;
            addresses.push(process.address().await?);
            processes.push(process);
        }
        let client = async |name| {
            let identity = machine.workload_api(name)?.identity().await?;
            anyhow::Ok(Client::new(identity, TRUST_DOMAIN, &addresses, None)?)
        };
        Ok(BenchDeployment {
            agent: client("agent/support").await?,
            router: client("helpdesk").await?,
            backend: machine.backend.clone(),
            processes,
            addresses,
            installation: self.clone(),
        })
    }

    fn command(&self, machine: &Machine, identity: &str, peers: &[ServiceAddress]) -> Result<Command> {
        let mut command = machine.command(&self.binary, identity)?;
        command.current_dir(&self.folder).env("REMIT_KEYRING", "keyring.json").env("REMIT_LOG", "off");
        if !peers.is_empty() {
            command.env("REMIT_PEERS", Vec::from_iter(peers.iter().map(ServiceAddress::to_string)).join(","));
        }
        Ok(command)
    }
}

impl BenchDeployment {
    /// Opens a task. Those of one principal share a budget.
    pub(crate) async fn open_task(&self, principal: &str) -> Result<OpenedTask> {
        self.open_task_in(&Tenant::default(), principal).await
    }

    pub(crate) async fn open_task_in(&self, tenant: &Tenant, principal: &str) -> Result<OpenedTask> {
        let inputs = vec![("charge_id".to_owned(), "ch_0".to_owned())];
        let task = NewTask { profile: "refund".parse()?, workload: "agent/support".parse()?, inputs };
        Ok(self.router.open_task(task, &principal.parse()?, tenant).await?)
    }

    /// Makes a call about `charge` that must commit.
    pub(crate) async fn commit(&self, contract: &str, tool: &str, charge: &str, arguments: &Value) -> Result<()> {
        let outcome = self.agent.propose(contract, tool, &arguments.to_string(), "").await?;
        self.confirm(&outcome, State::Committed, charge)
    }

    /// Requires that an outcome is the expected one, that it is on record, and that the backend agrees.
    pub(crate) fn confirm(&self, outcome: &Outcome, expected: State, charge: &str) -> Result<()> {
        ensure!(outcome.state == expected, "an action is {}, and not {expected}: {:?}", outcome.state, outcome.reason);
        ensure!(outcome.action.is_some(), "an action is not on record");
        ensure!(self.backend.has_served(charge) == expected.had_effect(), "the backend disagrees on {charge}");
        Ok(())
    }

    /// The `remit` command, as the operator and auditor.
    pub(crate) fn operator_command(&self, machine: &Machine) -> Result<Command> {
        let mut command = self.installation.command(machine, "laptop", &self.addresses)?;
        command.env("REMIT_SSH_KEY", "operator");
        Ok(command)
    }
}
