//! A system that answers 429 to an approved action, which then goes back to waiting.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use remit_client::OpenedTask;
use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use remit_server::systems::Systems;
use remit_types::outcome::{Outcome, ReasonCode, State};
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Period;
use serde_json::json;

use super::{assert_told, slow_down_next_write};
use crate::support::database::query_column;
use crate::support::stopped_clock::start;
use crate::support::test_env::CUSTOMER;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state, eventually, wait_until};

on_both_ledgers!(
    it_is_tried_again_with_the_same_votes_and_key,
    each_try_is_rechecked_and_a_denial_frees_its_identity,
    it_waits_out_a_pause_that_another_action_began,
    it_does_not_wait_again_in_a_task_that_has_ended,
    a_429_that_comes_after_recovery_ends_it,
    a_second_release_of_a_try_sends_nothing_and_loses_no_vote,
    a_restart_loses_no_try_and_a_restore_that_does_is_noticed,
);

const TRIED_AGAIN: &str = "Remit will try it again then, so do not propose it again.";

/// A refund that needs approval.
struct LargeRefund {
    env: TestEnv,
    task: OpenedTask,
    payment: String,
    proposed: Outcome,
}

impl LargeRefund {
    async fn propose(database: Database, files: &BundleFiles) -> Self {
        let (env, task) = start(database, files).await;
        let payment = env.new_payment("500.00");
        let proposed = env.refund_of(&task, &payment, "230").await;
        Self { env, task, payment, proposed }
    }

    /// It has been approved, and its first try has been told to wait for `seconds`.
    async fn slowed_down(database: Database, files: &BundleFiles, seconds: u32) -> Self {
        let refund = Self::propose(database, files).await;
        slow_down_next_write(&refund.env, seconds);
        refund.approve().await;
        refund.until_told_to_wait(seconds).await;
        refund
    }

    async fn approve(&self) {
        let supervisor = self.env.client("supervisor").await;
        let shown = supervisor.waiting_action(self.proposed.action.as_ref().unwrap()).await.unwrap();
        assert!(supervisor.vote_at(&shown, VoteVerdict::Approve, self.env.clock.now()).await.unwrap());
    }

    async fn outcome(&self) -> Outcome {
        self.env.current_outcome(&self.task, &self.proposed).await
    }

    async fn until_told_to_wait(&self, seconds: u32) -> Outcome {
        let is_told = |outcome: &Outcome| outcome.retry_after_s == Some(seconds);
        let outcome = eventually("it is told to wait", async || Some(self.outcome().await).filter(is_told)).await;
        assert_state(&outcome, State::PendingApproval);
        self.env.until_next_try_is_set().await;
        outcome
    }

    async fn until_sent(&self) {
        wait_until("it is sent", async || self.tries() > 0).await;
    }

    async fn ending(&self) -> Outcome {
        self.env.final_outcome(&self.task, &self.proposed).await
    }

    fn tries(&self) -> usize {
        self.env.system.idempotency_keys().len()
    }
}

async fn it_is_tried_again_with_the_same_votes_and_key(database: Database) {
    let files = BundleFiles::refunds()
        .set("profiles.refund.tools.refund_payment.budget", "{calls: 1, sum_amount: 230, retries: 0}")
        .add("profiles.refund.budget", "{pending: 1, failures: 1}");
    let refund = LargeRefund::slowed_down(database, &files, 30).await;
    let LargeRefund { env, task, payment, proposed } = &refund;
    assert_told(&refund.outcome().await, TRIED_AGAIN);

    // It holds its identity and its place, and nothing else.
    assert_eq!(env.budget_left(task, "budgets.refunds_per_day.sum_amount").await, "600.00 GBP");
    assert_eq!(env.budget_left(task, "budget.pending").await, "0");
    assert_denied(&env.refund_of(&env.open_task().await, payment, "10").await, ReasonCode::DuplicateAction);
    assert_eq!(env.refund_of(task, payment, "230").await, Outcome { replayed: true, ..refund.outcome().await });

    // Nobody is asked again.
    let action = proposed.action.as_ref().unwrap();
    assert!(env.client("supervisor").await.waiting_action(action).await.is_err());
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": action}});
    let over_a2a = env.intake(task).await.post_with("/a2a", &[("a2a-version", "1.0")], call).await.expect_json(200);
    assert_eq!(over_a2a["result"]["status"]["state"], "TASK_STATE_WORKING");

    assert_eq!(refund.tries(), 1);
    slow_down_next_write(env, 40);
    env.clock.advance(Period::seconds(30));
    refund.until_told_to_wait(40).await;
    env.clock.advance(Period::seconds(40));
    let ending = refund.ending().await;
    assert_eq!((ending.state, ending.retry_after_s), (State::Committed, None));
    assert_eq!(env.system.refunded(), [23_000]);
    assert_eq!((refund.tries(), BTreeSet::from_iter(env.system.idempotency_keys()).len()), (3, 1));
    assert_eq!(env.budget_left(task, "budget.pending").await, "1");

    let receipts = env.receipts().await;
    let entries =
        receipts.iter().filter(|line| line["action"] == action.as_str()).map(|line| &line["receipt"]["action"]);
    let steps = entries.map(|entry| json!([entry["state"], entry["retry_after_s"], entry["votes"][0]["voter"]]));
    let expected = json!([
        ["pending_approval", null, null],
        ["pending_approval", 30, "supervisor"],
        ["pending_approval", 40, "supervisor"],
        ["committed", null, "supervisor"],
    ]);
    assert_eq!(json!(Vec::from_iter(steps)), expected);
    let leftovers = "SELECT action FROM waiting UNION SELECT action FROM votes UNION SELECT action FROM releases";
    wait_until("nothing is left of its wait", async || query_column(&env.ledger_url, leftovers).await.is_empty()).await;
}

async fn each_try_is_rechecked_and_a_denial_frees_its_identity(database: Database) {
    use ReasonCode::{ApprovalExpired, BudgetExhausted, StateChanged, Stopped, TaskEnded};
    for code in [StateChanged, BudgetExhausted, Stopped, TaskEnded, ApprovalExpired] {
        let seconds = if code == ApprovalExpired { 900 } else { 30 };
        let refund = LargeRefund::slowed_down(database, &BundleFiles::refunds(), seconds).await;
        let LargeRefund { env, task, payment, .. } = &refund;
        let operator = env.client("operator").await;
        let switch = StopSwitch { tool: Some("refund_payment".parse().unwrap()), ..StopSwitch::default() };
        match code {
            StateChanged => env.set_payment(payment, CUSTOMER, "100.00"),
            BudgetExhausted => {
                for _ in 0..2 {
                    assert_state(&env.refund(&env.open_task().await, "200").await, State::Committed);
                }
            }
            Stopped => drop(operator.set_stop(switch.clone(), true, "a test").await.unwrap()),
            TaskEnded => drop(env.router.end_task(&task.task, true, None).await.unwrap()),
            _ => assert_told(
                &refund.outcome().await,
                "lapses before then, so it will not run. Tell the person you act for.",
            ),
        }
        let tries = refund.tries();
        // Its votes are good for ten minutes, and it is denied then, without waiting out a longer pause.
        env.clock.advance(Period::seconds(seconds.min(600)));
        let ending = refund.ending().await;
        assert_denied(&ending, code);
        assert_eq!((ending.retry_after_s, refund.tries()), (None, tries));
        assert_eq!(env.budget_left(task, "budget.pending").await, "3");

        if code == Stopped {
            operator.set_stop(switch, false, "a test").await.unwrap();
        }
        assert_state(&env.refund_of(&env.open_task().await, payment, "10").await, State::Committed);
    }
}

async fn it_waits_out_a_pause_that_another_action_began(database: Database) {
    let refund = LargeRefund::propose(database, &BundleFiles::refunds()).await;
    slow_down_next_write(&refund.env, 60);
    refund.env.refund(&refund.task, "10").await;
    refund.approve().await;
    assert_told(&refund.until_told_to_wait(60).await, TRIED_AGAIN);
    assert_eq!(refund.tries(), 1);
    refund.env.clock.advance(Period::seconds(60));
    assert_state(&refund.ending().await, State::Committed);
}

async fn it_does_not_wait_again_in_a_task_that_has_ended(database: Database) {
    let refund = LargeRefund::propose(database, &BundleFiles::refunds().set("systems.desk.timeout", "60s")).await;
    let LargeRefund { env, task, payment, .. } = &refund;
    slow_down_next_write(env, 30);
    env.system.hold_write_replies();
    refund.approve().await;
    refund.until_sent().await;
    env.router.end_task(&task.task, true, None).await.unwrap();
    env.system.release_write_replies();

    let ending = refund.ending().await;
    assert_state(&ending, State::FailedBeforeEffect);
    assert_told(&ending, "since this task can no longer act. Tell the person you act for.");
    assert_state(&env.refund_of(&env.open_task().await, payment, "10").await, State::Committed);
}

async fn a_429_that_comes_after_recovery_ends_it(database: Database) {
    let refund = LargeRefund::propose(database, &BundleFiles::refunds().set("systems.desk.timeout", "60s")).await;
    let LargeRefund { env, task, .. } = &refund;
    env.system.state().outage = Some("/refunds");
    slow_down_next_write(env, 30);
    env.system.hold_write_replies();
    refund.approve().await;
    refund.until_sent().await;
    env.clock.advance(Period::seconds(70));
    wait_until("it is overdue", async || refund.outcome().await.state == State::Unknown).await;
    env.system.release_write_replies();

    let ending = refund.ending().await;
    assert_eq!((ending.state, ending.retry_after_s), (State::FailedBeforeEffect, Some(30)));
    assert_eq!(env.budget_left(task, "budget.failures").await, "20");
    assert_eq!(env.budget_left(task, "budget.pending").await, "3");
    assert_eq!(env.budget_left(task, "budgets.refunds_per_day.sum_amount").await, "600.00 GBP");
}

async fn a_second_release_of_a_try_sends_nothing_and_loses_no_vote(database: Database) {
    let refund = LargeRefund::propose(database, &BundleFiles::refunds().set("systems.desk.timeout", "60s")).await;
    let env = &refund.env;
    // It runs a second outbox.
    let context = env.context(Service::Approval).clone();
    let _replica =
        remit_server::wiring::grpc_routes(context, env.state.storage(&env.ledger), &Systems::Live(&|_| None)).unwrap();
    slow_down_next_write(env, 30);
    env.system.hold_write_replies();
    refund.approve().await;
    refund.until_sent().await;

    let lookups = || env.system.requests_for("GET /payments").len();
    let before = lookups();
    env.clock.advance(Period::seconds(3));
    wait_until("the other replica releases it too", async || lookups() > before).await;
    env.system.release_write_replies();
    refund.until_told_to_wait(30).await;
    assert_eq!(refund.tries(), 1);

    env.clock.advance(Period::seconds(30));
    // The other replica may have been told to wait too, and have counted that from after the jump.
    let is_tried_again = wait_until("it is tried again", async || refund.tries() > 1);
    if tokio::time::timeout(Duration::from_secs(10), is_tried_again).await.is_err() {
        env.clock.advance(Period::seconds(30));
    }
    assert_state(&refund.ending().await, State::Committed);
    assert_eq!((refund.tries(), env.system.refunded()), (2, vec![23_000]));
}

async fn a_restart_loses_no_try_and_a_restore_that_does_is_noticed(database: Database) {
    let files = BundleFiles::refunds();
    let LargeRefund { env, task, proposed, .. } = LargeRefund::slowed_down(database, &files, 30).await;
    let builder = env.stop().await;
    let backup = database.copy(&builder.ledger_url, builder.folder.path()).await;
    let env = builder.start(&files).await;
    assert_eq!(env.client("operator").await.hold().await.unwrap(), None);
    env.clock.advance(Period::seconds(30));
    assert_state(&env.final_outcome(&task, &proposed).await, State::Committed);

    // With no checkpoint, only the mark of the second try shows that the backup is too old.
    let mut builder = env.stop().await;
    for file in fs::read_dir(builder.state.path().join("checkpoints")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "sent") {
            fs::remove_file(path).unwrap();
        }
    }
    builder.ledger_url = backup;
    let env = builder.start(&files).await;
    wait_until("it is on hold", async || env.client("operator").await.hold().await.unwrap().is_some()).await;
    assert_eq!(env.system.refunded(), [23_000]);
}
