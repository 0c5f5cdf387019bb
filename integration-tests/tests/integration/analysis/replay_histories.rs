//! Whatever has happened, `remit replay` finds no change under the bundle that made the receipts.

use std::collections::BTreeSet;

use remit_client::{BudgetHolder, OpenedTask};
use remit_evidence::vote::VoteVerdict;
use remit_types::clock::Clock;
use remit_types::names::Tenant;
use remit_types::outcome::ReasonCode::{BudgetExhausted, DuplicateAction};
use remit_types::outcome::{Outcome, State};
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Period;
use serde_json::{Value, json};

use super::{refund_example, run_in_examples, write_to_temp};
use crate::support::command::CommandOutput;
use crate::support::paths::fixture_path;
use crate::support::test_env::{CUSTOMER, TestEnvBuilder, refund_arguments};
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, wait_until};

const SEEDS: u64 = 3;
const STEPS: usize = 120;
const PAYMENTS: usize = 40;

const NOTE_TOOL: &str = "\
add_note:
  version: 1
  owner: support
  description: Note a refund on a payment.
  duty: commit
  risk: low
  effects: [adds a note]
  reversible: true
  object: [payment_id]
  once_per: task
  args: {payment_id: id, refund_id: {type: id, optional: true}}
  call: {system: desk, post: /notes, json: {payment: $payment_id, refund: $refund_id}}
";

const NOTE_GRANT: &str =
    "{args: {payment_id: {any: true}, refund_id: {from_results_of: refund_payment.id}}, budget: {calls: 10}}";

/// Its limits are low enough for a short history to meet each.
fn tight_bundle() -> BundleFiles {
    BundleFiles::refunds()
        .with_file("tools/notes.yaml", NOTE_TOOL)
        .set(
            "profiles.refund.tools.refund_payment.approval",
            "{when: cost > 200, by: refund_approver, quorum: 2, valid_for: 10m}",
        )
        .add("profiles.refund.tools.refund_payment.when_tainted", "{args: {reason: {one_of: [charged_twice]}}}")
        .add("profiles.refund.tools.add_note", NOTE_GRANT)
        .add("profiles.refund.budget", "{denials: 5, failures: 4}")
        .set("profiles.refund.lifetime_s", "7200")
        .add("profiles.refund.tools.read_ticket.budget.bytes_sent", "30")
        .set("budgets.refunds_per_day", "{per: [principal], window: 30m, calls: 50, sum_amount: 900 GBP}")
        .add("profiles.refund.tools.refund_payment.budget.bytes_sent", "700")
        .set("tools.refund_payment.reconcile.settles_within", "30d")
        .set("tools.refund_payment.returns", "{fields: [id, note], trusted: [id], errors: true}")
}

async fn replay(env: &TestEnv, candidate: &BundleFiles) -> CommandOutput {
    let (folder, path) = write_to_temp(candidate);
    let receipts = folder.path().join("receipts.jsonl");
    std::fs::write(&receipts, env.export().await.join("\n")).unwrap();
    run_in_examples("replay --json", &[&path, receipts.to_str().unwrap()]).await
}

/// A seeded sequence of proposals, votes and operators' actions.
struct RandomHistory {
    env: TestEnv,
    random: fastrand::Rng,
    tasks: Vec<OpenedTask>,
    /// Every call so far.
    calls: Vec<PastCall>,
}

/// A proposal, and its first outcome.
#[derive(Clone)]
struct PastCall {
    task: OpenedTask,
    tool: &'static str,
    arguments: Value,
    outcome: Outcome,
}

impl RandomHistory {
    async fn play(seed: u64) -> TestEnv {
        let clock = Clock::stopped_at("2020-01-01T00:00:00Z".parse().unwrap());
        let env = TestEnvBuilder { clock, ..TestEnvBuilder::new(Database::Sqlite).await }.start(&tight_bundle()).await;
        let tasks = vec![env.open_task().await, env.open_task().await];
        let mut history = Self { env, random: fastrand::Rng::with_seed(seed), tasks, calls: Vec::new() };
        for _ in 0..STEPS {
            history.env.clock.advance(Period::seconds(1));
            history.step().await;
        }
        history.env
    }

    async fn step(&mut self) {
        let task = self.tasks[self.random.usize(..self.tasks.len())].clone();
        let payment = format!("pay_{}", self.random.usize(..PAYMENTS));
        self.env.set_payment(&payment, CUSTOMER, "500.00");
        let mut arguments = refund_arguments(&payment, self.random.choice(["20", "90", "210", "230", "900"]).unwrap());
        arguments["reason"] = json!(self.random.choice(["charged_twice", "charged_twice", "never_arrived"]));
        match self.random.u8(..20) {
            0..=6 => self.propose(task, "refund_payment", arguments).await,
            7 => self.propose(task, "read_ticket", json!({"ticket_id": "T-1"})).await,
            8..=10 => self.go_back_to_a_call().await,
            11..=13 => self.decide().await,
            14 | 15 => self.settle().await,
            16 => {
                self.env.system.state().outage = Some("/");
                self.propose(task.clone(), "refund_payment", arguments).await;
                self.propose(task, "read_ticket", json!({"ticket_id": "T-1"})).await;
                self.env.system.state().outage = None;
            }
            17 => {
                let operator = self.env.client("operator").await;
                operator.set_stop(StopSwitch::default(), true, "a drill").await.unwrap();
                self.propose(task, "refund_payment", arguments).await;
                operator.set_stop(StopSwitch::default(), false, "it is over").await.unwrap();
            }
            18 => self.replenish(&task).await,
            _ => {
                self.env.router.end_task(&task.task, self.random.bool(), None).await.unwrap();
                self.tasks.retain(|other| other.task != task.task);
                self.tasks.push(self.env.open_task().await);
            }
        }
    }

    /// The system answers the next write in any way.
    fn queue_random_reply(&mut self) {
        let reply = match self.random.u8(..8) {
            0 => ScriptedReply::without_applying(422).with_body("ask somebody else"),
            1 | 2 => ScriptedReply::without_applying(504),
            3 => ScriptedReply::without_applying(202),
            _ => ScriptedReply::after_applying(200),
        };
        self.env.system.state().queued_replies = [reply].into();
    }

    async fn propose(&mut self, task: OpenedTask, tool: &'static str, arguments: Value) {
        self.queue_random_reply();
        // While lookups fail there is no outcome.
        if let Ok(outcome) = self.env.agent.propose(&task.contract, tool, &arguments.to_string(), "").await {
            self.calls.push(PastCall { task, tool, arguments, outcome });
        }
        // An operator is quick to release a task, once what waited in it has been denied.
        for task in self.tasks.clone() {
            if self.env.router.task(&task.task).await.unwrap().state == "quarantined" {
                self.calls_that_are(&[State::PendingApproval]).await;
                self.env.client("operator").await.release_task(&task.task, "it was honest").await.unwrap();
            }
        }
    }

    /// Tries a recent call again, or writes a note on its payment.
    async fn go_back_to_a_call(&mut self) {
        let recent = &self.calls[self.calls.len().saturating_sub(4)..];
        let Some(PastCall { task, tool, arguments, outcome }) = self.random.choice(recent).cloned() else { return };
        if self.random.bool() {
            return self.propose(task, tool, arguments).await;
        }
        let refund_id = outcome.result.as_ref().and_then(|result| result.get("id"));
        self.propose(task, "add_note", json!({"payment_id": arguments["payment_id"], "refund_id": refund_id})).await;
    }

    async fn calls_that_are(&self, states: &[State]) -> Vec<PastCall> {
        let mut found = Vec::new();
        for call in self.calls.iter().filter(|call| !call.outcome.state.is_final()) {
            if states.contains(&self.env.current_outcome(&call.task, &call.outcome).await.state) {
                found.push(call.clone());
            }
        }
        found
    }

    /// Ends the wait of an action in any way, and may then propose it again.
    async fn decide(&mut self) {
        let Some(call) = self.calls_that_are(&[State::PendingApproval]).await.pop() else { return };
        self.queue_random_reply();
        let env = &self.env;
        let vote = async |person, verdict| {
            let voter = env.client(person).await;
            let waiting = voter.waiting_action(call.outcome.action.as_ref().unwrap()).await.unwrap();
            voter.vote_at(&waiting, verdict, env.clock.now()).await.unwrap();
        };
        vote("supervisor", VoteVerdict::Approve).await;
        match self.random.u8(..6) {
            0 => vote("deputy", VoteVerdict::Reject).await,
            1 => {
                env.set_payment(call.arguments["payment_id"].as_str().unwrap(), CUSTOMER, "1.00");
                vote("deputy", VoteVerdict::Approve).await;
            }
            2 => {
                env.system.state().outage = Some("/payments");
                vote("deputy", VoteVerdict::Approve).await;
                env.clock.advance(Period::minutes(11));
                env.system.state().outage = None;
            }
            _ => vote("deputy", VoteVerdict::Approve).await,
        }
        self.until_it_leaves(&call, &[State::PendingApproval, State::Executing]).await;
        self.env.set_payment(call.arguments["payment_id"].as_str().unwrap(), CUSTOMER, "500.00");
        if self.random.bool() {
            self.propose(call.task, call.tool, call.arguments).await;
        }
    }

    /// Has an open action found or resolved, and may then propose it again.
    async fn settle(&mut self) {
        let open = [State::Unknown, State::Accepted];
        let Some(call) = self.calls_that_are(&open).await.pop() else { return };
        let action = call.outcome.action.as_ref().unwrap();
        let operator = self.env.client("operator").await;
        match self.random.choice([None, Some(State::Committed), Some(State::Rejected)]).unwrap() {
            None if call.tool == "refund_payment" => {
                let key = operator.action(action).await.unwrap().unwrap().idempotency_key.unwrap();
                self.env.system.put(&format!("/refunds/{key}"), json!({"id": "found", "note": "from outside"}));
                self.env.clock.advance(Period::minutes(10));
                self.until_it_leaves(&call, &open).await;
                let note = json!({"payment_id": call.arguments["payment_id"], "refund_id": "found"});
                self.propose(call.task.clone(), "add_note", note).await;
            }
            state => drop(operator.resolve(action, state.unwrap_or(State::Partial), "I looked", None).await.unwrap()),
        }
        self.env.clock.advance(Period::seconds(1));
        self.propose(call.task, call.tool, call.arguments).await;
    }

    async fn until_it_leaves(&self, call: &PastCall, states: &[State]) {
        let has_left = async || !states.contains(&self.env.current_outcome(&call.task, &call.outcome).await.state);
        wait_until("the action moves on", has_left).await;
    }

    /// There may be nothing to give back.
    async fn replenish(&self, task: &OpenedTask) {
        let operator = self.env.client("operator").await;
        let budget = "refunds_per_day".parse().unwrap();
        let share = BudgetHolder::Share { budget, tenant: Tenant::default(), per: vec!["queue".to_owned()] };
        drop(operator.replenish(&share, "budgets.refunds_per_day.sum_amount", "300 GBP", "a busy day").await);
        let own = BudgetHolder::Task(task.task.clone());
        drop(operator.replenish(&own, "refund_payment.budget.calls", "2", "a hard case").await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_history_changes_under_its_own_bundle() {
    let mut met = BTreeSet::new();
    for seed in 0..std::env::var("REMIT_TEST_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap()) {
        let env = RandomHistory::play(seed).await;
        let found = replay(&env, &tight_bundle()).await.json();
        assert_eq!(found["differences"], json!([]), "seed {seed}");
        assert!(found["unchanged"].as_u64().unwrap() > 30, "seed {seed}: {found}");
        for line in env.receipts().await {
            let words = [&line["receipt"]["action"]["reason"]["code"], &line["event"]];
            met.extend(words.into_iter().filter_map(|word| word.as_str().map(str::to_owned)));
        }
    }
    let wanted = "approval_expired approval_refused budget_exhausted duplicate_action in_progress object_busy \
                  outcome_unknown quarantined released replenished resolved rule_failed state_changed stopped \
                  system_refused system_unavailable task_ended";
    let missed = Vec::from_iter(wanted.split(' ').filter(|word| !met.contains(*word)));
    assert_eq!(missed, [""; 0], "no history met these");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_race_has_the_same_winner_in_a_replay() {
    let files =
        refund_example().set("budgets.refunds_per_day.sum_amount", "250 GBP").set("systems.desk.timeout", "60s");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let first = env.open_task().await;
    let second = env.open_task().await;
    for (status, state) in [(422, State::Rejected), (200, State::Committed)] {
        let payment = env.new_payment("500.00");
        let sent_before = env.system.idempotency_keys().len();
        env.system.queue_reply(ScriptedReply::without_applying(status));
        env.system.hold_write_replies();
        let meanwhile = async {
            wait_until("it is sent", async || env.system.idempotency_keys().len() > sent_before).await;
            assert_denied(&env.refund_of(&second, &payment, "10").await, DuplicateAction);
            assert_denied(&env.refund(&second, "100").await, BudgetExhausted);
            env.system.release_write_replies();
        };
        assert_state(&tokio::join!(env.refund_of(&first, &payment, "200"), meanwhile).0, state);
    }
    let found = replay(&env, &files).await.exits(0).json();
    assert_eq!([&found["unchanged"], &found["not_judged"]], [4, 2]);

    let found = replay(&env, &files.set("budgets.refunds_per_day.sum_amount", "300 GBP")).await.exits(1).json();
    assert_eq!([&found["unchanged"], &found["changed"]], [3, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_of_a_tool_that_only_the_candidate_has_is_a_change() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let call = env.propose(&env.open_task().await, "add_note", json!({"payment_id": "pay_1"})).await;
    assert_state(&call, State::Denied);
    let grant = "{args: {payment_id: {any: true}}, budget: {calls: 1}}";
    let candidate =
        BundleFiles::refunds().with_file("tools/notes.yaml", NOTE_TOOL).add("profiles.refund.tools.add_note", grant);
    let found = replay(&env, &candidate).await.exits(1).json();
    assert_eq!(found["differences"][0]["difference"]["would_be"]["verdict"], "allowed", "{found}");
}

#[tokio::test]
async fn a_released_export_replays_but_for_what_was_erased() {
    let snapshot = fixture_path("released/7648ace").display().to_string();
    let output =
        run_in_examples("replay --json", &[&format!("{snapshot}/bundle"), &format!("{snapshot}/export.jsonl")]).await;
    let found = output.exits(1).json();
    assert_eq!([&found["unchanged"], &found["changed"], &found["in_doubt"]], [13, 0, 1], "{found}");
}

#[tokio::test(flavor = "multi_thread")]
async fn being_told_to_slow_down_changes_nothing_in_a_replay() {
    let files = BundleFiles::refunds().add("profiles.refund.budget", "{failures: 1}");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    for status in [429, 429, 429, 200] {
        env.system.queue_reply(ScriptedReply::without_applying(status));
        assert!(env.refund_of(&task, &payment, "10").await.action.is_some());
        env.clock.advance(Period::seconds(5));
    }

    let payment = env.new_payment("500.00");
    let waiting = env.refund_of(&task, &payment, "230").await;
    env.system.state().retry_after_s = Some(120);
    env.system.queue_reply(ScriptedReply::without_applying(429));
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    wait_until("it waits again", async || env.current_outcome(&task, &waiting).await.retry_after_s.is_some()).await;
    assert_denied(&env.refund_of(&env.open_task().await, &payment, "10").await, DuplicateAction);
    env.until_next_try_is_set().await;
    env.clock.advance(Period::seconds(120));
    assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);

    let found = replay(&env, &files).await.exits(0).json();
    assert_eq!(found["differences"], json!([]));
    assert!(found["not_judged"].as_u64().unwrap() >= 3, "{found}");
}
