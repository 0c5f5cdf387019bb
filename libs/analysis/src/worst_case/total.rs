//! From what one call can do to what all of them can.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use remit_contract::terms::profile::{Grant, SharedBudget};
use remit_contract::terms::returns::ResultShape;
use remit_contract::terms::tool::Duty;
use remit_types::limits;

use super::upper_bound::UpperBound;
use super::{Measure, ToolContribution, WorstCase};

impl<'a> WorstCase<'a> {
    /// The most of `measure` that all tools together can reach.
    pub fn upper_bound(&self, measure: Measure) -> UpperBound {
        if measure == Measure::Objects && self.usable_grants().any(|grant| self.may_change_unnamed_objects(grant)) {
            return UpperBound::UNBOUNDED;
        }
        let contributions = self.contributions(measure);
        if measure == Measure::BytesSent && self.terms.grants.values().any(|grant| self.may_send_lookups(grant)) {
            return self.bytes_sent_with_lookups(&contributions);
        }
        let of_effects = self.combined(&contributions, measure, true);
        let in_failure = |contribution: &ToolContribution<'_>| self.in_a_failure(contribution, measure);
        let worst_failure = contributions.iter().map(in_failure).fold(UpperBound::ZERO, UpperBound::max);
        if worst_failure.is_zero() {
            return of_effects;
        }
        let with_failures = |contribution: &ToolContribution<'a>| self.with_failures(contribution, measure);
        let by_budgets = self.combined(&Vec::from_iter(contributions.iter().map(with_failures)), measure, false);
        by_budgets.min(UpperBound::sum([of_effects, self.spare_attempts().times(worst_failure)]))
    }

    /// Of the tools that can run, and that could add to `measure`.
    pub fn contributions(&self, measure: Measure) -> Vec<ToolContribution<'a>> {
        let contribution = |(name, calls): (_, UpperBound)| {
            let grant = self.terms.grants.get(name)?;
            let each = Some(self.in_a_call(grant, measure)).filter(|each| *each != UpperBound::ZERO)?;
            let each = if calls.is_zero() { calls.clone() } else { each.min(self.limit_on_a_call(grant, measure)) };
            Some(ToolContribution {
                grant,
                total: self.capped(grant, measure, calls.times(each.clone())),
                per_call: each,
            })
        };
        self.calls().into_iter().filter_map(contribution).collect()
    }

    /// A call that fails gives its place back, and may still have carried something in or out.
    fn with_failures(&self, contribution: &ToolContribution<'a>, measure: Measure) -> ToolContribution<'a> {
        let total = UpperBound::sum([
            contribution.total.clone(),
            self.spare_attempts().times(self.in_a_failure(contribution, measure)),
        ]);
        ToolContribution { total: self.capped(contribution.grant, measure, total), ..contribution.clone() }
    }

    /// A proposal that is denied, or never approved, has still sent its lookups. So only `bytes_sent` bounds them,
    /// even for a tool that can never run.
    fn bytes_sent_with_lookups(&self, contributions: &[ToolContribution<'a>]) -> UpperBound {
        let measure = Measure::BytesSent;
        let widened = |contribution: &ToolContribution<'a>| {
            if !self.may_send_lookups(contribution.grant) {
                return self.with_failures(contribution, measure);
            }
            let total = self.limit_on_a_tool(contribution.grant, measure);
            ToolContribution { grant: contribution.grant, per_call: total.clone(), total }
        };
        self.combined(&Vec::from_iter(contributions.iter().map(widened)), measure, false)
    }

    fn capped(&self, grant: &Grant, measure: Measure, total: UpperBound) -> UpperBound {
        let different = match measure {
            // A record may name somebody else each time that it is read.
            Measure::Counterparties if grant.tool.sends_to_records.is_empty() => {
                UpperBound::sum(grant.tool.sends_to.iter().map(|name| self.distinct_items(grant, name)))
            }
            Measure::Objects => UpperBound::sum(self.objects(grant).map(|named| named.in_a_task)),
            _ => UpperBound::UNBOUNDED,
        };
        UpperBound::least([self.limit_on_a_tool(grant, measure), total, self.across_tasks(different)])
    }

    fn in_a_call(&self, grant: &Grant, measure: Measure) -> UpperBound {
        let tool = &grant.tool;
        let returns = &grant.tool.returns;
        let by = |amount, key| UpperBound::from_rule(Some(amount), format!("{}.returns.{key}", tool.name));
        match (measure, &returns.shape) {
            (Measure::Money(currency), _) => self.cost_of_a_call(grant, currency),
            (Measure::Rows, _) if let Some(max_rows) = returns.max_rows() => by(max_rows, "max_rows"),
            (Measure::Rows, _) => UpperBound::constant((tool.duty == Duty::Read).into()),
            (Measure::BytesRead, ResultShape::Record | ResultShape::Text)
                if grant.fields.is_empty() && !returns.errors =>
            {
                UpperBound::ZERO
            }
            (Measure::BytesRead, _) => by(returns.max_bytes, "max_bytes"),
            (Measure::BytesSent, _) => UpperBound::UNBOUNDED,
            (Measure::Contacts | Measure::Counterparties, _) => {
                let in_arguments = tool.sends_to.iter().map(|name| self.values_in(grant, name));
                let in_records = tool
                    .sends_to_records
                    .iter()
                    .map(|field| if field.yields_list() { UpperBound::UNBOUNDED } else { UpperBound::constant(1) });
                UpperBound::sum(in_arguments.chain(in_records))
            }
            (Measure::Objects, _) => UpperBound::sum(self.objects(grant).map(|named| named.in_a_call)),
            (Measure::Writes, _) => UpperBound::constant((tool.duty != Duty::Read).into()),
        }
    }

    fn in_a_failure(
        &self,
        ToolContribution { grant, per_call: each, .. }: &ToolContribution<'_>,
        measure: Measure,
    ) -> UpperBound {
        match measure {
            Measure::BytesSent => each.clone(),
            Measure::Contacts | Measure::Counterparties if grant.tool.duty == Duty::Read => each.clone(),
            Measure::BytesRead if grant.tool.returns.errors => each
                .clone()
                .min(limits::ERROR_TEXT_BYTES.try_into().map_or(UpperBound::UNBOUNDED, UpperBound::constant)),
            _ => UpperBound::ZERO,
        }
    }

    /// Each way of splitting the tools among the shared budgets gives a bound. This tries one for each budget.
    fn combined(&self, contributions: &[ToolContribution<'_>], measure: Measure, counts_calls: bool) -> UpperBound {
        let calls = |limit| if counts_calls { limit } else { UpperBound::UNBOUNDED };
        let shared = BTreeMap::from_iter(
            contributions.iter().flat_map(|each| &each.grant.draws_on).map(|each| (&each.name, each)),
        );
        let split_from = |first: &SharedBudget| {
            let mut left = Vec::from_iter(contributions);
            let mut parts = Vec::new();
            for budget in [first].into_iter().chain(shared.values().copied()) {
                let draws = |contribution: &mut &ToolContribution<'_>| {
                    contribution.grant.draws_on.iter().any(|own| own.name == budget.name)
                };
                let group = Vec::from_iter(left.extract_if(.., draws));
                let most_calls = calls(self.limit_of_shared(budget, Measure::Writes));
                parts.push(within(&group, self.limit_of_shared(budget, measure), most_calls));
            }
            UpperBound::sum(parts.into_iter().chain(left.iter().map(|contribution| contribution.total.clone())))
        };
        let whole = within(
            &Vec::from_iter(contributions),
            self.limit_on_all(measure),
            calls(self.limit_on_all(Measure::Writes)),
        );
        whole.min(UpperBound::least(shared.values().map(|budget| split_from(budget))))
    }
}

/// What `group` can do under one `limit`, in at most `calls`.
fn within(group: &[&ToolContribution<'_>], limit: UpperBound, calls: UpperBound) -> UpperBound {
    UpperBound::least([
        UpperBound::sum(group.iter().map(|contribution| contribution.total.clone())),
        limit,
        best_of(group, calls),
    ])
}

/// Spends `calls` on the largest calls first.
fn best_of(group: &[&ToolContribution<'_>], calls: UpperBound) -> UpperBound {
    let Some(mut left) = calls.amount else { return UpperBound::UNBOUNDED };
    let mut sizes = Vec::new();
    for ToolContribution { per_call: each, total, .. } in group {
        let each = each.clone().min(total.clone());
        match (each.amount, total.amount) {
            (None, _) => return calls.times(each),
            (Some(0), _) => {}
            (Some(_), None) => sizes.push((each, left)),
            (Some(size), Some(all)) => sizes.extend([(each, all / size), (total.clone().map(|all| all % size), 1)]),
        }
    }
    sizes.sort_by_key(|(size, _)| Reverse(size.amount));
    let spend = |(size, count): (UpperBound, i64)| {
        let taken = count.min(left);
        left -= taken;
        UpperBound::constant(taken).times(size)
    };
    UpperBound::sum(sizes.into_iter().map(spend).chain([calls.map(|_| 0)]))
}
