//! Things change after the earlier stages have seen them, while the executor is reading its records.

use std::time::Duration;

use remit_client::OpenedTask;
use remit_contract::ReasonCode::StateChanged;
use remit_contract::State;
use remit_evidence::Service;
use remit_evidence::token::Credential;
use remit_proto::v1;
use serde_json::json;

use super::rogue::Rogue;
use crate::support::world::refund;
use crate::support::{Database, Files, assert_denied, assert_state, eventually};

on_both_ledgers!(
    a_record_is_read_again_if_its_object_has_been_written_to,
    rules_for_a_tainted_task_apply_from_the_moment_that_it_is,
    a_write_waits_for_the_one_before_it_and_then_sees_its_effect,
);

/// The broker holds each action back, so that a test says when the executor gets it.
async fn start(database: Database, files: Files) -> (Rogue, OpenedTask) {
    let files = files.replace("once_per: [payment_id]", "once_per: task").replace("timeout: 5s", "timeout: 20s");
    let rogue = Rogue::start_with(database, Service::CredentialBroker, &files).await;
    let task = rogue.world.open().await;
    (rogue, task)
}

impl Rogue {
    async fn receive_refund_of(&self, task: &OpenedTask, payment: &str, amount: &str) -> v1::Envelope {
        self.receive(task, "refund_payment", &refund(payment, amount)).await.unwrap()
    }
}

async fn a_record_is_read_again_if_its_object_has_been_written_to(database: Database) {
    let (rogue, task) = start(database, Files::refunds()).await;
    for (amount, still_fits) in [("41", false), ("40", true)] {
        let payment = rogue.world.payment("100.00");
        let slow = rogue.receive_refund_of(&task, &payment, amount).await;
        let quick = rogue.receive_refund_of(&task, &payment, "60").await;
        let outcome = rogue.world.desk.during_a_read(rogue.pass_on(slow), rogue.pass_on(quick)).await;
        if still_fits {
            assert_state(&outcome, State::Committed);
        } else {
            assert_denied(&outcome, StateChanged);
        }
    }
    assert_eq!(rogue.world.desk.refunded(), [6_000, 6_000, 4_000]);
}

async fn rules_for_a_tainted_task_apply_from_the_moment_that_it_is(database: Database) {
    let rule = "when_tainted: {args: {amount: {where: amount <= ticket(payment_id).most}}}\n    draws_on:";
    let files = Files::refunds().replace("draws_on:", rule);
    for (amount, state) in [("11", State::Denied), ("10", State::Committed)] {
        let (rogue, task) = start(database, files.clone()).await;
        let payment = rogue.world.payment("100.00");
        rogue.world.desk.put(&format!("/tickets/{payment}"), json!({"most": 10}));
        let write = rogue.receive_refund_of(&task, &payment, amount).await;
        let read = rogue.receive(&task, "read_ticket", &json!({"ticket_id": "T-1"})).await.unwrap();
        let taint = async {
            let credential = Credential { tool: "read_ticket".parse().unwrap(), ..rogue.credential() };
            assert_state(&rogue.forward(rogue.sign(read, &credential).0).await.unwrap(), State::Committed);
        };
        assert_state(&rogue.world.desk.during_a_read(rogue.pass_on(write), taint).await, state);
    }
}

async fn a_write_waits_for_the_one_before_it_and_then_sees_its_effect(database: Database) {
    let (rogue, task) = start(database, Files::refunds()).await;
    let (desk, payment) = (&rogue.world.desk, rogue.world.payment("100.00"));
    let first = rogue.receive_refund_of(&task, &payment, "60").await;
    let second = rogue.receive_refund_of(&task, &payment, "40").await;
    desk.answers_writes.send_replace(false);
    let behind = async {
        eventually("the first has arrived", async || desk.effects().pop()).await;
        let answer_later = async {
            // Long enough for the second to find the object held, on all but a stalled machine.
            tokio::time::sleep(Duration::from_millis(500)).await;
            assert_eq!(desk.refunded(), [6_000]);
            desk.answers_writes.send_replace(true);
        };
        tokio::join!(rogue.pass_on(second), answer_later).0
    };
    let (_, second) = tokio::join!(rogue.pass_on(first), behind);
    assert_state(&second, State::Committed);
}
