//! How many values an argument holds, and how many different ones it can be.

use remit_contract::language::condition::Operand;
use remit_contract::language::reference::{Reference, Root};
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::Type;
use remit_contract::terms::profile::Grant;

use super::WorstCase;
use super::upper_bound::UpperBound;

impl WorstCase<'_> {
    /// The single values in an argument, in one call.
    pub(super) fn values_in(&self, grant: &Grant, name: &str) -> UpperBound {
        self.argument(grant, name).map_or(UpperBound::ZERO, |(kind, rules, place)| values(kind, rules, &place))
    }

    /// The different values that a reference in a tool can have in one task. A list is one value.
    pub(super) fn distinct_values(&self, grant: &Grant, reference: &Reference) -> UpperBound {
        match &reference.root {
            Root::Argument(name) => match self.argument(grant, name) {
                Some((kind, rules, place)) => {
                    let or_absent = grant.tool.args.0.get(name).is_some_and(|field| field.optional);
                    self.choices(kind, rules, &place).map(|choices| choices + i64::from(or_absent))
                }
                None => UpperBound::constant(1),
            },
            Root::Task(_) | Root::Principal | Root::Tenant => UpperBound::constant(1),
            Root::Workload if self.terms.delegation.is_none() => UpperBound::constant(1),
            _ => UpperBound::UNBOUNDED,
        }
    }

    /// The different single values that an argument can hold in one task.
    pub(super) fn distinct_items(&self, grant: &Grant, name: &str) -> UpperBound {
        match self.argument(grant, name) {
            Some((Type::List { of, .. }, rules, place)) => {
                let each =
                    rules.iter().filter_map(|rule| if let Rule::Each(rules) = rule { Some(rules) } else { None });
                UpperBound::least(each.map(|rules| self.choices(of, rules, &format!("{place}.each"))))
            }
            Some((kind, rules, place)) => self.choices(kind, rules, &place),
            None => UpperBound::ZERO,
        }
    }

    pub(super) fn argument<'g>(&self, grant: &'g Grant, name: &str) -> Option<(&'g Type, &'g [Rule], String)> {
        Some((&grant.tool.args.0.get(name)?.kind, grant.args.get(name)?, format!("{}.args.{name}", grant.tool.name)))
    }

    pub(super) fn choices(&self, kind: &Type, rules: &[Rule], place: &str) -> UpperBound {
        // A whole day of instants equals one date.
        if kind.is_compound() || *kind == Type::Datetime {
            return UpperBound::UNBOUNDED;
        }
        let by = |amount: usize, key: &str| UpperBound::from_rule(amount.try_into().ok(), format!("{place}.{key}"));
        let of_rule = |rule: &Rule| match rule {
            Rule::Equals(reference) if self.has_one_spelling(kind, reference) => by(1, "equals"),
            Rule::In(list) if self.has_one_spelling(kind, list) => self
                .known_value(&Operand::Reference(list.clone()))
                .map_or(UpperBound::UNBOUNDED, |list| by(list.items().len(), "in")),
            Rule::OneOf(options) if options.iter().all(|option| matches!(option, Operand::Literal(_))) => {
                by(options.len(), "one_of")
            }
            Rule::AnyOf { branches, otherwise } if otherwise.is_none() || !self.approvals_are_given() => {
                UpperBound::sum(branches.iter().map(|rules| self.choices(kind, rules, &format!("{place}.any_of"))))
            }
            _ => UpperBound::UNBOUNDED,
        };
        let by_type = match kind {
            Type::Enum(values) => count(values.len()),
            Type::Boolean => UpperBound::constant(2),
            _ => UpperBound::UNBOUNDED,
        };
        match kind {
            // One bare amount is another in each currency.
            Type::Money => UpperBound::UNBOUNDED,
            _ => UpperBound::least(rules.iter().map(of_rule)).min(by_type),
        }
    }

    /// Text yields to a typed input, so that `7` and `7.0` both equal the integer 7.
    fn has_one_spelling(&self, kind: &Type, reference: &Reference) -> bool {
        let is_text = |kind: &Type| matches!(kind, Type::Id | Type::Text | Type::Enum(_));
        let is_typed = |kind: &Type| kind.contains_type(&|inner: &Type| !is_text(inner) && !inner.is_compound());
        match &reference.root {
            Root::Task(name) => {
                !is_text(kind) || self.terms.inputs.0.get(name).is_none_or(|input| !is_typed(&input.kind))
            }
            Root::Principal | Root::Workload | Root::Tenant => true,
            _ => false,
        }
    }
}

fn values(kind: &Type, rules: &[Rule], place: &str) -> UpperBound {
    let within =
        |select: &dyn Fn(&Rule) -> Option<&Vec<Rule>>| rules.iter().find_map(select).cloned().unwrap_or_default();
    match kind {
        Type::List { of, max_items } => max_items_of(*max_items, rules, place).times(values(
            of,
            &within(&|rule| if let Rule::Each(rules) = rule { Some(rules) } else { None }),
            place,
        )),
        Type::Record(fields) => UpperBound::sum(fields.0.iter().map(|(name, field)| {
            values(&field.kind, &within(&|rule| if let Rule::Fields(all) = rule { all.get(name) } else { None }), place)
        })),
        _ => UpperBound::constant(1),
    }
}

/// In a list whose type allows `by_type`.
pub(super) fn max_items_of(by_type: usize, rules: &[Rule], place: &str) -> UpperBound {
    let by_rules = rules.iter().filter_map(|rule| if let Rule::MaxItems(most) = rule { Some(*most) } else { None });
    UpperBound::from_rule(by_rules.fold(by_type, usize::min).try_into().ok(), format!("{place}.max_items"))
}

pub(super) fn count(length: usize) -> UpperBound {
    length.try_into().map_or(UpperBound::UNBOUNDED, UpperBound::constant)
}
