//! The rules that an argument must meet.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use remit_types::approval::Approval;
use remit_types::names::ToolName;
use serde::{Deserialize, Serialize};

use super::address::{Host, parse_path};
use super::choices::ValueIndex;
use super::condition::{ComparisonOperator, Condition, Operand};
use super::day::{Zone, day_of};
use super::links::linked_hosts;
use super::reference::Reference;
use super::value::Value;
use super::value_type::Type;
use crate::decision::Provenance;
use crate::task::contract::Contract;
use crate::task::facts::FactRequest;
use crate::task::scope::Scope;

/// One rule on an argument. An argument must meet all of its rules.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Rule {
    /// Any value of the right type.
    Any,
    /// The value equals this one.
    Equals(Reference),
    /// The value is an item of this list.
    In(Reference),
    /// The value equals one of these.
    OneOf(Vec<Operand>),
    /// The value is at least each of these. Of amounts, only those in its own currency apply.
    Min(Vec<Operand>),
    /// The value is at most each of these. Of amounts, only those in its own currency apply.
    Max(Vec<Operand>),
    /// The value falls near a date.
    WithinDaysOf {
        /// The date to count from.
        date: Reference,
        /// How many calendar days before or after it the value may be.
        days: u32,
        /// Where the days are counted.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        zone: Option<Zone>,
    },
    /// `equals`, `min` or `max`, between calendar days.
    Day {
        /// How the two days are compared.
        operator: ComparisonOperator,
        /// The date or instant to compare with.
        other: Operand,
        /// Where the days are counted.
        zone: Zone,
    },
    /// An earlier call in this task returned the value, whole.
    FromResultsOf {
        /// The tool that must have returned it.
        tool: ToolName,
        /// The field that it must have been in.
        field: String,
        /// No outsider can write that field, so the rule pins the value.
        trusted: bool,
    },
    /// The text has at most this many characters.
    MaxChars(usize),
    /// The text links to no host but these.
    NoUrlsExcept(Vec<Host>),
    /// The URL is plain HTTPS, on one of these hosts.
    Hosts(Vec<Host>),
    /// The path is inside a folder, once links are followed.
    Under {
        /// The folder, as an absolute path.
        folder: Operand,
        /// Whether names that start with a dot are allowed below it.
        hidden: bool,
    },
    /// The text starts with this.
    Prefix(String),
    /// The list has at most this many items.
    MaxItems(usize),
    /// Every item of the list meets these rules.
    Each(Vec<Rule>),
    /// A field that is not listed must be absent.
    Fields(BTreeMap<String, Vec<Rule>>),
    /// A condition holds, whatever the value is.
    Where(Condition),
    /// The value meets every rule of at least one branch.
    AnyOf {
        /// The alternatives. Of those that pass, the one that needs the fewest approvals is taken.
        branches: Vec<Vec<Rule>>,
        /// The approval that allows a value which meets no branch.
        otherwise: Option<Approval>,
    },
}

/// `None` if a rule fails. If it passes, the approvals that stand in for a part of it.
pub(crate) type RuleResult = Option<BTreeSet<Approval>>;

type Checker<'a> = Box<dyn Fn(&Value) -> RuleResult + 'a>;

impl Rule {
    /// What does not depend on the value is worked out once, however many items a list has.
    pub(crate) fn checker<'a>(&'a self, scope: &'a Scope<'_>, given: &'a BTreeSet<Provenance>) -> Checker<'a> {
        let all = |rules: &'a Vec<Rule>| {
            let checkers: Vec<_> = rules.iter().map(|rule| rule.checker(scope, given)).collect();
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
                let holds = LazyCell::new(|| condition.holds(scope));
                Box::new(move |_| (*holds)?.then(BTreeSet::new))
            }
            _ => Box::new(|value| self.holds(value, scope, given)?.then(BTreeSet::new)),
        }
    }

    fn holds(&self, value: &Value, scope: &Scope<'_>, given: &BTreeSet<Provenance>) -> Option<bool> {
        let is_listed = |hosts: &[Host], host: Option<Host>| host.is_some_and(|host| hosts.contains(&host));
        match (self, value) {
            (Self::Any, _) => Some(true),
            (Self::Equals(other), _) => {
                ComparisonOperator::Equal.holds(value, &scope.value_compared_with(other, value).ok()?)
            }
            (Self::OneOf(options), _) => ComparisonOperator::In
                .holds(value, &Value::List(options.iter().filter_map(|option| option.value(scope)).collect())),
            (Self::Min(bounds), _) => is_within(value, ComparisonOperator::AtLeast, bounds, scope),
            (Self::Max(bounds), _) => is_within(value, ComparisonOperator::AtMost, bounds, scope),
            (Self::WithinDaysOf { date, days, zone }, _) => {
                let day_of = |value: &Value| zone.as_ref().map_or_else(|| day_of(value), |zone| zone.day_of(value));
                let apart = day_of(value)?.duration_since(day_of(&scope.value(date).ok()?)?);
                Some(apart.as_hours().abs() <= 24 * i64::from(*days))
            }
            (Self::Day { operator, other, zone }, _) => {
                let day_of = |value: &Value| zone.day_of(value).map(Value::Date);
                operator.holds(&day_of(value)?, &day_of(&other.value(scope)?)?)
            }
            (Self::FromResultsOf { tool, field, .. }, _) => {
                Some(given.contains(&Provenance::of(&scope.contract.task, tool, field, value)))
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
    pub(crate) fn is_pinning(&self, contract: &Contract) -> bool {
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

    /// Whether an approval can stand in for a part of it.
    pub fn may_need_approval(&self) -> bool {
        match self {
            Self::AnyOf { branches, otherwise } => {
                otherwise.is_some() || branches.iter().flatten().any(Self::may_need_approval)
            }
            Self::Each(rules) => rules.iter().any(Self::may_need_approval),
            Self::Fields(fields) => fields.values().flatten().any(Self::may_need_approval),
            _ => false,
        }
    }

    /// Every reference in it, however deep.
    pub fn references(&self) -> Vec<&Reference> {
        match self {
            Self::Equals(reference) | Self::In(reference) | Self::WithinDaysOf { date: reference, .. } => {
                vec![reference]
            }
            Self::OneOf(operands) | Self::Min(operands) | Self::Max(operands) => {
                operands.iter().filter_map(Operand::reference).collect()
            }
            Self::Under { folder: operand, .. } | Self::Day { other: operand, .. } => {
                operand.reference().into_iter().collect()
            }
            Self::Where(condition) => condition.references().collect(),
            Self::Each(rules) => rules.iter().flat_map(Self::references).collect(),
            Self::Fields(fields) => fields.values().flatten().flat_map(Self::references).collect(),
            Self::AnyOf { branches, .. } => branches.iter().flatten().flat_map(Self::references).collect(),
            Self::Any
            | Self::FromResultsOf { .. }
            | Self::MaxChars(_)
            | Self::NoUrlsExcept(_)
            | Self::Hosts(_)
            | Self::Prefix(_)
            | Self::MaxItems(_) => Vec::new(),
        }
    }

    /// Calls `visit` for each `from_results_of` inside this rule, with the part of `subject` that it governs.
    pub fn visit_provenance_rules<S: RuleTarget>(&self, target: &S, visit: &mut dyn FnMut(&ToolName, &str, &S)) {
        let parts: Vec<(&Vec<Rule>, &S)> = match self {
            Self::FromResultsOf { tool, field, .. } => return visit(tool, field, target),
            Self::Each(rules) => target.items().iter().map(|item| (rules, item)).collect(),
            Self::Fields(fields) => {
                fields.iter().filter_map(|(name, rules)| Some((rules, target.field(name)?))).collect()
            }
            Self::AnyOf { branches, .. } => branches.iter().map(|rules| (rules, target)).collect(),
            _ => return,
        };
        for (rules, part) in parts {
            rules.iter().for_each(|rule| rule.visit_provenance_rules(part, visit));
        }
    }

    /// Its key in a bundle, and what an agent is told when it fails.
    pub(crate) fn key_and_advice(&self) -> (&'static str, &'static str) {
        match self {
            Self::Any => ("any", "is not allowed"),
            Self::Equals(_) => ("equals", "must be the value that this task was opened for"),
            Self::In(_) => ("in", "must be one of the values that this task was opened for"),
            Self::OneOf(_) => ("one_of", "has a value that this task may not use"),
            Self::Min(_) => ("min", "is below what this task allows"),
            Self::Max(_) => ("max", "is above what this task allows"),
            Self::Day { operator: ComparisonOperator::AtLeast, .. } => {
                ("min", "is on an earlier day than this task allows")
            }
            Self::Day { operator: ComparisonOperator::AtMost, .. } => {
                ("max", "is on a later day than this task allows")
            }
            Self::Day { .. } => ("equals", "is not on the day that this task is about"),
            Self::WithinDaysOf { .. } => ("within_days_of", "is too far from the date that this task is about"),
            Self::FromResultsOf { .. } => {
                ("from_results_of", "must be a value that an earlier call in this task returned")
            }
            Self::MaxChars(_) => ("max_chars", "is too long"),
            Self::NoUrlsExcept(_) => ("no_urls_except", "holds a link or a domain name that this task may not send"),
            Self::Hosts(_) => ("hosts", "must be a plain HTTPS URL on a host that this task may reach"),
            Self::Under { .. } => ("under", "must be an absolute path inside this task's folder, and not a hidden one"),
            Self::Prefix(_) => ("prefix", "does not start the way that this task requires"),
            Self::MaxItems(_) => ("max_items", "has too many items"),
            Self::Each(_) => ("each", "has an item that this task may not use"),
            Self::Fields(_) => ("fields", "has a field that this task may not set that way"),
            Self::Where(_) => ("where", "does not meet a condition of this task"),
            Self::AnyOf { .. } => ("any_of", "matches nothing that this task allows"),
        }
    }
}

/// What rules are laid over: a value, or its type.
pub trait RuleTarget: Sized {
    /// The items of a list, or its item type. Anything else has none.
    fn items(&self) -> &[Self];
    /// One field of a record.
    fn field(&self, name: &str) -> Option<&Self>;
}

impl RuleTarget for Value {
    fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    fn field(&self, name: &str) -> Option<&Self> {
        if let Self::Record(fields) = self { fields.get(name) } else { None }
    }
}

impl RuleTarget for Type {
    fn items(&self) -> &[Self] {
        if let Self::List { of, .. } = self { std::slice::from_ref(of) } else { &[] }
    }

    fn field(&self, name: &str) -> Option<&Self> {
        if let Self::Record(fields) = self { fields.0.get(name).map(|field| &field.kind) } else { None }
    }
}

/// Does not stop at a failure, so that every lookup is asked for at once.
fn all_pass(results: impl Iterator<Item = RuleResult>) -> RuleResult {
    let results: Vec<_> = results.collect();
    Some(results.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Of the amounts written out, those in the value's currency apply, and there must be one.
fn is_within(value: &Value, operator: ComparisonOperator, bounds: &[Operand], scope: &Scope<'_>) -> Option<bool> {
    let is_foreign = |bound: &&Operand| matches!((bound, value), (Operand::Money(bound), Value::Money(money)) if bound.currency() != money.currency());
    let amounts: Vec<_> = bounds.iter().filter(|bound| matches!(bound, Operand::Money(_))).collect();
    if !amounts.is_empty() && amounts.iter().all(is_foreign) {
        return None;
    }
    let limits: Vec<_> =
        bounds.iter().filter(|bound| !is_foreign(bound)).map(|bound| bound.value_compared_with(value, scope)).collect();
    limits.into_iter().try_fold(true, |so_far, limit| Some(operator.holds(value, &limit?)? && so_far))
}

fn is_under(path: &str, folder: &Operand, may_be_hidden: bool, scope: &Scope<'_>) -> Option<bool> {
    let folder = parse_path(folder.value(scope)?.as_text()?)?;
    if !(path.starts_with('/') && folder.starts_with('/')) {
        return None;
    }
    let real = |path: &str| scope.evaluation.fact(FactRequest::RealPath(path.to_owned()));
    let real_path = real(path);
    let real_folder = real(&folder);
    let inside = path_inside(real_path?.as_text()?, real_folder?.as_text()?)?;
    let is_hidden = |inside: &str| inside.contains("/.");
    Some(may_be_hidden || !(is_hidden(inside) || path_inside(path, &folder).is_some_and(is_hidden)))
}

fn path_inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder.trim_end_matches('/')).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Much as it is written in a bundle.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn join(items: impl IntoIterator<Item: ToString>) -> String {
            items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
        }
        let group = |rules: &Vec<Rule>| format!("{{{}}}", join(rules));
        write!(f, "{}: ", self.key_and_advice().0)?;
        match self {
            Self::Any => f.write_str("true"),
            Self::Equals(reference) | Self::In(reference) => reference.fmt(f),
            Self::Min(bounds) | Self::Max(bounds) if bounds.len() == 1 => f.write_str(&join(bounds)),
            Self::OneOf(list) | Self::Min(list) | Self::Max(list) => write!(f, "[{}]", join(list)),
            Self::WithinDaysOf { date, days, zone: None } => write!(f, "{date}, days: {days}"),
            Self::WithinDaysOf { date, days, zone: Some(zone) } => write!(f, "{date}, days: {days}, zone: {zone}"),
            Self::Day { other, zone, .. } => write!(f, "{other}, zone: {zone}"),
            Self::FromResultsOf { tool, field, .. } => write!(f, "{tool}.{field}"),
            Self::MaxChars(most) | Self::MaxItems(most) => most.fmt(f),
            Self::NoUrlsExcept(hosts) | Self::Hosts(hosts) => write!(f, "[{}]", join(hosts)),
            Self::Under { folder, hidden } => write!(f, "{folder}{}", if *hidden { ", hidden: true" } else { "" }),
            Self::Prefix(prefix) => prefix.fmt(f),
            Self::Each(rules) => f.write_str(&group(rules)),
            Self::Fields(fields) => {
                write!(f, "{{{}}}", join(fields.iter().map(|(name, rules)| format!("{name}: {}", group(rules)))))
            }
            Self::Where(condition) => condition.fmt(f),
            Self::AnyOf { branches, otherwise } => {
                write!(
                    f,
                    "[{}]{}",
                    join(branches.iter().map(group)),
                    if otherwise.is_some() { ", else: approve" } else { "" }
                )
            }
        }
    }
}
