//! Changes to budgets.

use std::collections::BTreeSet;

use remit_contract::language::condition::{ComparisonOperator, Operand};
use remit_contract::terms::allowance::{Allowance, Budget, DeclaredLimit, Dimension};
use remit_contract::terms::profile::SharedBudget;
use remit_types::json::Json;
use remit_types::money::{Currency, Money};

use super::implication::{amounts_imply, is_as_tight};
use super::{ChangeEffect, ChangeList, or_none};
use crate::join;

pub(super) fn compare(place: &str, (old, new): (&Budget, &Budget), is_a_task: bool, changes: &mut ChangeList) {
    for dimension in BTreeSet::from_iter(old.0.keys().chain(new.0.keys()).copied()) {
        let default = Dimension::TASK_DEFAULTS.into_iter().find(|(own, _)| is_a_task && *own == dimension);
        let default = default
            .map(|(_, limit)| vec![DeclaredLimit { value: Operand::Literal(Json::from(limit)), currency: None }]);
        let [before, after] = [old, new].map(|budget| budget.0.get(&dimension).cloned().or(default.clone()));
        let show = |limits: &Option<Vec<DeclaredLimit>>| {
            limits.as_ref().map_or("unset".to_owned(), |limit| or_none(limit.iter().map(|limit| &limit.value)))
        };
        let is_within = |inner: &Option<Vec<DeclaredLimit>>, outer: &Option<Vec<DeclaredLimit>>| match (inner, outer) {
            (Some(inner), Some(outer)) => limits_imply(dimension, inner, outer),
            (None, None) => true,
            // Setting `retries` takes the place of the default for each action.
            (inner, outer) => inner.is_some() && outer.is_none() && dimension != Dimension::Retries,
        };
        changes.compare_values(format!("{place}.{dimension}"), (&before, &after), is_within, show);
    }
}

pub(super) fn compare_shared(place: &str, old: &[SharedBudget], new: &[SharedBudget], changes: &mut ChangeList) {
    let [before, after] = [old, new].map(|budgets| budgets.iter().map(|budget| &budget.name));
    changes.compare_sets(place, before, after, ChangeEffect::Narrows, |name| format!("the shared budget `{name}`"));
    for (before, after) in
        old.iter().filter_map(|budget| Some((budget, new.iter().find(|own| own.name == budget.name)?)))
    {
        let SharedBudget { name, per, window, allowance } = before;
        let at = |key| format!("budgets.{}{key}", before.name);
        changes.compare_values(at(".per"), (per, &after.per), |a, b| a == b, |per| or_none(per));
        changes.compare_values(at(".window"), (window, &after.window), |a, b| a >= b, ToString::to_string);
        let is_within = |inner: &Allowance, outer: &Allowance| inner.clone().intersect(outer) == *inner;
        changes.compare_values(format!("budgets.{name}"), (allowance, &after.allowance), is_within, describe);
    }
}

fn limits_imply(dimension: Dimension, inner: &[DeclaredLimit], outer: &[DeclaredLimit]) -> bool {
    if dimension == Dimension::SumAmount {
        return amounts_imply(&by_currency(inner), &by_currency(outer), ComparisonOperator::AtMost);
    }
    outer
        .iter()
        .all(|outer| inner.iter().any(|inner| is_as_tight(&inner.value, &outer.value, ComparisonOperator::AtMost)))
}

/// A reference may name a currency of its own.
fn by_currency(limits: &[DeclaredLimit]) -> Vec<(Option<Currency>, &Operand)> {
    let currency = |limit: &DeclaredLimit| {
        if let Operand::Money(money) = limit.value { Some(Money::currency(money)) } else { limit.currency }
    };
    limits.iter().map(|limit| (currency(limit), &limit.value)).collect()
}

fn describe(allowance: &Allowance) -> String {
    let counts = allowance.counted_dimensions().map(|dimension| (dimension, None));
    let limits = counts.chain(allowance.currencies().map(|currency| (Dimension::SumAmount, Some(currency))));
    let show = |(dimension, currency): (Dimension, _)| {
        format!(
            "{dimension}: {}",
            dimension.format_amount(allowance.limit(dimension, currency).unwrap_or_default(), currency)
        )
    };
    format!("{{{}}}", join(limits.map(show)))
}
