//! Checks a value against a rule, in the scope of one contract.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use remit_types::approval::Approval;

use super::history::Provenance;
use crate::language::address::{Host, parse_path};
use crate::language::condition::{ComparisonOperator, Operand};
use crate::language::day::day_of;
use crate::language::links::linked_hosts;
use crate::language::rule::Rule;
use crate::language::value::Value;
use crate::language::value_index::ValueIndex;
use crate::task::contract::Contract;
use crate::task::facts::FactRequest;
use crate::task::scope::Scope;

/// `None` if a rule fails. If it passes, the approvals that stand in for a part of it.
pub(super) type RuleResult = Option<BTreeSet<Approval>>;

type Checker<'a> = Box<dyn Fn(&Value) -> RuleResult + 'a>;

impl Rule {
    /// What does not depend on the value is worked out once, however many items a list has.
    pub(super) fn checker<'a>(&'a self, scope: &'a Scope<'_>, provenance: &'a BTreeSet<Provenance>) -> Checker<'a> {
        let all = |rules: &'a Vec<Rule>| {
            let checkers: Vec<_> = rules.iter().map(|rule| rule.checker(scope, provenance)).collect();
            move |value: &Value| all_pass(checkers.iter().map(|check| check(value)))
        };
        match self {
            Self::Each(rules) => {
                let check = all(rules);
                Box::new(move |list| all_pass(list.as_list()?.iter().map(&check)))
            }
            Self::Fields(rules) => {
                let checks: BTreeMap<_, _> = rules.iter().map(|(name, rules)| (name, all(rules))).collect();
                Box::new(move |record| match record {
                    Value::Record(fields) => all_pass(fields.iter().map(|(name, value)| checks.get(name)?(value))),
                    _ => None,
                })
            }
            Self::AnyOf { branches, otherwise } => {
                let checks: Vec<_> = branches.iter().map(all).collect();
                Box::new(move |value| {
                    let easiest = checks.iter().filter_map(|check| check(value)).min_by_key(BTreeSet::len);
                    easiest.or_else(|| otherwise.clone().map(|approval| [approval].into()))
                })
            }
            Self::In(list) => {
                let choices = LazyCell::new(|| scope.value(list).ok()?.as_list().map(ValueIndex::new));
                Box::new(move |value| choices.as_ref()?.contains(value).then(BTreeSet::new))
            }
            Self::Where(condition) => {
                let holds = LazyCell::new(|| scope.holds(condition));
                Box::new(move |_| (*holds)?.then(BTreeSet::new))
            }
            _ => Box::new(|value| self.holds(value, scope, provenance)?.then(BTreeSet::new)),
        }
    }

    /// Checks a rule that has no others inside it. `None` if the value cannot be compared, which fails too.
    fn holds(&self, value: &Value, scope: &Scope<'_>, provenance: &BTreeSet<Provenance>) -> Option<bool> {
        let is_listed = |hosts: &[Host], host: Option<Host>| host.is_some_and(|host| hosts.contains(&host));
        match (self, value) {
            (Self::Any, _) => Some(true),
            (Self::Equals(other), _) => {
                ComparisonOperator::Equal.holds(value, &scope.value_compared_with(other, value).ok()?)
            }
            (Self::OneOf(options), _) => ComparisonOperator::In
                .holds(value, &Value::List(options.iter().filter_map(|option| scope.operand(option)).collect())),
            (Self::Min(bounds), _) => is_within(value, ComparisonOperator::AtLeast, bounds, scope),
            (Self::Max(bounds), _) => is_within(value, ComparisonOperator::AtMost, bounds, scope),
            (Self::WithinDaysOf { date, days, zone }, _) => {
                let day_of = |value: &Value| zone.as_ref().map_or_else(|| day_of(value), |zone| zone.day_of(value));
                let apart = day_of(value)?.duration_since(day_of(&scope.value(date).ok()?)?);
                Some(apart.as_hours().abs() <= 24 * i64::from(*days))
            }
            (Self::Day { operator, other, zone }, _) => {
                let day_of = |value: &Value| zone.day_of(value).map(Value::Date);
                operator.holds(&day_of(value)?, &day_of(&scope.operand(other)?)?)
            }
            (Self::FromResultsOf { tool, field, .. }, _) => {
                Some(provenance.contains(&Provenance::of(&scope.contract.task, tool, field, value)))
            }
            (Self::MaxChars(most), _) => Some(value.as_text()?.chars().count() <= *most),
            (Self::NoUrlsExcept(hosts), _) => {
                Some(linked_hosts(value.as_text()?).into_iter().all(|host| is_listed(hosts, host)))
            }
            (Self::Hosts(hosts), Value::Url(url)) => {
                Some(url.scheme() == "https" && is_listed(hosts, Host::of_plain_url(url)))
            }
            (Self::Under { folder, hidden }, Value::Path(path)) => is_under(path, folder, *hidden, scope),
            (Self::Prefix(prefix), _) => Some(value.as_text()?.starts_with(prefix)),
            (Self::MaxItems(most), Value::List(items)) => Some(items.len() <= *most),
            _ => None,
        }
    }

    /// Whether it confines a value to ones that the model had no part in choosing.
    pub(super) fn is_pinning(&self, contract: &Contract) -> bool {
        let any_pins = |rules: &Vec<Rule>| rules.iter().any(|rule| rule.is_pinning(contract));
        match self {
            Self::Equals(reference) | Self::In(reference) => contract.is_fixed(reference),
            Self::OneOf(_) => true,
            Self::FromResultsOf { trusted, .. } => *trusted,
            Self::Each(rules) => any_pins(rules),
            Self::Fields(fields) => fields.values().all(any_pins),
            Self::AnyOf { branches, .. } => branches.iter().all(any_pins),
            _ => false,
        }
    }
}

/// Does not stop at a failure, so that every lookup is asked for at once.
fn all_pass(results: impl Iterator<Item = RuleResult>) -> RuleResult {
    let mut approvals = BTreeSet::new();
    let mut has_failed = false;
    for result in results {
        match result {
            Some(more) => approvals.extend(more),
            None => has_failed = true,
        }
    }
    if has_failed { None } else { Some(approvals) }
}

/// Whether `value` is on the right side of every bound. Of the amounts written out, those in its currency apply.
fn is_within(value: &Value, operator: ComparisonOperator, bounds: &[Operand], scope: &Scope<'_>) -> Option<bool> {
    let is_in_another_currency = |bound: &Operand| match (bound, value) {
        (Operand::Money(bound), Value::Money(money)) => bound.currency() != money.currency(),
        _ => false,
    };

    // If none is in its currency, choosing another currency would escape the bound altogether.
    let amounts: Vec<_> = bounds.iter().filter(|bound| matches!(bound, Operand::Money(_))).collect();
    if !amounts.is_empty() && amounts.into_iter().all(is_in_another_currency) {
        return None;
    }

    // All are read before any may fail, so that their lookups are asked for together.
    let applicable = bounds.iter().filter(|bound| !is_in_another_currency(bound));
    let limits: Vec<_> = applicable.map(|bound| scope.operand_compared_with(bound, value)).collect();

    let mut is_within_all = true;
    for limit in limits {
        is_within_all &= operator.holds(value, &limit?)?;
    }
    Some(is_within_all)
}

/// Compares real paths, so that a link inside the folder cannot lead out of it.
fn is_under(path: &str, folder: &Operand, may_be_hidden: bool, scope: &Scope<'_>) -> Option<bool> {
    let folder = parse_path(scope.operand(folder)?.as_text()?)?;
    if !path.starts_with('/') || !folder.starts_with('/') {
        return None;
    }

    let real = |path: &str| scope.evaluation.fact(FactRequest::RealPath(path.to_owned()));
    let real_path = real(path);
    let real_folder = real(&folder);
    let inside = path_inside(real_path?.as_text()?, real_folder?.as_text()?)?;
    if may_be_hidden {
        return Some(true);
    }

    // A hidden name counts whether it is in the path as written or in where its links lead.
    let is_hidden = |inside: &str| inside.contains("/.");
    Some(!is_hidden(inside) && !path_inside(path, &folder).is_some_and(is_hidden))
}

/// The part of `path` below `folder`. `None` if it is not inside.
fn path_inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder.trim_end_matches('/')).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}
