//! How many values an argument holds, and how many different ones it can be.

use remit_contract::{Grant, Operand, Reference, Root, Rule, Type};

use super::{Most, WorstCase};

impl WorstCase<'_> {
    /// The single values in an argument, in one call.
    pub(super) fn values_in(&self, grant: &Grant, name: &str) -> Most {
        self.argument(grant, name).map_or(Most::ZERO, |(kind, rules, place)| values(kind, rules, &place))
    }

    /// The different values that a reference in a tool can have in one task. A list is one value.
    pub(super) fn variety(&self, grant: &Grant, reference: &Reference) -> Most {
        match &reference.root {
            Root::Argument(name) => match self.argument(grant, name) {
                Some((kind, rules, place)) => {
                    let or_absent = grant.tool.args.0.get(name).is_some_and(|field| field.optional);
                    self.choices(kind, rules, &place).map(|choices| choices + i64::from(or_absent))
                }
                None => Most::plain(1),
            },
            Root::Task(_) | Root::Principal | Root::Tenant => Most::plain(1),
            Root::Workload if self.terms.delegation.is_none() => Most::plain(1),
            _ => Most::UNBOUNDED,
        }
    }

    /// The different single values that an argument can hold in one task.
    pub(super) fn variety_inside(&self, grant: &Grant, name: &str) -> Most {
        match self.argument(grant, name) {
            Some((Type::List { of, .. }, rules, place)) => {
                let each =
                    rules.iter().filter_map(|rule| if let Rule::Each(rules) = rule { Some(rules) } else { None });
                Most::least(each.map(|rules| self.choices(of, rules, &format!("{place}.each"))))
            }
            Some((kind, rules, place)) => self.choices(kind, rules, &place),
            None => Most::ZERO,
        }
    }

    pub(super) fn argument<'g>(&self, grant: &'g Grant, name: &str) -> Option<(&'g Type, &'g [Rule], String)> {
        Some((&grant.tool.args.0.get(name)?.kind, grant.args.get(name)?, format!("{}.args.{name}", grant.tool.name)))
    }

    pub(super) fn choices(&self, kind: &Type, rules: &[Rule], place: &str) -> Most {
        // A whole day of instants equals one date.
        if kind.is_compound() || *kind == Type::Datetime {
            return Most::UNBOUNDED;
        }
        let by = |amount: usize, key: &str| Most::of(amount.try_into().ok(), format!("{place}.{key}"));
        let of_rule = |rule: &Rule| match rule {
            Rule::Equals(reference) if self.has_one_spelling(kind, reference) => by(1, "equals"),
            Rule::In(list) if self.has_one_spelling(kind, list) => {
                self.known(&Operand::Reference(list.clone())).map_or(Most::UNBOUNDED, |it| by(it.items().len(), "in"))
            }
            Rule::OneOf(options) if options.iter().all(|it| matches!(it, Operand::Literal(_))) => {
                by(options.len(), "one_of")
            }
            Rule::AnyOf { branches, otherwise } if otherwise.is_none() || !self.approvals_are_given() => {
                Most::sum(branches.iter().map(|rules| self.choices(kind, rules, &format!("{place}.any_of"))))
            }
            _ => Most::UNBOUNDED,
        };
        let by_type = match kind {
            Type::Enum(values) => count(values.len()),
            Type::Boolean => Most::plain(2),
            _ => Most::UNBOUNDED,
        };
        match kind {
            // One bare amount is another in each currency.
            Type::Money => Most::UNBOUNDED,
            _ => Most::least(rules.iter().map(of_rule)).min(by_type),
        }
    }

    /// Text yields to a typed input, so that `7` and `7.0` both equal the integer 7.
    fn has_one_spelling(&self, kind: &Type, reference: &Reference) -> bool {
        let is_text = |kind: &Type| matches!(kind, Type::Id | Type::Text | Type::Enum(_));
        let is_typed = |kind: &Type| kind.holds(&|it: &Type| !is_text(it) && !it.is_compound());
        match &reference.root {
            Root::Task(name) => !is_text(kind) || self.terms.inputs.0.get(name).is_none_or(|it| !is_typed(&it.kind)),
            Root::Principal | Root::Workload | Root::Tenant => true,
            _ => false,
        }
    }
}

fn values(kind: &Type, rules: &[Rule], place: &str) -> Most {
    let within =
        |select: &dyn Fn(&Rule) -> Option<&Vec<Rule>>| rules.iter().find_map(select).cloned().unwrap_or_default();
    match kind {
        Type::List { of, max_items } => most_items(*max_items, rules, place).times(values(
            of,
            &within(&|rule| if let Rule::Each(rules) = rule { Some(rules) } else { None }),
            place,
        )),
        Type::Record(fields) => Most::sum(fields.0.iter().map(|(name, field)| {
            values(&field.kind, &within(&|rule| if let Rule::Fields(all) = rule { all.get(name) } else { None }), place)
        })),
        _ => Most::plain(1),
    }
}

/// In a list whose type allows `by_type`.
pub(super) fn most_items(by_type: usize, rules: &[Rule], place: &str) -> Most {
    let by_rules = rules.iter().filter_map(|rule| if let Rule::MaxItems(most) = rule { Some(*most) } else { None });
    Most::of(by_rules.fold(by_type, usize::min).try_into().ok(), format!("{place}.max_items"))
}

pub(super) fn count(length: usize) -> Most {
    length.try_into().map_or(Most::UNBOUNDED, Most::plain)
}
