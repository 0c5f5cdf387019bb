//! A limit that a call does not fit, and what its agent can do about that.

use remit_types::json::Json;
use remit_types::outcome::{Denial, ReasonCode};

use super::limit::{BudgetLimit, BudgetUsage};
use crate::terms::allowance::Dimension;
use crate::terms::tool::{Cost, Tool};

const WAIT_FOR_PENDING: &str = "Wait until an earlier action that needs approval has ended.";
const SHARED: &str = "It is shared with other tasks and frees up with time. Report that the limit is reached.";
const SHARED_OR_LESS: &str = "It is shared with other tasks and frees up with time. Do less if that would still serve, \
                              or report that the limit is reached.";
const LESS: &str = "Do less if that would still serve, or report that the limit is reached.";
const REPORT: &str = "Do not propose it again. Report that the limit is reached.";

/// One limit that a call does not fit.
#[derive(Clone, Debug)]
pub struct Shortfall {
    /// The limit.
    pub limit: BudgetLimit,
    /// What the call would add to it now.
    pub needed: i64,
    /// What it would add if nothing were counted yet. That is more where distinct things are counted.
    pub needed_alone: i64,
    /// Other arguments could make the tool need less.
    pub depends_on_arguments: bool,
}

impl Shortfall {
    /// Whether the arguments of a call of `tool` have a say in how much of `dimension` it needs.
    pub fn is_set_by_arguments(dimension: Dimension, tool: &Tool) -> bool {
        match dimension {
            Dimension::SumAmount => matches!(&tool.cost, Some(Cost::Exactly(cost)) if cost.depends_on_proposal()),
            Dimension::BytesSent | Dimension::Contacts | Dimension::Counterparties | Dimension::Objects => {
                !tool.args.0.is_empty()
            }
            _ => false,
        }
    }

    /// The denial that names this limit. Its advice holds for the `others` that the call does not fit, too.
    pub fn denial(&self, others: &[Self], usage: &BudgetUsage) -> Denial {
        let Self { limit, needed, .. } = self;
        let advice = self.advice(others, usage);
        let message = format!("This call does not fit in what is left of the `{}` budget. {advice}", limit.dimension);
        let amounts = [("limit", limit.limit.unwrap_or_default()), ("used", usage.used_of(limit)), ("needed", *needed)];
        let values = amounts.map(|(name, amount)| (name.to_owned(), Json::String(limit.format_amount(amount)))).into();
        let denial = Denial::new(ReasonCode::BudgetExhausted, &limit.place, message);
        let is_after_failures = matches!(limit.dimension, Dimension::Failures | Dimension::Retries);
        Denial { is_after_failures, ..denial.with_explanation(&limit.place, "used + needed <= limit", values) }
    }

    fn advice(&self, others: &[Self], usage: &BudgetUsage) -> &'static str {
        let all = || std::iter::once(self).chain(others);
        let waiting_helps = all().all(Self::may_fit_later);
        let less_helps = all().all(|shortfall| shortfall.may_fit_less(usage));
        match (waiting_helps, less_helps) {
            (true, _) if self.limit.dimension == Dimension::Pending => WAIT_FOR_PENDING,
            (true, true) => SHARED_OR_LESS,
            (true, false) => SHARED,
            (false, true) => LESS,
            (false, false) => REPORT,
        }
    }

    fn may_fit_later(&self) -> bool {
        let frees_up = self.limit.window.is_some() || self.limit.dimension == Dimension::Pending;
        frees_up && self.limit.limit.is_some_and(|limit| limit > 0 && self.needed_alone <= limit)
    }

    fn may_fit_less(&self, usage: &BudgetUsage) -> bool {
        self.depends_on_arguments && usage.left_of(&self.limit).is_some_and(|left| left > 0)
    }
}

#[cfg(test)]
mod tests {
    use remit_types::time::Period;

    use super::*;
    use crate::budget::limit::CounterKey;
    use crate::terms::allowance::Dimension::{BytesSent, Calls, Pending};

    const OWN: Option<Period> = None;
    const DAILY: Option<Period> = Some(Period::days(1));

    fn shortfall(dimension: Dimension, window: Option<Period>, limit: i64, needed: i64) -> Shortfall {
        let counter = CounterKey(dimension.to_string());
        let place = format!("budget.{dimension}");
        let limit = BudgetLimit { counter, place, dimension, currency: None, limit: Some(limit), window };
        Shortfall { limit, needed, needed_alone: needed, depends_on_arguments: dimension == BytesSent }
    }

    fn having_used(shortfall: &Shortfall, used: i64) -> BudgetUsage {
        BudgetUsage { used: [(shortfall.limit.counter.clone(), used)].into(), ..BudgetUsage::default() }
    }

    #[test]
    fn waiting_or_doing_less_is_advised_only_where_it_can_help() {
        for (dimension, window, limit, used, needed, advice) in [
            (Calls, OWN, 3, 3, 1, REPORT),
            (Calls, DAILY, 3, 3, 1, SHARED),
            (Calls, DAILY, 0, 0, 1, REPORT),
            (BytesSent, OWN, 700, 650, 90, LESS),
            (BytesSent, OWN, 700, 700, 90, REPORT),
            (BytesSent, DAILY, 700, 650, 90, SHARED_OR_LESS),
            (BytesSent, DAILY, 700, 700, 90, SHARED),
            (BytesSent, DAILY, 700, 0, 701, LESS),
            (BytesSent, DAILY, 700, 700, 701, REPORT),
            (Pending, OWN, 3, 3, 1, WAIT_FOR_PENDING),
            (Pending, OWN, 0, 0, 1, REPORT),
        ] {
            let shortfall = shortfall(dimension, window, limit, needed);
            let message = shortfall.denial(&[], &having_used(&shortfall, used)).reason.message;
            assert!(message.ends_with(&format!("budget. {advice}")), "{used} + {needed} of {limit}: {message}");
            assert!(!message.contains(|character: char| character.is_ascii_digit()), "{message}");
        }
    }

    #[test]
    fn advice_must_help_with_every_limit_that_the_call_does_not_fit() {
        for first in [shortfall(Pending, OWN, 3, 1), shortfall(BytesSent, DAILY, 700, 699)] {
            let usage = having_used(&first, 3);
            assert_ne!(first.advice(&[], &usage), REPORT);
            assert_eq!(first.advice(&[shortfall(Calls, OWN, 0, 1)], &usage), REPORT);
        }
    }
}
