//! What a task may still do once it has read untrusted content.

use super::call::every_rule;
use super::findings::Complaint;
use super::judgement::Judgement;
use crate::scope::Scope;
use crate::{Grant, ReasonCode, WhenTainted};

impl Judgement<'_> {
    pub(super) fn apply_taint(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let in_force = every_rule(grant, self.history.tainted);
        self.pinned.extend(in_force.filter(|(_, rule)| rule.pins(scope.contract)).map(|(name, _)| name.clone()));
        if !self.history.tainted {
            return;
        }
        let tainted = |place: &str, rule: &dyn ToString, consequence: &str| {
            let message = format!("This task has read untrusted content, so {consequence}.");
            Complaint::new(place, rule.to_string(), message).coded(ReasonCode::Tainted)
        };
        match &grant.when_tainted {
            WhenTainted::Deny => self.findings.fail(tainted("when_tainted", &"deny", "it can no longer use this tool")),
            WhenTainted::Approve(approval) => drop(self.approvals.insert(approval.clone())),
            WhenTainted::Narrow(further) => {
                self.check_arguments(further, scope, |name, rule| {
                    tainted(&format!("when_tainted.args.{name}"), rule, &format!("`{name}` {}", rule.advice().1))
                });
                let is_free =
                    |name: &&String| scope.proposed.arguments.contains_key(*name) && !self.pinned.contains(*name);
                for name in grant.tool.sends_to.iter().filter(is_free) {
                    let consequence =
                        format!("it can no longer choose `{name}`. Ask the person you act for to do this");
                    self.findings.fail(tainted("sends_to", &format!("no rule pins `{name}`"), &consequence));
                }
            }
        }
    }
}
