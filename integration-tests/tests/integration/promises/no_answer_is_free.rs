//! What is not the agent's fault never quarantines it, and can neither be probed with nor fill the ledger.

use futures_util::future::join_all;
use remit_client::{ClientError, OpenedTask};
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::ReasonCode::{BudgetExhausted, InvalidContract, ObjectBusy, StateChanged, Stopped};
use remit_types::outcome::{Outcome, State};
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Period;
use serde_json::json;
use tonic::Code;

use crate::support::stopped_clock::start;
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, eventually};

on_both_ledgers!(
    an_outage_slows_a_task_and_quarantines_nobody,
    a_system_that_keeps_refusing_quarantines_nobody,
    a_busy_object_cannot_be_used_to_probe,
    no_denial_can_fill_the_ledger,
    a_lookup_that_fails_at_the_executor_is_recorded,
);

impl TestEnv {
    async fn try_refund(&self, task: &OpenedTask, payment: &str, amount: &str) -> Result<Outcome, Code> {
        let answer = self
            .agent
            .propose(&task.contract, "refund_payment", &refund_arguments(payment, amount).to_string(), "")
            .await;
        answer.map_err(|error| if let ClientError::Refused { code, .. } = error { code } else { panic!("{error}") })
    }

    async fn approve_now(&self, waiting: &Outcome) {
        let supervisor = self.client("supervisor").await;
        let shown = supervisor.waiting_action(waiting.action.as_ref().unwrap()).await.unwrap();
        assert!(supervisor.vote_at(&shown, VoteVerdict::Approve, self.clock.now()).await.unwrap());
    }
}

async fn an_outage_slows_a_task_and_quarantines_nobody(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds()).await;
    let waiting = env.refund(&task, "230").await;
    env.system.state().outage = Some("/payments");
    for attempt in 0..40 {
        let code = if attempt < 20 { Code::Unavailable } else { Code::ResourceExhausted };
        assert_eq!(env.try_refund(&task, &format!("pay_{attempt}"), "10").await, Err(code));
    }
    // Over the limit or under it, the answer is now the same, and no lookup is sent.
    let requests = env.system.state().requests.len();
    assert_eq!(env.try_refund(&task, "pay_0", "900").await, Err(Code::ResourceExhausted));
    assert_eq!(env.system.state().requests.len(), requests);
    assert_eq!(env.receipt_states().await.len(), 1 + 20);

    env.system.state().outage = None;
    assert_state(&env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, State::Committed);
    env.approve_now(&waiting).await;
    assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);
    env.clock.advance(Period::seconds(10));
    assert_state(&env.refund(&task, "10").await, State::Committed);
    assert_eq!(env.budget_left(&task, "budget.denials").await, "20");
}

async fn a_system_that_keeps_refusing_quarantines_nobody(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds()).await;
    let waiting = env.refund(&task, "230").await;
    let payment = env.new_payment("500.00");
    for _ in 0..2 {
        env.system.queue_reply(ScriptedReply::without_applying(422));
    }
    for attempt in 0..30 {
        let answer = env.try_refund(&task, &payment, "10").await;
        match attempt {
            0..2 => assert!(answer.unwrap().state.is_failure()),
            2..22 => assert_denied(&answer.unwrap(), BudgetExhausted),
            _ => assert_eq!(answer, Err(Code::ResourceExhausted)),
        }
    }
    assert_eq!(env.budget_left(&task, "budget.denials").await, "20");
    env.approve_now(&waiting).await;
    assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);
}

async fn a_busy_object_cannot_be_used_to_probe(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds().set("tools.refund_payment.once_per", "task")).await;
    let payment = env.new_payment("150.00");
    env.system.queue_reply(ScriptedReply::without_applying(503));
    assert_state(&env.refund_of(&task, &payment, "1").await, State::Unknown);
    for amount in 2..22 {
        assert_denied(&env.refund_of(&task, &payment, &amount.to_string()).await, ObjectBusy);
    }
    for amount in ["22", "150", "150.01"] {
        assert_eq!(env.try_refund(&task, &payment, amount).await, Err(Code::ResourceExhausted));
    }

    // Guesses that race for one refill are all paid for before the next.
    env.clock.advance(Period::seconds(10));
    let guesses = Vec::from_iter((30..60).map(|amount| amount.to_string()));
    let answers = join_all(guesses.iter().map(|amount| env.try_refund(&task, &payment, amount))).await;
    let told = answers.iter().flatten().count();
    assert_eq!(answers.iter().flatten().filter(|outcome| outcome.action.is_some()).count(), 1);
    env.clock.advance(Period::seconds(10 * u32::try_from(told).unwrap() - 1));
    assert_eq!(env.try_refund(&task, &payment, "60").await, Err(Code::ResourceExhausted));
    env.clock.advance(Period::seconds(1));
    assert_denied(&env.refund_of(&task, &payment, "60").await, ObjectBusy);
    assert_eq!(env.router.task(&task.task).await.unwrap().state, "open");
}

async fn no_denial_can_fill_the_ledger(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds()).await;
    let operator = env.client("operator").await;
    let thief = env.client("agent/other").await;
    operator.set_stop(StopSwitch::default(), true, "a drill").await.unwrap();
    for _ in 0..40 {
        assert_denied(&env.refund(&task, "10").await, Stopped);
        assert_denied(&thief.propose(&task.contract, "refund_payment", "{}", "").await.unwrap(), InvalidContract);
    }
    assert_eq!(env.receipt_states().await.len(), 20 + 20);
    operator.set_stop(StopSwitch::default(), false, "it is over").await.unwrap();
    assert_state(&env.refund(&task, "10").await, State::Committed);

    for attempt in 0..25 {
        let payment = env.new_payment("500.00");
        env.system.state().delete_after_read = Some(format!("/payments/{payment}"));
        let answer = env.try_refund(&task, &payment, "10").await;
        if attempt < 20 {
            assert_denied(&answer.unwrap(), StateChanged);
        } else {
            assert_eq!(answer, Err(Code::ResourceExhausted));
        }
    }
    assert_eq!(env.receipt_states().await.len(), 20 + 20 + 1 + 20);
    assert_eq!(env.budget_left(&task, "budget.denials").await, "20");
}

async fn a_lookup_that_fails_at_the_executor_is_recorded(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds()).await;
    let waiting = env.refund(&task, "230").await;
    env.system.state().outage_after_next_read = Some("/payments");
    assert_eq!(env.try_refund(&task, &env.new_payment("500.00"), "10").await, Err(Code::Unavailable));
    let last = env.receipts().await.pop().unwrap()["receipt"]["action"].clone();
    assert_eq!(last["stage"], json!("executor"));
    assert_eq!(last["reason"]["code"], json!("system_unavailable"));

    // An approved action keeps its vote, and runs once the system is back.
    env.approve_now(&waiting).await;
    let is_noted = async || (env.receipt_states().await.len() == 3).then_some(());
    eventually("the delay is recorded", is_noted).await;
    env.wait_for_two_queries("GET /payments", Period::seconds(1)).await;
    env.system.state().outage = None;
    let has_run = async || {
        env.clock.advance(Period::seconds(1));
        (env.current_outcome(&task, &waiting).await.state == State::Committed).then_some(())
    };
    eventually("it runs", has_run).await;
    assert_eq!(env.receipt_states().await, ["pending_approval", "denied", "pending_approval", "committed"]);
}
