//! What an approver is shown before voting, by `remit approvals` and by the demo.

use remit_client::WaitingAction;
use remit_proto::v1::GivenApproval;

use crate::terminal::FieldTable;

/// Everything that a vote signs, uncut, and then the context.
pub(crate) fn describe(waiting: &WaitingAction) -> FieldTable {
    let summary = &waiting.summary;
    let mut table = FieldTable::default();
    let pair = |(name, value)| {
        let source = if waiting.from_a_model.contains(name) { " (a model wrote this)" } else { "" };
        format!("{name}{source} = {value}")
    };
    let given = |approval: &GivenApproval| {
        approval.comment.as_ref().map_or(approval.voter.clone(), |words| format!("{}: {words}", approval.voter))
    };
    let undoing = (!waiting.reversible).then(|| "cannot be undone".to_owned());
    table
        .row("tool", format!("{} (version {}): {}", summary.tool, summary.version, waiting.description))
        .rows("cost", summary.cost)
        .rows("arguments", summary.arguments.iter().map(|(name, value)| format!("{name} = {value}")))
        .rows("also sends", summary.sends.iter().map(pair))
        .rows("from records", summary.record_facts().map(pair))
        .rows("refused before", summary.refusals())
        .rows("effects", waiting.effects.iter().chain(&undoing))
        .row("for", format!("{}, in the tenant {}", waiting.principal, waiting.tenant))
        .row("task", format!("{}, run by {}", summary.task, waiting.workload))
        .rows("purpose", Some(&waiting.purpose).filter(|purpose| !purpose.is_empty()))
        .rows("warning", waiting.tainted.then_some("this task has read untrusted content"))
        .rows("the model says", Some(&waiting.why).filter(|why| !why.is_empty()))
        .rows("needs", &waiting.needs)
        .rows("approved by", waiting.approved_by.iter().map(given))
        .row("waits until", waiting.waits_until);
    table
}
