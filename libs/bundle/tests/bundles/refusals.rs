//! Who may overrule a refusal, and what they are shown.

use remit_types::approval::Approval;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::refused_action::RefusedAction;
use serde_json::json;

use crate::support::one_tool::TestTask;

const TIERS: &str = "args: {n: integer}, grant: {approval: [
    {when: n > 1, by: manager, valid_for: 1m, proof: key},
    {when: n > 2, by: controller, quorum: 2, valid_for: 2m, proof: key}]}";

fn approval(role: &str, quorum: u32, valid_for: &str) -> Approval {
    let approval = json!({"by": {"role": role}, "quorum": quorum, "valid_for": valid_for, "proof": "key"});
    serde_json::from_value(approval).unwrap()
}

fn refused(serial: usize, approval: Option<Approval>) -> RefusedAction {
    let action = ActionId::from_serial(serial as u128);
    RefusedAction { action, cost: None, by: None, at: None, comment: None, approval }
}

#[test]
fn one_person_of_the_refusers_role_overrules_on_this_grants_terms() {
    let usual = limits::defaults::VOTE_VALID_FOR.to_string();
    for (sketch, refuser, asked) in [
        (TIERS, Some(approval("controller", 2, "24h")), approval("controller", 1, "2m")),
        (TIERS, None, approval("manager", 1, "1m")),
        ("args: {n: integer}", Some(approval("controller", 2, "7d")), approval("controller", 1, &usual)),
        ("args: {n: integer}", None, approval("approver", 1, &usual)),
    ] {
        let mut task = TestTask::open(sketch, &[], "");
        task.ledger_state.refusals = vec![refused(1, refuser)];
        assert_eq!(task.propose("n: 0").unwrap().approvals, [asked].into());
    }
}

#[test]
fn refusals_that_are_not_shown_are_counted() {
    let mut task = TestTask::open("", &[], "");
    for (more, last) in [(0, "was refused"), (2, "and 2 earlier")] {
        task.ledger_state.refusals =
            Vec::from_iter((0..limits::REFUSALS_SHOWN + more).map(|serial| refused(serial, None)));
        let summary = task.propose("").unwrap().summary;
        let lines = summary.refusals();
        assert!(lines.len() >= limits::REFUSALS_SHOWN && lines.last().unwrap().ends_with(last), "{lines:?}");
    }
}
