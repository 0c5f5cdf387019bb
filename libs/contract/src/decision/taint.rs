//! What a task may still do once it has read untrusted content.

use remit_types::outcome::ReasonCode;

use super::call::rules_in_force;
use super::checks::FailureReport;
use super::evaluator::RuleEvaluator;
use crate::language::reference::{NoValue, Reference, Root};
use crate::task::scope::Scope;
use crate::terms::profile::{Grant, WhenTainted};
use crate::terms::tool::Tool;

impl RuleEvaluator<'_> {
    pub(super) fn apply_taint(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let in_force = rules_in_force(grant, self.history.tainted);
        self.pinned.extend(in_force.filter(|(_, rule)| rule.is_pinning(scope.contract)).map(|(name, _)| name.clone()));
        if !self.history.tainted {
            return;
        }
        match &grant.when_tainted {
            WhenTainted::Deny => {
                self.checks.fail(taint_failure("when_tainted", "deny", "it can no longer use this tool"))
            }
            WhenTainted::Approve(approval) => {
                self.approvals.insert(approval.clone());
            }
            WhenTainted::Narrow(further) => {
                self.check_arguments(further, scope, |name, rule| {
                    taint_failure(
                        &format!("when_tainted.args.{name}"),
                        rule,
                        &format!("`{name}` {}", rule.key_and_advice().1),
                    )
                });
                self.require_pinned_recipients(&grant.tool, scope);
                self.require_a_known_recipient(&grant.tool, scope);
            }
        }
    }

    fn require_pinned_recipients(&mut self, tool: &Tool, scope: &Scope<'_>) {
        for name in &tool.sends_to {
            if scope.proposed.arguments.contains_key(name) && !self.pinned.contains(name) {
                let consequence = format!("it can no longer choose `{name}`. Ask the person you act for to do this");
                self.checks.fail(taint_failure("sends_to", format!("no rule pins `{name}`"), &consequence));
            }
        }
        for field in &tool.sends_to_records {
            if !is_left_out(field, scope) && !self.is_pinned(field) {
                let consequence = "it can no longer choose the record that says who receives this. \
                                   Ask the person you act for to do it";
                self.checks.fail(taint_failure(
                    "sends_to",
                    format!("no rule pins the record of `{field}`"),
                    consequence,
                ));
            }
        }
    }

    /// A write to an existing object that names no recipient reaches whoever that object already has.
    fn require_a_known_recipient(&mut self, tool: &Tool, scope: &Scope<'_>) {
        if tool.objects().is_empty() || !tool.has_recipients() {
            return;
        }
        let is_given =
            |name: &String| scope.proposed.arguments.get(name).is_some_and(|value| !value.leaves().is_empty());
        let is_required = |name: &String| tool.args.0.get(name).is_some_and(|field| !field.optional);
        let is_in_a_record = tool.sends_to_records.iter().any(|field| !is_left_out(field, scope));
        let has_main_recipient = tool.sends_to.iter().any(|name| is_required(name) && is_given(name));
        // Where all are optional, nothing says which one matters: a pinned `cc` must not stand in for the payee.
        let has_every_recipient = !tool.sends_to.is_empty() && tool.sends_to.iter().all(is_given);
        if is_in_a_record || has_main_recipient || has_every_recipient {
            return;
        }
        let consequence = "it can no longer change something without saying who receives it. \
                           Give each recipient, or ask the person you act for to do this";
        self.checks.fail(taint_failure("sends_to", "a recipient of an existing object is left out", consequence));
    }

    /// Whether the model had no part in choosing the value of a reference in the tool's own entry.
    fn is_pinned(&self, reference: &Reference) -> bool {
        match &reference.root {
            Root::Argument(name) => self.pinned.contains(name),
            Root::Lookup(_, params) => params.iter().all(|param| self.is_pinned(param)),
            // Every task in the lineage must find the same recipient, and no model chose the root's inputs.
            _ => self.call.lineage.root().is_fixed(reference),
        }
    }
}

/// Whether an optional value that it rests on was not given. This asks for no record.
fn is_left_out(reference: &Reference, scope: &Scope<'_>) -> bool {
    match &reference.root {
        Root::Lookup(_, params) => params.iter().any(|param| is_left_out(param, scope)),
        _ => scope.value(reference) == Err(NoValue::Omitted),
    }
}

fn taint_failure(place: &str, rule: impl ToString, consequence: &str) -> FailureReport {
    let message = format!("This task has read untrusted content, so {consequence}.");
    FailureReport::new(place, rule, message).with_code(ReasonCode::Tainted)
}
