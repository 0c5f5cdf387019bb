//! A fleet that pays invoices for two tenants, and its clients.

use std::fs;
use std::time::Duration;

use futures_util::TryStreamExt;
use remit_client::{Client, ClientError, OpenedTask};
use remit_contract::{Outcome, State, StopSwitch};
use remit_evidence::{Audit, Keyring, Service};
use remit_stage::fresh_serial;
use serde_json::{Value, json};

use crate::support::deployment::Deployment;
use crate::support::fleet::Fleet;
use crate::support::postgres::Postgres;
use crate::support::world::new_task;
use crate::support::{Database, Desk, Files, assert_state, eventually, insist};

const SETTINGS: &str = "
format: 1
systems:
  bank: {http: '${DESK_URL}', bearer: {env: DESK_TOKEN}, lookup_bearer: {env: DESK_READ_TOKEN}, timeout: 30s}
routes: [{router: router, profiles: [pay], workloads: [agent], tenants: [north, south]}]
people:
  compliance: {roles: [approver, operator, auditor]}

budgets: {team: {per: [principal], window: 7d, sum_amount: 100000 GBP}}";

pub(super) const TOOL: &str = "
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

pub(super) struct Rig {
    pub(super) fleet: Fleet,
    pub(super) bank: Desk,
    pub(super) router: Client,
    pub(super) agent: Client,
    /// An approver and an auditor too.
    pub(super) operator: Client,
}

pub(super) fn files() -> Files {
    Files::of([("remit.yaml", SETTINGS), ("tools/pay.yaml", TOOL), ("profiles/pay.yaml", PROFILE)])
}

/// A deployment whose ledger is on a server of its own.
pub(super) async fn deployment_on(postgres: &Postgres, files: Files) -> Deployment {
    let mut deployment = Deployment::prepare(Database::Sqlite, files).await;
    deployment.database = postgres.url();
    deployment
}

pub(super) fn new_invoice() -> String {
    format!("invoice_{:x}", fresh_serial())
}

impl Rig {
    pub(super) async fn start(database: Database) -> Self {
        Self::of(Deployment::prepare(database, files()).await, &Service::ALL).await
    }

    pub(super) async fn on(postgres: &Postgres) -> Self {
        Self::of(deployment_on(postgres, files()).await, &Service::ALL).await
    }

    pub(super) async fn of(deployment: Deployment, services: &[Service]) -> Self {
        let fleet = Fleet::start(deployment, services).await;
        Self {
            bank: fleet.deployment.desk.clone(),
            router: fleet.client("router").await,
            agent: fleet.client("agent").await,
            operator: fleet.client("compliance").await,
            fleet,
        }
    }

    /// All of one tenant's tasks share one budget.
    pub(super) async fn try_open(&self, tenant: &str) -> Result<OpenedTask, ClientError> {
        self.router.open_task(new_task("pay", "agent", &[]), &"team".parse().unwrap(), &tenant.parse().unwrap()).await
    }

    pub(super) async fn open(&self, tenant: &str) -> OpenedTask {
        insist(async || self.try_open(tenant).await).await.unwrap()
    }

    pub(super) async fn try_pay(&self, task: &OpenedTask, invoice: &str, pounds: u32) -> Result<Outcome, ClientError> {
        let arguments = json!({"invoice_id": invoice, "amount": pounds}).to_string();
        self.agent.propose(&task.contract, "pay", &arguments, "").await
    }

    /// Sends it again after each error that invites that.
    pub(super) async fn pay(&self, task: &OpenedTask, invoice: &str, pounds: u32) -> Outcome {
        insist(async || self.try_pay(task, invoice, pounds).await).await.unwrap()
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
        insist(async || self.operator.hold().await).await.unwrap().is_some()
    }

    pub(super) fn times_paid(&self, invoice: &str) -> usize {
        self.bank.books().effects.iter().filter(|effect| effect.body["invoice"] == invoice).count()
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
        eventually("there is a new checkpoint", async || (self.checkpointed() > size).then_some(())).await;
    }

    /// The state in each receipt of an action, after checking that the log verifies.
    pub(super) async fn verified_states(&self) -> Vec<String> {
        let export = async || self.operator.export_receipts(None, None).await?.try_collect::<Vec<_>>().await;
        let lines = insist(export).await.unwrap();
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
    pub(super) fn set_distance_ms(&self, milliseconds: u64) {
        self.fleet.to_database.set_delay(Duration::from_millis(milliseconds));
    }

    pub(super) fn keyring(&self) -> Keyring {
        Keyring::parse(&fs::read_to_string(self.fleet.deployment.path().join("keys/keyring.json")).unwrap()).unwrap()
    }
}
