//! How often each tool can have its effect.

use std::collections::BTreeMap;

use remit_contract::language::reference::{Reference, Root};
use remit_contract::terms::profile::Grant;
use remit_contract::terms::tool::OncePer;
use remit_types::names::ToolName;

use super::upper_bound::UpperBound;
use super::{Measure, WorstCase};

impl<'a> WorstCase<'a> {
    /// The most calls of each granted tool that can have their effect.
    pub fn calls(&self) -> BTreeMap<&'a ToolName, UpperBound> {
        let mut calls =
            BTreeMap::from_iter(self.terms.grants.iter().map(|(name, grant)| (name, self.calls_alone(grant))));
        loop {
            let is_stuck = |grant: &&Grant| {
                let never_runs = |name| calls.get(name).is_none_or(UpperBound::is_zero);
                !never_runs(&grant.tool.name) && grant.after.iter().any(never_runs)
            };
            let Some(stuck) = self.terms.grants.values().find(is_stuck).map(|grant| &grant.tool.name) else {
                return calls;
            };
            calls.insert(stuck, UpperBound::from_rule(Some(0), format!("{stuck}.after")));
        }
    }

    fn calls_alone(&self, grant: &Grant) -> UpperBound {
        let tool = &grant.tool;
        let name = &grant.tool.name;
        let at_most = |holds: bool, calls, key| UpperBound::from_rule(holds.then_some(calls), format!("{name}.{key}"));
        let always_asks = grant.approvals.iter().any(|tier| tier.when.is_empty());
        let in_one_task = UpperBound::least([
            at_most(always_asks && !self.approvals_are_given(), 0, "approval"),
            at_most(grant.follows.is_some(), 1, "follows"),
            at_most(grant.until.contains(name), 1, "until"),
            self.identities(grant),
        ]);
        let is_one_recipient =
            |name: &&String| tool.args.0.get(*name).is_some_and(|field| !field.optional && !field.kind.is_compound());
        let by_contacts = match i64::try_from(tool.sends_to.iter().filter(is_one_recipient).count()) {
            Ok(each @ 1..) => self.limit_on_a_tool(grant, Measure::Contacts).map(|contacts| contacts / each),
            _ => UpperBound::UNBOUNDED,
        };
        UpperBound::least([self.limit_on_a_tool(grant, Measure::Writes), self.across_tasks(in_one_task), by_contacts])
    }

    fn identities(&self, grant: &Grant) -> UpperBound {
        let (references, within) = match grant.tool.write.as_ref().map(|write| &write.once_per) {
            Some(OncePer::Values { references, within }) => (references.clone(), *within),
            Some(OncePer::Task) => {
                (grant.args.keys().map(|name| Reference::from(Root::Argument(name.clone()))).collect(), None)
            }
            _ => return UpperBound::UNBOUNDED,
        };
        let lapses = within.map_or(0, |period| self.terms.lifetime.millis() / period.millis().max(1));
        let each = UpperBound::from_rule(Some(lapses + 1), format!("{}.once_per", grant.tool.name));
        references.iter().map(|reference| self.distinct_values(grant, reference)).fold(each, UpperBound::times)
    }
}
