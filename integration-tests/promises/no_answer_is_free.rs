//! What is not the agent's fault never quarantines it, and can neither be probed with nor fill the ledger.

use futures_util::future::join_all;
use remit_client::{ClientError, OpenedTask};
use remit_contract::ReasonCode::{BudgetExhausted, InvalidContract, ObjectBusy, StateChanged, Stopped};
use remit_contract::{Outcome, Period, State, StopSwitch, Timestamp};
use remit_evidence::Verdict;
use remit_stage::Clock;
use serde_json::json;
use tonic::Code;

use crate::support::world::{Ground, refund};
use crate::support::{Database, Fault, Files, World, assert_denied, assert_state, eventually};

on_both_ledgers!(
    an_outage_slows_a_task_and_quarantines_nobody,
    a_system_that_keeps_refusing_quarantines_nobody,
    a_busy_object_cannot_be_used_to_probe,
    no_denial_can_fill_the_ledger,
    a_lookup_that_fails_at_the_executor_is_recorded,
);

/// Its clock stands still, so that nothing refills until a test says so.
async fn start(database: Database, files: &Files) -> (World, OpenedTask) {
    let mut ground = Ground::new(database).await;
    ground.clock = Clock::stopped_at("2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap());
    let world = ground.start(files).await;
    let task = world.open().await;
    (world, task)
}

impl World {
    async fn try_refund(&self, task: &OpenedTask, payment: &str, amount: &str) -> Result<Outcome, Code> {
        let answer =
            self.agent.propose(&task.contract, "refund_payment", &refund(payment, amount).to_string(), "").await;
        answer.map_err(|error| if let ClientError::Refused { code, .. } = error { code } else { panic!("{error}") })
    }

    async fn approve_now(&self, waiting: &Outcome) {
        let supervisor = self.client("supervisor").await;
        let shown = supervisor.waiting_action(waiting.action.as_ref().unwrap()).await.unwrap();
        assert!(supervisor.vote_at(&shown, Verdict::Approve, self.clock.now()).await.unwrap());
    }
}

async fn an_outage_slows_a_task_and_quarantines_nobody(database: Database) {
    let (world, task) = start(database, &Files::refunds()).await;
    let waiting = world.refund(&task, "230").await;
    world.desk.books().down = Some("/payments");
    for attempt in 0..40 {
        let code = if attempt < 20 { Code::Unavailable } else { Code::ResourceExhausted };
        assert_eq!(world.try_refund(&task, &format!("pay_{attempt}"), "10").await, Err(code));
    }
    // Over the limit or under it, the answer is now the same, and no lookup is sent.
    let requests = world.desk.books().requests.len();
    assert_eq!(world.try_refund(&task, "pay_0", "900").await, Err(Code::ResourceExhausted));
    assert_eq!(world.desk.books().requests.len(), requests);
    assert_eq!(world.states().await.len(), 1 + 20);

    world.desk.books().down = None;
    assert_state(&world.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, State::Committed);
    world.approve_now(&waiting).await;
    assert_state(&world.settled(&task, &waiting).await, State::Committed);
    world.clock.advance(Period::seconds(10));
    assert_state(&world.refund(&task, "10").await, State::Committed);
    assert_eq!(world.left(&task, "budget.denials").await, "20");
}

async fn a_system_that_keeps_refusing_quarantines_nobody(database: Database) {
    let (world, task) = start(database, &Files::refunds()).await;
    let (waiting, payment) = (world.refund(&task, "230").await, world.payment("500.00"));
    (0..2).for_each(|_| world.desk.fail_next(Fault::without_applying(429)));
    for attempt in 0..30 {
        match (attempt, world.try_refund(&task, &payment, "10").await) {
            (0..2, answer) => assert!(answer.unwrap().state.is_failure()),
            (2..22, answer) => assert_denied(&answer.unwrap(), BudgetExhausted),
            (_, answer) => assert_eq!(answer, Err(Code::ResourceExhausted)),
        }
    }
    assert_eq!(world.left(&task, "budget.denials").await, "20");
    world.approve_now(&waiting).await;
    assert_state(&world.settled(&task, &waiting).await, State::Committed);
}

async fn a_busy_object_cannot_be_used_to_probe(database: Database) {
    let (world, task) = start(database, &Files::refunds().replace("once_per: [payment_id]", "once_per: task")).await;
    let payment = world.payment("150.00");
    world.desk.fail_next(Fault::without_applying(503));
    assert_state(&world.refund_of(&task, &payment, "1").await, State::Unknown);
    for amount in 2..22 {
        assert_denied(&world.refund_of(&task, &payment, &amount.to_string()).await, ObjectBusy);
    }
    for amount in ["22", "150", "150.01"] {
        assert_eq!(world.try_refund(&task, &payment, amount).await, Err(Code::ResourceExhausted));
    }

    // Guesses that race for one refill are all paid for before the next.
    world.clock.advance(Period::seconds(10));
    let guesses = Vec::from_iter((30..60).map(|amount| amount.to_string()));
    let answers = join_all(guesses.iter().map(|amount| world.try_refund(&task, &payment, amount))).await;
    let told = answers.iter().flatten().count();
    assert_eq!(answers.iter().flatten().filter(|outcome| outcome.action.is_some()).count(), 1);
    world.clock.advance(Period::seconds(10 * u32::try_from(told).unwrap() - 1));
    assert_eq!(world.try_refund(&task, &payment, "60").await, Err(Code::ResourceExhausted));
    world.clock.advance(Period::seconds(1));
    assert_denied(&world.refund_of(&task, &payment, "60").await, ObjectBusy);
    assert_eq!(world.router.task(&task.task).await.unwrap().state, "open");
}

async fn no_denial_can_fill_the_ledger(database: Database) {
    let (world, task) = start(database, &Files::refunds()).await;
    let (operator, thief) = (world.client("operator").await, world.client("agent/other").await);
    operator.set_stop(StopSwitch::default(), true, "a drill").await.unwrap();
    for _ in 0..40 {
        assert_denied(&world.refund(&task, "10").await, Stopped);
        assert_denied(&thief.propose(&task.contract, "refund_payment", "{}", "").await.unwrap(), InvalidContract);
    }
    assert_eq!(world.states().await.len(), 20 + 20);
    operator.set_stop(StopSwitch::default(), false, "it is over").await.unwrap();
    assert_state(&world.refund(&task, "10").await, State::Committed);

    for attempt in 0..25 {
        let payment = world.payment("500.00");
        world.desk.books().vanishing = Some(format!("/payments/{payment}"));
        match world.try_refund(&task, &payment, "10").await {
            answer if attempt < 20 => assert_denied(&answer.unwrap(), StateChanged),
            answer => assert_eq!(answer, Err(Code::ResourceExhausted)),
        }
    }
    assert_eq!(world.states().await.len(), 20 + 20 + 1 + 20);
    assert_eq!(world.left(&task, "budget.denials").await, "20");
}

async fn a_lookup_that_fails_at_the_executor_is_recorded(database: Database) {
    let (world, task) = start(database, &Files::refunds()).await;
    let waiting = world.refund(&task, "230").await;
    world.desk.books().down_after_one_read = Some("/payments");
    assert_eq!(world.try_refund(&task, &world.payment("500.00"), "10").await, Err(Code::Unavailable));
    let last = world.receipts().await.pop().unwrap()["receipt"]["action"].clone();
    assert_eq!((&last["stage"], &last["reason"]["code"]), (&json!("executor"), &json!("system_unavailable")));

    // An approved action keeps its vote, and runs once the system is back.
    world.approve_now(&waiting).await;
    let is_noted = async || (world.states().await.len() == 3).then_some(());
    eventually("the delay is recorded", is_noted).await;
    world.until_asked_twice("GET /payments", Period::seconds(1)).await;
    world.desk.books().down = None;
    let has_run = async || {
        world.clock.advance(Period::seconds(1));
        (world.now(&task, &waiting).await.state == State::Committed).then_some(())
    };
    eventually("it runs", has_run).await;
    assert_eq!(world.states().await, ["pending_approval", "denied", "pending_approval", "committed"]);
}
