//! 7648ace kept identities and objects under the spelling that was proposed, and refusals only for their own task.

use remit_contract::ReasonCode::{ApprovalRefused, DuplicateAction, ObjectBusy};
use remit_contract::State;
use remit_contract::decision::RefusedAction;
use remit_evidence::Verdict;

use super::sample::*;
use crate::support::{Database, assert_denied, assert_state};

on_both_ledgers!(a_stored_uuid_holds_in_its_other_spellings, a_stored_refusal_holds_in_its_task_and_in_others);

async fn a_stored_uuid_holds_in_its_other_spellings(database: Database) {
    let sample = Sample::open(database).await;
    let task = sample.new_task().await;
    for name in [PAID_IN_CAPITALS, PAID_IN_LOWER_CASE] {
        let invoice = sample.work(name).invoice();
        for spelling in [invoice.to_lowercase(), invoice.to_uppercase(), invoice.replace('-', "")] {
            assert_denied(&sample.pay(&task, &spelling, "1").await, DuplicateAction);
        }
    }
    assert_denied(&sample.pay(&task, sample.work(PAID_IN_MIXED_CASE).invoice(), "1").await, DuplicateAction);

    let flagged = sample.work(FLAGGED_IN_CAPITALS);
    let flag = async |task, invoice: &str| {
        let mut arguments = flagged.arguments.clone();
        arguments["invoice_id"] = invoice.to_lowercase().into();
        sample.world.propose(task, &flagged.tool, arguments).await
    };
    assert_denied(&flag(&flagged.task, flagged.invoice()).await, DuplicateAction);
    assert_denied(&flag(&task, sample.work(UNKNOWN).invoice()).await, ObjectBusy);
    assert!(sample.world.desk.effects().is_empty());
}

async fn a_stored_refusal_holds_in_its_task_and_in_others(database: Database) {
    let sample = Sample::open(database).await;
    let refused = sample.work(REFUSED);
    assert_denied(&sample.pay(&refused.task, refused.invoice(), "499").await, ApprovalRefused);

    let task = sample.new_task().await;
    let again = sample.pay(&task, refused.invoice(), "499").await;
    assert_state(&again, State::PendingApproval);
    let action = again.action.as_ref().unwrap();
    let shown = sample.world.client("manager").await.waiting_action(action).await.unwrap();
    assert_eq!(shown.summary.facts[RefusedAction::FACT].to_string(), format!(r#"["{} was refused"]"#, refused.action));
    assert!(sample.vote("manager", action, Verdict::Approve).await);
    assert_state(&sample.world.settled(&task, &again).await, State::Committed);
}
