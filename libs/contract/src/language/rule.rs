//! The rules that an argument must meet.

use std::collections::BTreeMap;
use std::fmt;

use remit_types::approval::Approval;
use remit_types::names::ToolName;
use serde::{Deserialize, Serialize};

use super::address::Host;
use super::condition::{ComparisonOperator, Condition, Operand};
use super::day::Zone;
use super::reference::Reference;
use super::value::Value;
use super::value_type::Type;

/// One rule on an argument. An argument must meet all of its rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

impl Rule {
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
            for rule in rules {
                rule.visit_provenance_rules(part, visit);
            }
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
