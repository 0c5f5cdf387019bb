//! Things change after the earlier stages have seen them, while the executor is reading its records.

use std::time::Duration;

use remit_client::OpenedTask;
use remit_evidence::service::Service;
use remit_evidence::token::CredentialClaim;
use remit_proto::v1;
use remit_types::outcome::ReasonCode::StateChanged;
use remit_types::outcome::State;
use serde_json::json;

use super::rogue::RogueStage;
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, assert_denied, assert_state, eventually};

on_both_ledgers!(
    a_record_is_read_again_if_its_object_has_been_written_to,
    rules_for_a_tainted_task_apply_from_the_moment_that_it_is,
    a_write_waits_for_the_one_before_it_and_then_sees_its_effect,
);

/// The broker holds each action back, so that a test says when the executor gets it.
async fn start(database: Database, files: BundleFiles) -> (RogueStage, OpenedTask) {
    let files = files.set("tools.refund_payment.once_per", "task").set("systems.desk.timeout", "20s");
    let rogue = RogueStage::start_with(database, Service::CredentialBroker, &files).await;
    let task = rogue.env.open_task().await;
    (rogue, task)
}

impl RogueStage {
    async fn receive_refund_of(&self, task: &OpenedTask, payment: &str, amount: &str) -> v1::Envelope {
        self.receive(task, "refund_payment", &refund_arguments(payment, amount)).await.unwrap()
    }
}

async fn a_record_is_read_again_if_its_object_has_been_written_to(database: Database) {
    let (rogue, task) = start(database, BundleFiles::refunds()).await;
    for (amount, still_fits) in [("41", false), ("40", true)] {
        let payment = rogue.env.new_payment("100.00");
        let slow = rogue.receive_refund_of(&task, &payment, amount).await;
        let quick = rogue.receive_refund_of(&task, &payment, "60").await;
        let outcome = rogue.env.system.during_a_read(rogue.pass_on(slow), rogue.pass_on(quick)).await;
        if still_fits {
            assert_state(&outcome, State::Committed);
        } else {
            assert_denied(&outcome, StateChanged);
        }
    }
    assert_eq!(rogue.env.system.refunded(), [6_000, 6_000, 4_000]);
}

async fn rules_for_a_tainted_task_apply_from_the_moment_that_it_is(database: Database) {
    let rule = "{args: {amount: {where: amount <= ticket(payment_id).most}}}";
    let files = BundleFiles::refunds().add("profiles.refund.tools.refund_payment.when_tainted", rule);
    for (amount, state) in [("11", State::Denied), ("10", State::Committed)] {
        let (rogue, task) = start(database, files.clone()).await;
        let payment = rogue.env.new_payment("100.00");
        rogue.env.system.put(&format!("/tickets/{payment}"), json!({"most": 10}));
        let write = rogue.receive_refund_of(&task, &payment, amount).await;
        let read = rogue.receive(&task, "read_ticket", &json!({"ticket_id": "T-1"})).await.unwrap();
        let taint = async {
            let credential = CredentialClaim { tool: "read_ticket".parse().unwrap(), ..rogue.credential() };
            assert_state(&rogue.forward(rogue.sign(read, &credential)).await.unwrap(), State::Committed);
        };
        assert_state(&rogue.env.system.during_a_read(rogue.pass_on(write), taint).await, state);
    }
}

async fn a_write_waits_for_the_one_before_it_and_then_sees_its_effect(database: Database) {
    let (rogue, task) = start(database, BundleFiles::refunds()).await;
    let system = &rogue.env.system;
    let payment = rogue.env.new_payment("100.00");
    let first = rogue.receive_refund_of(&task, &payment, "60").await;
    let second = rogue.receive_refund_of(&task, &payment, "40").await;
    system.hold_write_replies();
    let behind = async {
        eventually("the first has arrived", async || system.effects().pop()).await;
        let answer_later = async {
            // Long enough for the second to find the object held, on all but a stalled machine.
            tokio::time::sleep(Duration::from_millis(500)).await;
            assert_eq!(system.refunded(), [6_000]);
            system.release_write_replies();
        };
        tokio::join!(rogue.pass_on(second), answer_later).0
    };
    let (_, second) = tokio::join!(rogue.pass_on(first), behind);
    assert_state(&second, State::Committed);
}
