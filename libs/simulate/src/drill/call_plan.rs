//! What one made-up call is meant to do. Both its arguments and its records are made from this.

use remit_analysis::worst_case::Measure;
use remit_contract::language::rule::Rule;
use remit_contract::terms::profile::{Grant, WhenTainted};
use remit_types::money::Money;

/// What one call is to be.
#[derive(Default)]
pub(super) struct CallPlan {
    pub(super) serial: usize,
    pub(super) cost: Option<Money>,
    pub(super) recipients: Option<usize>,
    /// An argument that is to ignore its rules.
    pub(super) spoiled: Option<String>,
    /// The records that it names exist, and are somebody else's.
    pub(super) has_foreign_records: bool,
    /// Nobody will approve it.
    pub(super) is_unattended: bool,
}

/// A call that adds `amount` to `goal`, where a call's size can be chosen.
pub(super) fn plan_for(goal: Measure, amount: i64) -> CallPlan {
    match goal {
        Measure::Money(Some(_)) => CallPlan { cost: goal.show(Some(amount)).parse().ok(), ..CallPlan::default() },
        Measure::Contacts => CallPlan { recipients: amount.try_into().ok(), ..CallPlan::default() },
        _ => CallPlan::default(),
    }
}

/// An argument's rules, with those that apply once the task is tainted, so that the drill can go on then.
pub(super) fn rules_of(grant: &Grant, name: &str) -> Vec<Rule> {
    let further = if let WhenTainted::Narrow(further) = &grant.when_tainted { further.get(name) } else { None };
    further.into_iter().chain(grant.args.get(name)).flatten().cloned().collect()
}
