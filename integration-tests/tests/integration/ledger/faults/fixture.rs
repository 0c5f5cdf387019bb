//! A fleet that pays invoices for two tenants, and its clients.

use std::fs;
use std::time::Duration;

use futures_util::TryStreamExt;
use remit_client::{Client, ClientError, OpenedTask};
use remit_evidence::audit::Audit;
use remit_evidence::keyring::Keyring;
use remit_evidence::service::Service;
use remit_service::random::new_serial;
use remit_types::outcome::{Outcome, State};
use remit_types::stop_switch::StopSwitch;
use serde_json::{Value, json};

use crate::support::deployment::Deployment;
use crate::support::fleet::Fleet;
use crate::support::postgres::TestPostgres;
use crate::support::test_env::new_task;
use crate::support::{BundleFiles, Database, MockSystem, assert_state, wait_until, with_retries};

const SETTINGS: &str = "
format: 1
systems:
  bank: {http: '${DESK_URL}', bearer: {env: DESK_TOKEN}, lookup_bearer: {env: DESK_READ_TOKEN}, timeout: 30s}
routes: [{router: router, profiles: [pay], workloads: [agent], tenants: [north, south]}]
people:
  compliance: {roles: [approver, operator, auditor]}

budgets: {team: {per: [principal], window: 7d, sum_amount: 100000 GBP}}";

const TOOL: &str = "
pay:
  version: 1
  owner: treasury
  description: Pay an invoice, or a part of it.
  duty: commit
  risk: high
  effects: [moves money]
  reversible: false
  object: [invoice_id]
  once_per: [invoice_id, amount]
  args: {invoice_id: id, amount: money}
  currency: GBP
  cost: amount
  call: {system: bank, post: /pay, json: {invoice: $invoice_id, pence: $amount}, money: minor_units}
  reconcile: {system: bank, get: '/by-key/{key}', settles_within: 5s}";

const PROFILE: &str = "
profile: pay
lifetime_s: 3600
budget: {denials: 1000, failures: 1000, pending: 1000}
tools:
  pay:
    args: {invoice_id: {any: true}, amount: {max: 1000}}
    budget: {calls: 10000, sum_amount: 100000}
    draws_on: [team]
    approval: {when: cost > 500, valid_for: 1h}";

/// A fleet with the invoice bundle, and a client for each role.
pub(super) struct FaultFixture {
    pub(super) fleet: Fleet,
    pub(super) bank: MockSystem,
    pub(super) router: Client,
    pub(super) agent: Client,
    /// An approver and an auditor too.
    pub(super) operator: Client,
}

pub(super) fn files() -> BundleFiles {
    BundleFiles::new([("remit.yaml", SETTINGS), ("tools/pay.yaml", TOOL), ("profiles/pay.yaml", PROFILE)])
}

/// A deployment whose ledger is on a server of its own.
pub(super) async fn deployment_on(postgres: &TestPostgres, files: BundleFiles) -> Deployment {
    let mut deployment = Deployment::prepare(Database::Sqlite, files).await;
    deployment.database_url = postgres.url();
    deployment
}

pub(super) fn new_invoice() -> String {
    format!("invoice_{:x}", new_serial())
}

impl FaultFixture {
    pub(super) async fn start(database: Database) -> Self {
        Self::with_services(Deployment::prepare(database, files()).await, &Service::ALL).await
    }

    pub(super) async fn on(postgres: &TestPostgres) -> Self {
        Self::with_services(deployment_on(postgres, files()).await, &Service::ALL).await
    }

    pub(super) async fn with_services(deployment: Deployment, services: &[Service]) -> Self {
        let fleet = Fleet::start(deployment, services).await;
        Self {
            bank: fleet.deployment.system.clone(),
            router: fleet.client("router").await,
            agent: fleet.client("agent").await,
            operator: fleet.client("compliance").await,
            fleet,
        }
    }

    /// All of one tenant's tasks share one budget.
    pub(super) async fn try_open_task(&self, tenant: &str) -> Result<OpenedTask, ClientError> {
        self.router.open_task(new_task("pay", "agent", &[]), &"team".parse().unwrap(), &tenant.parse().unwrap()).await
    }

    pub(super) async fn open_task(&self, tenant: &str) -> OpenedTask {
        with_retries(async || self.try_open_task(tenant).await).await.unwrap()
    }

    pub(super) async fn try_pay(&self, task: &OpenedTask, invoice: &str, pounds: u32) -> Result<Outcome, ClientError> {
        let arguments = json!({"invoice_id": invoice, "amount": pounds}).to_string();
        self.agent.propose(&task.contract, "pay", &arguments, "").await
    }

    /// Sends it again after each error that invites that.
    pub(super) async fn pay(&self, task: &OpenedTask, invoice: &str, pounds: u32) -> Outcome {
        with_retries(async || self.try_pay(task, invoice, pounds).await).await.unwrap()
    }

    pub(super) async fn commit_a_payment(&self, task: &OpenedTask) {
        assert_state(&self.pay(task, &new_invoice(), 1).await, State::Committed);
    }

    /// Turns on a switch for a tenant that has no tasks.
    pub(super) async fn try_stop(&self) -> Result<(), ClientError> {
        let switch = StopSwitch { tenant: Some("west".parse().unwrap()), ..StopSwitch::default() };
        self.operator.set_stop(switch, true, "a drill").await.map(drop)
    }

    pub(super) async fn is_on_hold(&self) -> bool {
        with_retries(async || self.operator.hold().await).await.unwrap().is_some()
    }

    pub(super) fn times_paid(&self, invoice: &str) -> usize {
        self.bank.state().effects.iter().filter(|effect| effect.body["invoice"] == invoice).count()
    }

    /// How many receipts the newest checkpoint in the executor's folder covers.
    pub(super) fn checkpointed(&self) -> i64 {
        let keyring = self.keyring();
        let files = fs::read_dir(self.fleet.deployment.path().join("checkpoints")).unwrap();
        // The executor replaces them while they are read.
        let texts = files.filter_map(|file| fs::read_to_string(file.ok()?.path()).ok());
        let checkpoints = texts.filter_map(|text| keyring.read_checkpoints(&text).ok()).flatten();
        checkpoints.max_by_key(|checkpoint| (checkpoint.era, checkpoint.size)).map_or(0, |checkpoint| checkpoint.size)
    }

    /// Waits until the executor, of its own accord, has a checkpoint of more than `size` receipts.
    pub(super) async fn until_checkpointed_past(&self, size: i64) {
        wait_until("there is a new checkpoint", async || self.checkpointed() > size).await;
    }

    /// The state in each receipt of an action, after checking that the log verifies.
    pub(super) async fn verified_states(&self) -> Vec<String> {
        let export = async || self.operator.export_receipts(None, None).await?.try_collect::<Vec<_>>().await;
        let lines = with_retries(export).await.unwrap();
        let keyring = self.keyring();
        let mut audit = Audit::new(&keyring);
        for line in &lines {
            audit.check_line(line).unwrap();
        }
        audit.finish().unwrap();
        let lines = lines.iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter_map(|line| Some(line["state"].as_str()?.to_owned())).collect()
    }

    /// Each round trip to the ledger takes this much longer.
    pub(super) fn set_ledger_latency_ms(&self, milliseconds: u64) {
        self.fleet.to_database.set_delay(Duration::from_millis(milliseconds));
    }

    pub(super) fn keyring(&self) -> Keyring {
        Keyring::parse(&fs::read_to_string(self.fleet.deployment.path().join("keys/keyring.json")).unwrap()).unwrap()
    }
}
