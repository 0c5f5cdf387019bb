//! Changes to budgets.

use std::collections::BTreeSet;

use remit_contract::language::condition::{ComparisonOperator, Operand};
use remit_contract::terms::allowance::{Allowance, Budget, DeclaredLimit, Dimension};
use remit_contract::terms::profile::SharedBudget;
use remit_types::json::Json;
use remit_types::money::{Currency, Money};

use super::change::{ChangeEffect, ChangeList};
use super::implication::{amounts_imply, is_as_tight};
use crate::text::{join, or_none};

/// `is_a_task` if they are the budgets of a whole task, in which some dimensions have a default.
pub(super) fn compare(place: &str, old: &Budget, new: &Budget, is_a_task: bool, changes: &mut ChangeList) {
    for dimension in BTreeSet::from_iter(old.0.keys().chain(new.0.keys()).copied()) {
        let default = if is_a_task { task_default(dimension) } else { None };
        let before = old.0.get(&dimension).or(default.as_ref());
        let after = new.0.get(&dimension).or(default.as_ref());
        let is_within = |inner: &Option<&Vec<DeclaredLimit>>, outer: &Option<&Vec<DeclaredLimit>>| match (inner, outer)
        {
            (Some(inner), Some(outer)) => limits_imply(dimension, inner, outer),
            (None, None) => true,
            (None, Some(_)) => false,
            // Setting `retries` takes the place of the default for each action.
            (Some(_), None) => dimension != Dimension::Retries,
        };
        changes.compare_values(format!("{place}.{dimension}"), &before, &after, is_within, |limits| match limits {
            Some(limits) => or_none(limits.iter().map(|limit| &limit.value)),
            None => "unset".to_owned(),
        });
    }
}

pub(super) fn compare_shared(place: &str, old: &[SharedBudget], new: &[SharedBudget], changes: &mut ChangeList) {
    let old_names = old.iter().map(|budget| &budget.name);
    let new_names = new.iter().map(|budget| &budget.name);
    changes
        .compare_sets(place, old_names, new_names, ChangeEffect::Narrows, |name| format!("the shared budget `{name}`"));

    for SharedBudget { name, per, window, allowance } in old {
        let Some(after) = new.iter().find(|budget| budget.name == *name) else { continue };
        changes.compare_values(format!("budgets.{name}.per"), per, &after.per, PartialEq::eq, |per| or_none(per));
        // The same allowance over a longer window is less.
        changes.compare_values(
            format!("budgets.{name}.window"),
            window,
            &after.window,
            PartialOrd::ge,
            ToString::to_string,
        );
        let is_within = |inner: &Allowance, outer: &Allowance| inner.clone().intersect(outer) == *inner;
        changes.compare_values(format!("budgets.{name}"), allowance, &after.allowance, is_within, describe);
    }
}

fn task_default(dimension: Dimension) -> Option<Vec<DeclaredLimit>> {
    let (_, limit) = Dimension::TASK_DEFAULTS.into_iter().find(|(own, _)| *own == dimension)?;
    Some(vec![DeclaredLimit { value: Operand::Literal(Json::from(limit)), currency: None }])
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
