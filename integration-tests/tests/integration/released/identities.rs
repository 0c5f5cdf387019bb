//! 7648ace kept identities and objects under the spelling that was proposed, and refusals only for their own task.

use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::ReasonCode::{ApprovalRefused, DuplicateAction, ObjectBusy};
use remit_types::outcome::State;
use remit_types::refused_action::RefusedAction;

use super::snapshot::*;
use crate::support::{Database, assert_denied, assert_state};

on_both_ledgers!(a_stored_uuid_holds_in_its_other_spellings, a_stored_refusal_holds_in_its_task_and_in_others);

async fn a_stored_uuid_holds_in_its_other_spellings(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let task = snapshot.new_task().await;
    for name in [PAID_IN_CAPITALS, PAID_IN_LOWER_CASE] {
        let invoice = snapshot.action(name).invoice();
        for spelling in [invoice.to_lowercase(), invoice.to_uppercase(), invoice.replace('-', "")] {
            assert_denied(&snapshot.pay(&task, &spelling, "1").await, DuplicateAction);
        }
    }
    assert_denied(&snapshot.pay(&task, snapshot.action(PAID_IN_MIXED_CASE).invoice(), "1").await, DuplicateAction);

    let flagged = snapshot.action(FLAGGED_IN_CAPITALS);
    let flag = async |task, invoice: &str| {
        let mut arguments = flagged.arguments.clone();
        arguments["invoice_id"] = invoice.to_lowercase().into();
        snapshot.env.propose(task, &flagged.tool, arguments).await
    };
    assert_denied(&flag(&flagged.task, flagged.invoice()).await, DuplicateAction);
    assert_denied(&flag(&task, snapshot.action(UNKNOWN).invoice()).await, ObjectBusy);
    assert!(snapshot.env.system.effects().is_empty());
}

async fn a_stored_refusal_holds_in_its_task_and_in_others(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let refused = snapshot.action(REFUSED);
    assert_denied(&snapshot.pay(&refused.task, refused.invoice(), "499").await, ApprovalRefused);

    let task = snapshot.new_task().await;
    let again = snapshot.pay(&task, refused.invoice(), "499").await;
    assert_state(&again, State::PendingApproval);
    let action = again.action.as_ref().unwrap();
    let shown = snapshot.env.client("manager").await.waiting_action(action).await.unwrap();
    assert_eq!(shown.summary.facts[RefusedAction::FACT].to_string(), format!(r#"["{} was refused"]"#, refused.action));
    assert!(snapshot.vote("manager", action, VoteVerdict::Approve).await);
    assert_state(&snapshot.env.final_outcome(&task, &again).await, State::Committed);
}
