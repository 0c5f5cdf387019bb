//! Impatient agents. Each team's four tasks race for the same invoices and one budget, and send again after any error.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use remit_client::{Client, ClientError, OpenedTask};
use remit_evidence::vote::VoteVerdict;
use remit_types::names::{ActionId, Tenant};
use remit_types::outcome::State;
use serde_json::json;
use tokio::time::sleep;

use crate::support::fleet::Fleet;
use crate::support::test_env::new_task;
use crate::support::{MockSystem, ScriptedReply, with_retries};

const TEAMS_AT_ONCE: usize = 3;
const CALLERS_IN_A_TEAM: usize = 8;
const INVOICES: usize = 30;
const REPEATS: usize = 8;

/// A task, and when it was asked for.
struct LoadTask {
    opened: OpenedTask,
    opened_at: Instant,
}

/// The agents' clients, and a record of all that they were told.
pub(super) struct CampaignLoad {
    /// The last state that an agent was told for each action, from its asking to that answer.
    pub(super) told: Mutex<BTreeMap<ActionId, (State, Range<Instant>)>>,
    /// Errors that do not say that the call may be sent again, each with its task's life until then.
    pub(super) lasting_errors: Mutex<Vec<(String, Range<Instant>)>>,
    pub(super) compliance: Client,
    router: Client,
    agent: Client,
    bank: MockSystem,
    seed: usize,
    target_actions: AtomicUsize,
}

impl CampaignLoad {
    pub(super) async fn new(fleet: &Fleet, seed: usize) -> Self {
        Self {
            compliance: fleet.client("compliance").await,
            told: Mutex::default(),
            lasting_errors: Mutex::default(),
            router: fleet.client("router").await,
            agent: fleet.client("agent").await,
            bank: fleet.deployment.system.clone(),
            seed,
            target_actions: usize::MAX.into(),
        }
    }

    pub(super) fn actions(&self) -> usize {
        self.told.lock().unwrap().len()
    }

    pub(super) fn stop_at(&self, actions: usize) {
        self.target_actions.store(actions, Relaxed);
    }

    pub(super) async fn run(&self) {
        let teams = (0..).take_while(|_| self.actions() < self.target_actions.load(Relaxed));
        stream::iter(teams).for_each_concurrent(TEAMS_AT_ONCE, |team| self.run_team(team)).await;
    }

    async fn run_team(&self, team: usize) {
        let mut random = Rng::with_seed((self.seed << 32 | team) as u64);
        let name = format!("team-{team}");
        let tasks = join_all((0..4).map(|payer| self.open(&name, payer))).await;
        let mut invoices: Vec<_> =
            (0..INVOICES).map(|number| (format!("{team}-{number}"), random.i64(5..=45))).collect();
        for (id, owed) in &invoices {
            self.bank.put(&format!("/invoices/{id}"), json!({"owed": owed}));
        }
        for _ in 0..REPEATS {
            let at = random.usize(0..invoices.len());
            invoices.insert(at, invoices[at].clone());
        }
        // The bank has bad moments of its own. They are not counted among the faults.
        let answers = [
            ScriptedReply::after_applying(504),
            ScriptedReply::after_applying(202),
            ScriptedReply::without_applying(503),
            ScriptedReply::without_applying(422),
        ];
        self.bank.queue_reply(random.choice(answers).unwrap());

        let payments = invoices.iter().map(|(id, owed)| self.pay(&tasks[random.usize(0..tasks.len())], id, *owed));
        stream::iter(payments.collect::<Vec<_>>()).for_each_concurrent(CALLERS_IN_A_TEAM, |payment| payment).await;
        self.bank.state().requests.clear();
    }

    async fn open(&self, team: &str, payer: usize) -> LoadTask {
        let task = new_task("pay", "agent", &[("payer", &format!("{team}/{payer}"))]);
        let principal = team.parse().unwrap();
        let opened_at = Instant::now();
        let opened =
            retry_through_hold(async || self.router.open_task(task.clone(), &principal, &Tenant::default()).await)
                .await;
        LoadTask { opened: opened.unwrap(), opened_at }
    }

    async fn pay(&self, task: &LoadTask, invoice: &str, amount: i64) {
        let arguments = json!({"invoice_id": invoice, "amount": amount}).to_string();
        let fail = |error| self.lasting_errors.lock().unwrap().push((error, task.opened_at..Instant::now()));
        let asked_at = Instant::now();
        let outcome =
            match retry_through_hold(async || self.agent.propose(&task.opened.contract, "pay", &arguments, "").await)
                .await
            {
                Ok(outcome) => outcome,
                Err(error) => return fail(format!("{error:?}")),
            };
        let Some(action) = outcome.action.clone() else {
            return fail(format!("{outcome:?}"));
        };
        self.told.lock().unwrap().insert(action.clone(), (outcome.state, asked_at..Instant::now()));
        if outcome.state == State::PendingApproval {
            // It is refused if a vote whose reply was lost has decided it. If not, the report finds the action stuck.
            let vote = async || {
                self.compliance.vote(&self.compliance.waiting_action(&action).await?, VoteVerdict::Approve).await
            };
            drop(retry_through_hold(vote).await);
        }
    }
}

/// Repeats the call after a transient error, and while the ledger is on hold.
async fn retry_through_hold<T>(call: impl AsyncFn() -> Result<T, ClientError>) -> Result<T, ClientError> {
    for _ in 0..600 {
        match with_retries(&call).await {
            Err(error) if error.to_string().contains("restore show") => sleep(Duration::from_millis(100)).await,
            answer => return answer,
        }
    }
    call().await
}
