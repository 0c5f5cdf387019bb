//! Whether one rule is sure to hold wherever another does. `false` may only mean that it cannot be shown.

use remit_contract::language::condition::{ComparisonOperator, Condition, Operand};
use remit_contract::language::reference::Root;
use remit_contract::language::rule::Rule;
use remit_types::money::Currency;

/// Every value that passes `inner` passes `outer`, with no approval that `inner` did not ask for.
pub(super) fn rules_imply(inner: &[Rule], outer: &[Rule]) -> bool {
    let implies_branch = |branch: &Vec<Rule>| !branch.iter().any(Rule::may_need_approval) && rules_imply(inner, branch);
    outer.iter().all(|outer| {
        let needs_no_like_rule = match outer {
            Rule::Any => true,
            Rule::AnyOf { branches, .. } => branches.iter().any(implies_branch),
            _ => false,
        };
        needs_no_like_rule || inner.iter().any(|inner| implies(inner, outer))
    })
}

fn implies(inner: &Rule, outer: &Rule) -> bool {
    if inner == outer {
        return true;
    }
    match (inner, outer) {
        (Rule::OneOf(inner), Rule::OneOf(outer)) => inner.iter().all(|option| outer.contains(option)),
        (Rule::Max(inner), Rule::Max(outer)) => bounds_imply(inner, outer, ComparisonOperator::AtMost),
        (Rule::Min(inner), Rule::Min(outer)) => bounds_imply(inner, outer, ComparisonOperator::AtLeast),
        (Rule::MaxChars(inner), Rule::MaxChars(outer)) | (Rule::MaxItems(inner), Rule::MaxItems(outer)) => {
            inner <= outer
        }
        (Rule::Hosts(inner), Rule::Hosts(outer)) | (Rule::NoUrlsExcept(inner), Rule::NoUrlsExcept(outer)) => {
            inner.iter().all(|host| outer.contains(host))
        }
        (Rule::Prefix(inner), Rule::Prefix(outer)) => inner.starts_with(outer),
        (Rule::WithinDaysOf { date, days, zone }, Rule::WithinDaysOf { date: same, days: more, zone: same_zone }) => {
            date == same && zone == same_zone && days <= more
        }
        (Rule::Under { folder, hidden }, Rule::Under { folder: same, hidden: too }) => folder == same && hidden <= too,
        (Rule::Each(inner), Rule::Each(outer)) => rules_imply(inner, outer),
        (Rule::Fields(inner), Rule::Fields(outer)) => {
            inner.iter().all(|(name, rules)| outer.get(name).is_some_and(|outer| rules_imply(rules, outer)))
        }
        (Rule::Where(inner), Rule::Where(outer)) => condition_implies(inner, outer),
        (Rule::AnyOf { branches, otherwise }, Rule::AnyOf { branches: wider, otherwise: fallback }) => {
            (otherwise.is_none() || otherwise == fallback)
                && !branches.iter().chain(wider).flatten().any(Rule::may_need_approval)
                && branches.iter().all(|branch| wider.iter().any(|outer| rules_imply(branch, outer)))
        }
        _ => false,
    }
}

pub(super) fn condition_implies(inner: &Condition, outer: &Condition) -> bool {
    if inner.left != outer.left || inner.operator != outer.operator {
        return false;
    }
    match inner.operator {
        ComparisonOperator::Less | ComparisonOperator::AtMost => {
            is_as_tight(&inner.right, &outer.right, ComparisonOperator::AtMost)
        }
        ComparisonOperator::Greater | ComparisonOperator::AtLeast => {
            is_as_tight(&inner.right, &outer.right, ComparisonOperator::AtLeast)
        }
        _ => inner.right == outer.right,
    }
}

fn bounds_imply(inner: &[Operand], outer: &[Operand], direction: ComparisonOperator) -> bool {
    fn amounts(bounds: &[Operand]) -> Vec<(Option<Currency>, &Operand)> {
        bounds
            .iter()
            .filter_map(
                |bound| if let Operand::Money(money) = bound { Some((Some(money.currency()), bound)) } else { None },
            )
            .collect()
    }
    let own = amounts(inner);
    let theirs = amounts(outer);
    let mut others = outer.iter().filter(|bound| !matches!(bound, Operand::Money(_)));
    (theirs.is_empty() || !own.is_empty() && amounts_imply(&own, &theirs, direction))
        && others.all(|outer| inner.iter().any(|inner| is_as_tight(inner, outer, direction)))
}

/// For lists in which a currency that is not named gets nothing. `None` is one that only a binding names.
pub(super) fn amounts_imply(
    inner: &[(Option<Currency>, &Operand)],
    outer: &[(Option<Currency>, &Operand)],
    direction: ComparisonOperator,
) -> bool {
    // Two references that name no currency are in the same one only if they are the same reference.
    let is_named_in_outer = |(currency, bound): &(Option<Currency>, &Operand)| {
        outer.iter().any(|(theirs, their_bound)| theirs == currency && (currency.is_some() || their_bound == bound))
    };
    let adds_no_currency = inner.iter().all(is_named_in_outer);
    let is_kept = |(currency, bound): &(Option<Currency>, &Operand)| {
        let is_closed = currency.is_some() && inner.iter().all(|(own, _)| own.is_some() && own != currency);
        is_closed || inner.iter().any(|(own, tighter)| own == currency && is_as_tight(tighter, bound, direction))
    };
    adds_no_currency && outer.iter().all(is_kept)
}

/// Whether the bound `inner` is sure to let nothing through that `outer` does not. `direction` is `AtMost` or `AtLeast`.
pub(super) fn is_as_tight(inner: &Operand, outer: &Operand, direction: ComparisonOperator) -> bool {
    if inner == outer {
        return true;
    }
    let number = |operand: &Operand| operand.constant()?.amount();
    let Some((own, own_currency)) = number(inner) else { return false };
    let Some((theirs, their_currency)) = number(outer) else { return false };
    if own_currency != their_currency {
        return false;
    }
    if direction == ComparisonOperator::AtMost { own <= theirs } else { own >= theirs }
}

/// Whether a reference pins also depends on the task.
pub(super) fn may_pin(rule: &Rule) -> bool {
    match rule {
        Rule::Equals(reference) | Rule::In(reference) => {
            !reference.depends_on(&|root| matches!(root, Root::Argument(_) | Root::Cost))
        }
        Rule::Each(rules) => rules.iter().any(may_pin),
        Rule::Fields(fields) => fields.values().all(|rules| rules.iter().any(may_pin)),
        Rule::AnyOf { branches, .. } => branches.iter().all(|rules| rules.iter().any(may_pin)),
        other => surely_pins(other),
    }
}

/// Whether a rule pins its value in every task. There is no default arm, since a new rule that pins and is left out
/// would hide a widening from `diff`.
pub(super) fn surely_pins(rule: &Rule) -> bool {
    match rule {
        Rule::OneOf(_) => true,
        Rule::FromResultsOf { trusted, .. } => *trusted,
        Rule::Each(rules) => rules.iter().any(surely_pins),
        // These pin in some tasks at most: see `may_pin`.
        Rule::Equals(_) | Rule::In(_) | Rule::Fields(_) | Rule::AnyOf { .. } => false,
        Rule::Any
        | Rule::Min(_)
        | Rule::Max(_)
        | Rule::WithinDaysOf { .. }
        | Rule::Day { .. }
        | Rule::MaxChars(_)
        | Rule::NoUrlsExcept(_)
        | Rule::Hosts(_)
        | Rule::Under { .. }
        | Rule::Prefix(_)
        | Rule::MaxItems(_)
        | Rule::Where(_) => false,
    }
}
