//! From what one call can do to what all of them can.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use remit_contract::{Duty, Grant, Shape, SharedBudget, limits};

use super::{Measure, Most, Share, WorstCase};

impl<'a> WorstCase<'a> {
    pub fn most(&self, measure: Measure) -> Most {
        if measure == Measure::Objects && self.usable().any(|grant| self.may_change_unnamed_objects(grant)) {
            return Most::UNBOUNDED;
        }
        let shares = self.shares(measure);
        if measure == Measure::BytesSent && self.terms.grants.values().any(|grant| self.may_send_lookups(grant)) {
            return self.bytes_sent_with_lookups(&shares);
        }
        let of_effects = self.together(&shares, measure, true);
        let in_failure = |share: &Share<'_>| self.in_a_failure(share, measure);
        let worst_failure = shares.iter().map(in_failure).fold(Most::ZERO, Most::max);
        if worst_failure.is_zero() {
            return of_effects;
        }
        let with_failures = |share: &Share<'a>| self.with_failures(share, measure);
        let by_budgets = self.together(&Vec::from_iter(shares.iter().map(with_failures)), measure, false);
        by_budgets.min(Most::sum([of_effects, self.spare_attempts().times(worst_failure)]))
    }

    /// Of the tools that can run, and that could add to `measure`.
    pub fn shares(&self, measure: Measure) -> Vec<Share<'a>> {
        let share = |(name, calls): (_, Most)| {
            let grant = self.terms.grants.get(name)?;
            let each = Some(self.in_a_call(grant, measure)).filter(|each| *each != Most::ZERO)?;
            let each = if calls.is_zero() { calls.clone() } else { each.min(self.limit_on_a_call(grant, measure)) };
            Some(Share { grant, total: self.capped(grant, measure, calls.times(each.clone())), each })
        };
        self.calls().into_iter().filter_map(share).collect()
    }

    /// A call that fails gives its place back, and may still have carried something in or out.
    fn with_failures(&self, share: &Share<'a>, measure: Measure) -> Share<'a> {
        let total = Most::sum([share.total.clone(), self.spare_attempts().times(self.in_a_failure(share, measure))]);
        Share { total: self.capped(share.grant, measure, total), ..share.clone() }
    }

    /// A proposal that is denied, or never approved, has still sent its lookups. So only `bytes_sent` bounds them,
    /// even for a tool that can never run.
    fn bytes_sent_with_lookups(&self, shares: &[Share<'a>]) -> Most {
        let measure = Measure::BytesSent;
        let widened = |share: &Share<'a>| {
            if !self.may_send_lookups(share.grant) {
                return self.with_failures(share, measure);
            }
            let total = self.limit_on_a_tool(share.grant, measure);
            Share { grant: share.grant, each: total.clone(), total }
        };
        self.together(&Vec::from_iter(shares.iter().map(widened)), measure, false)
    }

    fn capped(&self, grant: &Grant, measure: Measure, total: Most) -> Most {
        let different = match measure {
            // A record may name somebody else each time that it is read.
            Measure::Counterparties if grant.tool.sends_to_records.is_empty() => {
                Most::sum(grant.tool.sends_to.iter().map(|name| self.variety_inside(grant, name)))
            }
            Measure::Objects => Most::sum(self.objects(grant).map(|named| named.in_a_task)),
            _ => Most::UNBOUNDED,
        };
        Most::least([self.limit_on_a_tool(grant, measure), total, self.across_tasks(different)])
    }

    fn in_a_call(&self, grant: &Grant, measure: Measure) -> Most {
        let (tool, returns) = (&grant.tool, &grant.tool.returns);
        let by = |amount, key| Most::of(Some(amount), format!("{}.returns.{key}", tool.name));
        match (measure, &returns.shape) {
            (Measure::Money(currency), _) => self.cost_of_a_call(grant, currency),
            (Measure::Rows, Shape::Rows { max_rows, .. }) => by(*max_rows, "max_rows"),
            (Measure::Rows, _) => Most::plain((tool.duty == Duty::Read).into()),
            (Measure::BytesRead, Shape::Record | Shape::Text) if grant.fields.is_empty() && !returns.errors => {
                Most::ZERO
            }
            (Measure::BytesRead, _) => by(returns.max_bytes, "max_bytes"),
            (Measure::BytesSent, _) => Most::UNBOUNDED,
            (Measure::Contacts | Measure::Counterparties, _) => {
                let in_arguments = tool.sends_to.iter().map(|name| self.values_in(grant, name));
                let in_records = tool
                    .sends_to_records
                    .iter()
                    .map(|field| if field.gathers() { Most::UNBOUNDED } else { Most::plain(1) });
                Most::sum(in_arguments.chain(in_records))
            }
            (Measure::Objects, _) => Most::sum(self.objects(grant).map(|named| named.in_a_call)),
            (Measure::Writes, _) => Most::plain((tool.duty != Duty::Read).into()),
        }
    }

    fn in_a_failure(&self, Share { grant, each, .. }: &Share<'_>, measure: Measure) -> Most {
        match measure {
            Measure::BytesSent => each.clone(),
            Measure::Contacts | Measure::Counterparties if grant.tool.duty == Duty::Read => each.clone(),
            Measure::BytesRead if grant.tool.returns.errors => {
                each.clone().min(limits::ERROR_TEXT_BYTES.try_into().map_or(Most::UNBOUNDED, Most::plain))
            }
            _ => Most::ZERO,
        }
    }

    /// Each way of splitting the tools among the shared budgets gives a bound. This tries one for each budget.
    fn together(&self, shares: &[Share<'_>], measure: Measure, counts_calls: bool) -> Most {
        let calls = |limit| if counts_calls { limit } else { Most::UNBOUNDED };
        let shared = BTreeMap::from_iter(shares.iter().flat_map(|it| &it.grant.draws_on).map(|it| (&it.name, it)));
        let split_from = |first: &SharedBudget| {
            let (mut left, mut parts) = (Vec::from_iter(shares), Vec::new());
            for budget in [first].into_iter().chain(shared.values().copied()) {
                let draws = |share: &mut &Share<'_>| share.grant.draws_on.iter().any(|own| own.name == budget.name);
                let group = Vec::from_iter(left.extract_if(.., draws));
                let most_calls = calls(self.limit_of_shared(budget, Measure::Writes));
                parts.push(within(&group, self.limit_of_shared(budget, measure), most_calls));
            }
            Most::sum(parts.into_iter().chain(left.iter().map(|share| share.total.clone())))
        };
        let whole =
            within(&Vec::from_iter(shares), self.limit_on_all(measure), calls(self.limit_on_all(Measure::Writes)));
        whole.min(Most::least(shared.values().map(|budget| split_from(budget))))
    }
}

/// What `group` can do under one `limit`, in at most `calls`.
fn within(group: &[&Share<'_>], limit: Most, calls: Most) -> Most {
    Most::least([Most::sum(group.iter().map(|share| share.total.clone())), limit, best_of(group, calls)])
}

/// Spends `calls` on the largest calls first.
fn best_of(group: &[&Share<'_>], calls: Most) -> Most {
    let Some(mut left) = calls.amount else { return Most::UNBOUNDED };
    let mut sizes = Vec::new();
    for Share { each, total, .. } in group {
        let each = each.clone().min(total.clone());
        match (each.amount, total.amount) {
            (None, _) => return calls.times(each),
            (Some(0), _) => {}
            (Some(_), None) => sizes.push((each, left)),
            (Some(size), Some(all)) => sizes.extend([(each, all / size), (total.clone().map(|all| all % size), 1)]),
        }
    }
    sizes.sort_by_key(|(size, _)| Reverse(size.amount));
    let spend = |(size, count): (Most, i64)| {
        let taken = count.min(left);
        left -= taken;
        Most::plain(taken).times(size)
    };
    Most::sum(sizes.into_iter().map(spend).chain([calls.map(|_| 0)]))
}
