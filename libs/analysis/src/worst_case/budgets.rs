//! What budgets allow.

use std::collections::BTreeSet;

use remit_contract::language::condition::Operand;
use remit_contract::language::reference::Root;
use remit_contract::terms::allowance::{Budget, DeclaredLimit, Dimension};
use remit_contract::terms::profile::{Grant, SharedBudget};
use remit_contract::terms::tool::Duty;
use remit_types::money::Currency;
use remit_types::setbacks::Setbacks;

use super::cost::minor_units;
use super::upper_bound::UpperBound;
use super::{Measure, WorstCase, WorstCaseMode};

impl WorstCase<'_> {
    /// The references in budgets that have no value until a task is open.
    pub fn unknown_limits(&self) -> BTreeSet<String> {
        let budgets = self.terms.grants.values().map(|grant| &grant.budget).chain([&self.terms.budget]);
        let limits = budgets.flat_map(|budget| budget.0.values().flatten()).map(|limit| &limit.value);
        let of_costs = self.terms.grants.values().flat_map(Self::bounds_on_cost);
        limits
            .cloned()
            .chain(of_costs)
            .filter(|limit| self.known_value(limit).is_none())
            .map(|limit| limit.to_string())
            .collect()
    }

    /// What a daily figure is for each of, beside the tenant.
    pub fn shared_per(&self) -> BTreeSet<String> {
        let budgets = self.usable_grants().flat_map(|grant| &grant.draws_on).filter(|budget| has_one_share(budget));
        budgets.flat_map(|budget| &budget.per).map(ToString::to_string).collect()
    }

    pub(super) fn currency_of(&self, limit: &DeclaredLimit) -> Option<Currency> {
        self.known_value(&limit.value).and_then(|value| value.amount()?.1).or(limit.currency)
    }

    /// For one call: every budget of its grant holds, whichever share of it the call falls in.
    pub(super) fn limit_on_a_call(&self, grant: &Grant, measure: Measure) -> UpperBound {
        let shared = grant.draws_on.iter().map(|budget| in_one_window(budget, measure));
        UpperBound::least([self.of_grant(grant, measure), self.of_task(measure)].into_iter().chain(shared))
    }

    pub(super) fn limit_on_a_tool(&self, grant: &Grant, measure: Measure) -> UpperBound {
        let own = self.across_tasks(self.of_grant(grant, measure));
        let shared = grant.draws_on.iter().map(|budget| self.limit_of_shared(budget, measure));
        UpperBound::least([own, self.limit_on_all(measure)].into_iter().chain(shared))
    }

    pub(super) fn limit_on_all(&self, measure: Measure) -> UpperBound {
        self.across_tasks(self.of_task(measure))
    }

    pub(super) fn limit_of_shared(&self, budget: &SharedBudget, measure: Measure) -> UpperBound {
        let windows = (self.span().millis() - 1) / budget.window.millis().max(1) + 1;
        in_one_window(budget, measure).times(if has_one_share(budget) {
            UpperBound::constant(windows)
        } else {
            UpperBound::UNBOUNDED
        })
    }

    /// Calls that may carry something out and give their place back, because they fail or are told to slow down.
    pub(super) fn spare_attempts(&self) -> UpperBound {
        UpperBound::sum([self.spare_failures().max(self.slowed_senders()), self.slowed_reads()])
    }

    /// A read that is told to slow down is no failure, and has reached its recipients. Only setbacks bound those.
    fn slowed_reads(&self) -> UpperBound {
        let has_recipients = |grant: &&Grant| grant.tool.duty == Duty::Read && grant.tool.has_recipients();
        let setbacks = |_| UpperBound::from_rule(Some(Setbacks::most_within(self.terms.lifetime, 0)), "lifetime_s");
        UpperBound::sum(self.usable_grants().filter(has_recipients).map(setbacks).map(|most| self.across_tasks(most)))
    }

    /// By being told to slow down, each tool can use up its own `bytes_sent` and leave its place to the next.
    fn slowed_senders(&self) -> UpperBound {
        let is_metered = |grant: &&Grant| self.limit_on_a_call(grant, Measure::BytesSent).amount.is_some();
        let others = self.usable_grants().filter(is_metered).skip(1);
        UpperBound::sum(others.map(|_| UpperBound::constant(1)))
    }

    /// The last failure lets no other call begin.
    fn spare_failures(&self) -> UpperBound {
        let failures = if self.terms.budget.0.contains_key(&Dimension::Failures) {
            self.in_budget(&self.terms.budget, Dimension::Failures, None, "budget")
        } else {
            UpperBound::from_rule(Some(remit_types::limits::defaults::FAILURES), "budget.failures")
        };
        self.across_tasks(failures).map(|failures| (failures - 1).max(0))
    }

    /// Nothing in a profile limits how many tasks a router opens.
    pub(super) fn across_tasks(&self, in_one: UpperBound) -> UpperBound {
        if self.mode == WorstCaseMode::Daily { in_one.times(UpperBound::UNBOUNDED) } else { in_one }
    }

    fn of_grant(&self, grant: &Grant, measure: Measure) -> UpperBound {
        self.in_budget(&grant.budget, measure.dimension(), currency(measure), &format!("{}.budget", grant.tool.name))
    }

    fn of_task(&self, measure: Measure) -> UpperBound {
        self.in_budget(&self.terms.budget, measure.dimension(), currency(measure), "budget")
    }

    fn in_budget(&self, budget: &Budget, dimension: Dimension, currency: Option<Currency>, place: &str) -> UpperBound {
        let Some(limits) = budget.0.get(&dimension) else { return UpperBound::UNBOUNDED };
        let may_apply = |limit: &&DeclaredLimit| {
            dimension != Dimension::SumAmount || self.currency_of(limit).is_none_or(|own| Some(own) == currency)
        };
        let amount = |limit: &DeclaredLimit| match self.known_value(&limit.value)?.amount()?.0 {
            amount if dimension == Dimension::SumAmount => minor_units(amount, currency?, false),
            count => count.try_into().ok(),
        };
        let applying = Vec::from_iter(limits.iter().filter(may_apply));
        // A reference with no value yet may turn out to name any currency.
        let is_open = |limit: &DeclaredLimit| {
            matches!(limit.value, Operand::Reference(_)) && self.known_value(&limit.value).is_none()
        };
        let may_name_any = limits.iter().any(|limit| is_open(limit) && limit.currency.is_none());
        // A currency that a budget does not name gets nothing.
        let least =
            if applying.is_empty() && !may_name_any { Some(0) } else { applying.into_iter().filter_map(amount).min() };
        UpperBound::from_rule(least, format!("{place}.{dimension}"))
    }
}

fn currency(measure: Measure) -> Option<Currency> {
    if let Measure::Money(currency) = measure { currency } else { None }
}

fn in_one_window(budget: &SharedBudget, measure: Measure) -> UpperBound {
    let dimension = measure.dimension();
    let allowance = &budget.allowance;
    let limit = match measure {
        Measure::Money(None) => allowance.currencies().next().map(|_| 0),
        _ => allowance.limit(dimension, currency(measure)),
    };
    UpperBound::from_rule(limit, format!("budgets.{}.{dimension}", budget.name))
}

/// Otherwise the model gets a fresh allowance by choosing another argument, or by waiting.
fn has_one_share(budget: &SharedBudget) -> bool {
    budget
        .per
        .iter()
        .all(|reference| matches!(reference.root, Root::Task(_) | Root::Principal | Root::Workload | Root::Tenant))
}
