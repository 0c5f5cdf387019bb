//! Today's services on a copy of a ledger that 7648ace wrote, at the moment when that release stopped.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use remit_client::OpenedTask;
use remit_dev::state_folder::StateFolder;
use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::keys::SigningKey;
use remit_evidence::person::PersonKey;
use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use remit_types::clock::Clock;
use remit_types::names::ActionId;
use remit_types::outcome::Outcome;
use remit_types::time::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::database::execute_sql;
use crate::support::paths::fixture_path;
use crate::support::test_env::{TestEnvBuilder, final_outcome};
use crate::support::{BundleFiles, Database, MockSystem, TestEnv};

// These share one task, which is live and tainted, and has 400 GBP left.
/// `read_invoice`, which returned the order `PO-7`.
pub(super) const READ: &str = "read";
/// `pay_invoice` has `once_per: [invoice_id]`. Each of the three invoices is a UUID.
pub(super) const PAID_IN_CAPITALS: &str = "paid_in_capitals";
pub(super) const PAID_IN_LOWER_CASE: &str = "paid_in_lower_case";
pub(super) const PAID_IN_MIXED_CASE: &str = "paid_in_mixed_case";
/// `flag_invoice` has `once_per: task`, and the same `object` as `pay_invoice`. The invoice is a UUID.
pub(super) const FLAGGED_IN_CAPITALS: &str = "flagged_in_capitals";
/// Denied by the Cedar policy.
pub(super) const FORBIDDEN: &str = "forbidden";

// Each of these is a `pay_invoice` in a live task of its own. Above 500 GBP it needs a manager, and above 1,000 a
// controller too. `manager` and `controller` hold those roles, and `director` holds both.
/// 600 GBP, with no vote.
pub(super) const WAITING: &str = "waiting";
/// 1,200 GBP, with the vote of `manager`.
pub(super) const HALF_APPROVED: &str = "half_approved";
/// 800 GBP, which `manager` rejected.
pub(super) const REFUSED: &str = "refused";
/// It holds its invoice, which is a UUID in capitals, until the mock system has a record at `/by-key/KEY`.
pub(super) const UNKNOWN: &str = "unknown";
/// The mock system answered 422.
pub(super) const BOUNCED: &str = "bounced";

// The tasks of these payments have ended.
pub(super) const FOLLOWED: &str = "followed";
pub(super) const ERASED: &str = "erased";
/// The `recall_payment` that follows [`FOLLOWED`].
pub(super) const RECALL: &str = "recall";

const PEOPLE: [&str; 4] = ["manager", "controller", "director", "compliance"];
const FIRST_SERVICE_SEED: u8 = 1;
const FIRST_PERSON_SEED: u8 = 101;
pub(super) const RUN_DATE: &str = "2027-03-09";

/// Today's services, running on what the release stored.
pub(super) struct Snapshot {
    /// Its clock stands still, so votes go through [`Snapshot::vote`].
    pub(super) env: TestEnv,
    /// The last that the release signed.
    pub(super) checkpoints: Vec<Checkpoint>,
    actions: HashMap<String, StoredAction>,
}

/// One action that the release was asked for.
#[derive(Deserialize)]
pub(super) struct StoredAction {
    pub(super) task: OpenedTask,
    pub(super) action: ActionId,
    pub(super) tool: String,
    pub(super) arguments: Value,
    /// The idempotency key, if it was a write that was sent.
    pub(super) key: Option<String>,
}

/// The `work.json` that was written with the ledger.
#[derive(Deserialize)]
struct Manifest {
    stopped_at: Timestamp,
    work: HashMap<String, StoredAction>,
}

pub(super) fn stored(path: &str) -> PathBuf {
    fixture_path("released/7648ace").join(path)
}

fn stored_for(database: Database) -> PathBuf {
    stored(if database == Database::Sqlite { "sqlite" } else { "postgres" })
}

/// The URL of a copy of the stored ledger, not yet migrated.
pub(crate) async fn stored_ledger(database: Database, folder: &Path) -> String {
    let source = stored_for(database);
    let url = database.create(folder).await;
    match url.strip_prefix("sqlite:") {
        Some(path) => drop(fs::copy(source.join("ledger.sqlite"), path).unwrap()),
        None => execute_sql(&url, &fs::read_to_string(source.join("ledger.sql")).unwrap()).await,
    }
    url
}

pub(super) fn bundle() -> BundleFiles {
    BundleFiles::read(&stored("bundle"))
}

/// The stored keyring, and each private key made again from its seed.
pub(super) fn write_keys(folder: &Path) {
    fs::create_dir_all(folder.join("people")).unwrap();
    fs::copy(stored("keyring.json"), folder.join("keyring.json")).unwrap();
    for (service, seed) in Service::ALL.into_iter().zip(FIRST_SERVICE_SEED..) {
        let key = SigningKey::from_seed(&[seed; 32]);
        fs::write(folder.join(format!("{service}.pem")), key.to_pem().unwrap()).unwrap();
    }
    for (person, seed) in PEOPLE.into_iter().zip(FIRST_PERSON_SEED..) {
        let key = PersonKey::from_seed(&[seed; 32]);
        fs::write(folder.join(format!("people/{person}.key")), key.to_openssh().unwrap()).unwrap();
    }
}

/// Gives the mock system an invoice with 2,000 GBP unpaid, as written and in either letter case, and its supplier.
pub(super) fn put_invoice(system: &MockSystem, invoice: &str) {
    let record = json!({"supplier": "S-1", "unpaid": 200_000, "title": "Paper", "order": "PO-7", "note": ""});
    for spelling in [invoice.to_owned(), invoice.to_lowercase(), invoice.to_uppercase()] {
        system.put(&format!("/invoices/{spelling}"), record.clone());
    }
    system.put("/suppliers/S-1", json!({"account": "GB-4417"}));
}

/// Arguments of `pay_invoice`.
pub(super) fn payment(invoice: &str, amount: &str) -> Value {
    json!({"invoice_id": invoice, "account": "GB-4417", "amount": amount, "pay_on": RUN_DATE})
}

impl Snapshot {
    /// The copy is migrated as `remit dev` and `remit migrate` do it.
    pub(super) async fn open(database: Database) -> Self {
        let source = stored_for(database);
        let manifest: Manifest = serde_json::from_slice(&fs::read(source.join("work.json")).unwrap()).unwrap();
        let folder = tempfile::tempdir().unwrap();

        let ledger_url = stored_ledger(database, folder.path()).await;

        let state_folder = folder.path().join("state");
        write_keys(&state_folder);
        let state = StateFolder::acquire(&state_folder).unwrap();
        let mut checkpoints = Vec::new();
        fs::create_dir(state_folder.join("checkpoints")).unwrap();
        for file in fs::read_dir(source.join("checkpoints")).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), state_folder.join("checkpoints").join(file.file_name())).unwrap();
            checkpoints.extend(state.keyring.read_checkpoints(&fs::read_to_string(file.path()).unwrap()).unwrap());
        }

        let system = MockSystem::start().await;
        for invoice in manifest.work.values().filter_map(|work| work.arguments["invoice_id"].as_str()) {
            put_invoice(&system, invoice);
        }
        let clock = Clock::stopped_at(manifest.stopped_at);
        let builder = TestEnvBuilder {
            system,
            variables: Vec::new(),
            replaced_service: None,
            state,
            clock,
            ledger_uses_database_clock: false,
            ledger_url,
            folder,
        };
        Self { env: builder.start(&bundle()).await, checkpoints, actions: manifest.work }
    }

    pub(super) fn action(&self, name: &str) -> &StoredAction {
        &self.actions[name]
    }

    pub(super) async fn new_task(&self) -> OpenedTask {
        let inputs = [("supplier_id", "S-1"), ("run_date", RUN_DATE)];
        self.env.try_open_task("pay", "agent/payer", "clerk", &inputs).await.unwrap()
    }

    pub(super) async fn pay(&self, task: &OpenedTask, invoice: &str, amount: &str) -> Outcome {
        put_invoice(&self.env.system, invoice);
        self.env.propose(task, "pay_invoice", payment(invoice, amount)).await
    }

    /// The very same call, in its own task.
    pub(super) async fn repeat(&self, name: &str) -> Outcome {
        let work = self.action(name);
        self.env.propose(&work.task, &work.tool, work.arguments.clone()).await
    }

    pub(super) async fn outcome(&self, name: &str) -> Outcome {
        let work = self.action(name);
        self.env.agent.outcome(&work.task.contract, &work.action).await.unwrap()
    }

    /// Waits until it is neither waiting, running nor open.
    pub(super) async fn final_outcome(&self, name: &str) -> Outcome {
        final_outcome(&self.env.agent, &self.action(name).task, &self.outcome(name).await).await
    }

    /// Returns whether that decided it.
    pub(super) async fn vote(&self, person: &str, action: &ActionId, verdict: VoteVerdict) -> bool {
        let voter = self.env.client(person).await;
        let waiting = voter.waiting_action(action).await.unwrap();
        voter.vote_at(&waiting, verdict, self.env.clock.now()).await.unwrap()
    }
}

impl StoredAction {
    pub(super) fn invoice(&self) -> &str {
        self.arguments["invoice_id"].as_str().unwrap()
    }
}
