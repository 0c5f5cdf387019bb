//! The real services against a small, naive model, over seeded random histories.

mod naive;

use std::collections::BTreeSet;

use fastrand::Rng;
use remit_client::{BudgetHolder, Client, OpenedTask};
use remit_evidence::vote::VoteVerdict;
use remit_types::clock::Clock;
use remit_types::names::ActionId;
use remit_types::outcome::{Outcome, State};
use remit_types::time::{Period, Timestamp};
use serde_json::json;

use self::naive::{BudgetUse, NaiveModel, Payment};
use crate::support::database::query_column;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, eventually, wait_until};

on_both_ledgers!(the_ledger_agrees_with_a_naive_model);

const STEPS: usize = 250;
const VOTERS: [&str; 3] = ["ana", "ben", "cem"];

const SETTINGS: &str = "
format: 1
systems: {desk: {http: '${DESK_URL}', bearer: {env: DESK_TOKEN}}}
routes: [{router: router, profiles: [pay], workloads: [agent]}]
people: {ana: &voter {roles: [approver]}, ben: *voter, cem: *voter, compliance: {roles: [operator, auditor]}}
budgets: {hourly: {per: [principal], window: 60m, sum_amount: 400 GBP}}";

const TOOL: &str = "
pay:
  {version: 1, owner: o, description: d, duty: commit, risk: high, effects: [pays], reversible: false,
   object: [account], once_per: [invoice], args: {invoice: id, account: id, amount: money}, currency: GBP, cost: amount,
   call: {system: desk, post: /pay, json: {invoice: $invoice, pence: $amount}, money: minor_units}}";

const PROFILE: &str = "
profile: pay
lifetime_s: 7200
budget: {denials: 6, pending: 2}
tools:
  pay:
    args: {invoice: {any: true}, account: {any: true}, amount: {max: 120}}
    budget: {calls: 5, sum_amount: 350}
    draws_on: [hourly]
    approval: {when: cost > 80, quorum: 2, valid_for: 10m}";

/// `REMIT_TEST_SEEDS=100` plays more.
async fn the_ledger_agrees_with_a_naive_model(database: Database) {
    let mut seen = BTreeSet::new();
    for seed in 0..std::env::var("REMIT_TEST_SEEDS").map_or(3, |seeds| seeds.parse().unwrap()) {
        let mut simulation = Simulation::start(database, seed).await;
        for _ in 0..STEPS {
            simulation.step().await;
        }
        simulation.compare_everything().await;
        seen.append(&mut simulation.seen);
    }
    let expected = "approval_refused budget_exhausted committed duplicate_action object_busy pending_approval rejected \
                    replayed rule_failed slowed_down state_changed task_ended task_quarantined unknown waited_again";
    assert_eq!(Vec::from_iter(seen).join(" "), expected, "the histories are too tame");
}

/// One seeded history, played on both the real services and the model.
struct Simulation {
    env: TestEnv,
    model: NaiveModel,
    random: Rng,
    operator: Client,
    voters: Vec<Client>,
    /// In the model's order.
    tasks: Vec<OpenedTask>,
    actions: Vec<ActionId>,
    /// What has happened, for the message of a failure.
    history: Vec<String>,
    seen: BTreeSet<String>,
}

impl Simulation {
    async fn start(database: Database, seed: u64) -> Self {
        let mut builder = TestEnvBuilder::new(database).await;
        builder.clock = Clock::stopped_at("2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap());
        let files =
            BundleFiles::new([("remit.yaml", SETTINGS), ("tools/pay.yaml", TOOL), ("profiles/pay.yaml", PROFILE)]);
        let env = builder.start(&files).await;
        let voters = futures_util::future::join_all(VOTERS.map(|name| env.client(name))).await;
        let operator = env.client("compliance").await;
        let model = NaiveModel::default();
        let random = Rng::with_seed(seed);
        let history = vec![format!("seed {seed}")];
        let seen = BTreeSet::new();
        Self { env, model, random, operator, voters, tasks: Vec::new(), actions: Vec::new(), history, seen }
    }

    async fn step(&mut self) {
        // A write that is sent gets this answer.
        let (status, answer) = match self.random.u8(0..8) {
            0 | 1 => (422, State::Rejected),
            2 | 3 => (504, State::Unknown),
            _ => (200, State::Committed),
        };
        self.env.system.state().queued_replies =
            [ScriptedReply { applied: status == 200, ..ScriptedReply::after_applying(status) }].into();
        // Now and then it is first told to slow down, and gets that answer a minute later.
        self.model.slows_next_write = self.history.len().is_multiple_of(5);
        if self.model.slows_next_write {
            self.env.system.state().queued_replies.push_front(ScriptedReply::without_applying(429));
        }
        let task = self.tasks.len().saturating_sub(self.random.usize(1..=3));
        match self.random.u8(0..100) {
            _ if self.tasks.is_empty() => self.open().await,
            0..8 => self.open().await,
            8..58 => self.propose(task, answer).await,
            58..80 => self.vote(answer).await,
            80..86 => self.resolve().await,
            86..88 => self.revoke(task).await,
            88..91 => self.release(task).await,
            91..93 => self.replenish(task).await,
            _ => self.wait(),
        }
        self.compare_waiting().await;
        if task < self.tasks.len() {
            self.compare_budgets(task).await;
        }
    }

    async fn open(&mut self) {
        let principal = self.random.choice(["ana", "desk"]).unwrap();
        self.history.push(format!("open task {} for {principal}", self.tasks.len()));
        self.tasks.push(self.env.try_open_task("pay", "agent", principal, &[]).await.unwrap());
        self.model.open(principal);
    }

    async fn propose(&mut self, task: usize, answer: State) {
        // Recent invoices come up again, and now and then with other arguments.
        let invoice = self.history.len() / 6 + self.random.usize(0..6);
        let variant = invoice + usize::from(self.random.u8(0..5) == 0);
        let payment = Payment {
            invoice,
            account: variant % 4 + 4 * (variant / 12),
            amount: [30, 100, 60, 90, 80, 120, 121][variant % 7],
        };
        self.history.push(format!("task {task} proposes {payment:?}, to be {answer}"));
        let arguments = json!({"invoice": invoice, "account": payment.account, "amount": payment.amount});
        let mut outcome = self.env.propose(&self.tasks[task], "pay", arguments.clone()).await;
        if outcome.retry_after_s.is_some() {
            self.seen.insert("slowed_down".to_owned());
            self.env.clock.advance(Period::minutes(1));
            self.model.slow_down();
            outcome = self.env.propose(&self.tasks[task], "pay", arguments).await;
        }
        let (index, is_repeat) = self.model.propose(task, payment, answer);
        if index == self.actions.len() {
            self.actions.push(outcome.action.clone().unwrap_or(ActionId::from_serial(0)));
        }
        self.compare((outcome.replayed, outcome_label(&outcome)), (is_repeat, self.model.actions[index].label()));
        if is_repeat {
            self.compare(outcome.action.as_ref(), Some(&self.actions[index]));
        }
        self.seen.insert(if is_repeat { "replayed".to_owned() } else { outcome_label(&outcome) });
    }

    async fn vote(&mut self, answer: State) {
        let Some(index) = self.pick(State::PendingApproval) else { return };
        let voter = self.random.usize(0..VOTERS.len());
        let approves = self.random.u8(0..6) > 0;
        self.history.push(format!("{} votes {approves} on action {index}, to be {answer}", VOTERS[voter]));
        let waiting = self.operator.waiting_action(&self.actions[index]).await.unwrap();
        let verdict = if approves { VoteVerdict::Approve } else { VoteVerdict::Reject };
        let decided = self.voters[voter].vote_at(&waiting, verdict, self.env.clock.now()).await.ok();
        let expected = self.model.vote(index, VOTERS[voter], approves, answer);
        self.compare(decided, expected);
        if decided == Some(true) {
            let has_run = |outcome: &Outcome| ![State::PendingApproval, State::Executing].contains(&outcome.state);
            let was_tried = |outcome: &Outcome| has_run(outcome) || outcome.retry_after_s.is_some();
            let tried = eventually("it is released", async || Some(self.outcome(index).await).filter(was_tried)).await;
            if tried.retry_after_s.is_some() {
                self.wait_out_pause().await;
            }
            let outcome = eventually("it has run", async || Some(self.outcome(index).await).filter(has_run)).await;
            self.compare(outcome_label(&outcome), self.model.actions[index].label());
            self.seen.insert(if has_run(&tried) { outcome_label(&outcome) } else { "waited_again".to_owned() });
        }
    }

    /// Lets a minute pass, once the outbox has set the next try for after the pause of 5 s.
    async fn wait_out_pause(&self) {
        let next_try = (self.env.clock.now() + Period::seconds(5)).millis().to_string();
        let due = async || query_column(&self.env.ledger_url, "SELECT CAST(due_at AS TEXT) FROM releases").await;
        wait_until("its next try is set", async || due().await.contains(&next_try)).await;
        self.env.clock.advance(Period::minutes(1));
    }

    async fn resolve(&mut self) {
        let Some(index) = self.pick(State::Unknown) else { return };
        let state = self.random.choice([State::Committed, State::Rejected]).unwrap();
        self.history.push(format!("action {index} is resolved as {state}"));
        self.operator.resolve(&self.actions[index], state, "checked", None).await.unwrap();
        self.model.settle(index, state);
    }

    async fn revoke(&mut self, task: usize) {
        self.history.push(format!("task {task} is revoked"));
        self.env.router.end_task(&self.tasks[task].task, true, None).await.unwrap();
        self.model.revoke(task);
    }

    async fn release(&mut self, task: usize) {
        self.history.push(format!("task {task} is released"));
        let released = self.operator.release_task(&self.tasks[task].task, "checked").await.is_ok();
        let expected = self.model.release(task);
        self.compare(released, expected);
    }

    async fn replenish(&mut self, task: usize) {
        self.history.push(format!("task {task} gets 50 back"));
        let holder = BudgetHolder::Task(self.tasks[task].task.clone());
        let given = self.operator.replenish(&holder, "pay.budget.sum_amount", "50 GBP", "checked").await.is_ok();
        let expected = self.model.replenish(task, 50);
        self.compare(given, expected);
    }

    fn wait(&mut self) {
        let minutes = self.random.choice([1, 1, 9, 10, 30, 60]).unwrap();
        self.history.push(format!("{minutes} minutes pass"));
        self.env.clock.advance(Period::minutes(minutes));
        self.model.wait(minutes.into());
    }

    fn pick(&mut self, state: State) -> Option<usize> {
        let found: Vec<_> = (0..self.actions.len()).filter(|index| self.model.actions[*index].state == state).collect();
        self.random.choice(found)
    }

    async fn outcome(&self, index: usize) -> Outcome {
        let task = &self.tasks[self.model.actions[index].task];
        self.env.agent.outcome(&task.contract, &self.actions[index]).await.unwrap()
    }

    async fn compare_waiting(&mut self) {
        for index in self.model.deny_waiting_in_dead_tasks() {
            self.compare(outcome_label(&self.outcome(index).await), self.model.actions[index].label());
        }
    }

    async fn compare_budgets(&self, task: usize) {
        let budgets = self.env.router.task(&self.tasks[task].task).await.unwrap().budgets;
        let used = |name| {
            budgets.iter().find(|budget| budget.budget == name).unwrap().used.replace(".00 GBP", "").parse().unwrap()
        };
        let actual = BudgetUse {
            calls: used("pay.budget.calls"),
            money: used("pay.budget.sum_amount"),
            hourly_money: used("budgets.hourly.sum_amount"),
            pending: used("budget.pending"),
            denials: used("budget.denials"),
        };
        self.compare(actual, self.model.used(task));
    }

    async fn compare_everything(&self) {
        for task in 0..self.tasks.len() {
            self.compare_budgets(task).await;
        }
        let receipts = self.env.receipts().await;
        for (id, action) in self.actions.iter().zip(&self.model.actions) {
            let last = receipts.iter().rfind(|line| line["action"] == id.as_str());
            self.compare(
                last.map(|line| line["state"].as_str().unwrap()),
                action.is_recorded.then_some(action.state.into()),
            );
        }
        self.compare(self.env.system.idempotency_keys().len(), self.model.sent);
    }

    #[track_caller]
    fn compare<T: PartialEq + std::fmt::Debug>(&self, remit: T, model: T) {
        assert_eq!(remit, model, "Remit is on the left, after:\n{}", self.history.join("\n"));
    }
}

/// The reason code of a denial, or else the state.
fn outcome_label(outcome: &Outcome) -> String {
    match (outcome.state, &outcome.reason) {
        (State::Denied, Some(reason)) => reason.code.to_string(),
        (state, _) => state.to_string(),
    }
}
