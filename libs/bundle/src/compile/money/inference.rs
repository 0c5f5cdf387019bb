//! Infers which values are money. A record's fields have no types, so this also goes by what they are compared with.

use std::collections::BTreeMap;

use remit_contract::language::condition::{Condition, Operand};
use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::Type;
use remit_contract::terms::allowance::{Budget, Dimension};
use remit_contract::terms::lookup::MinorUnits;
use remit_contract::terms::profile::Grant;
use remit_contract::terms::tool::Cost;
use remit_types::field_path::{FieldPath, PathStep};

use crate::compile::resolve::NameResolver;
use crate::diagnostics::{Diagnostics, SourceSpan};

/// Which of the values that one grant or budget refers to are amounts of money.
pub(crate) struct MoneyInference<'a> {
    resolver: NameResolver<'a>,
    /// What is compared with money, or counted as a cost or a limit on money. No binding is at a root.
    inferred: Vec<Reference>,
}

impl<'a> MoneyInference<'a> {
    pub(crate) fn of_budget(budget: &Budget, resolver: NameResolver<'a>) -> Self {
        let limits = budget.0.get(&Dimension::SumAmount).into_iter().flatten();
        let inferred = limits.filter_map(|limit| limit.value.reference()).map(|limit| resolver.source_of(limit));
        Self { resolver, inferred: inferred.collect() }
    }

    pub(crate) fn of_grant(grant: &Grant, resolver: NameResolver<'a>) -> Self {
        let mut amounts = Self::of_budget(&grant.budget, resolver);
        if let Some(Cost::Exactly(cost)) = &grant.cost {
            amounts.mark_as_money(cost);
        }
        let comparisons = comparisons(grant);
        let both_ways = Vec::from_iter(comparisons.iter().flat_map(|(left, right)| [(left, right), (right, left)]));
        for (one, other) in &both_ways {
            let Some(other) = other.reference() else { continue };
            let inside = match one {
                Operand::Money(_) => vec![Vec::new()],
                Operand::Literal(_) => Vec::new(),
                Operand::Reference(one) => {
                    let inside = amounts.declared_inside(one).into_iter();
                    inside.map(|steps| in_one_item(one, &steps).to_vec()).collect()
                }
            };
            for steps in inside {
                amounts.mark_as_money(&extend_reference(other, &steps));
            }
        }

        // Whatever is compared with an amount is an amount too. Repeat until that adds nothing.
        loop {
            let pairs = both_ways.iter().filter_map(|(one, other)| one.reference().zip(other.reference()));
            let mut new =
                pairs.filter(|(one, other)| amounts.is_marked_as_money(one) && !amounts.is_marked_as_money(other));
            let Some((_, other)) = new.next() else { return amounts };
            amounts.mark_as_money(other);
        }
    }

    /// The path to each amount in the value of `reference`. The path is empty if that value is itself money.
    pub(crate) fn amounts_in(&self, reference: &Reference) -> Vec<FieldPath> {
        let source = self.resolver.source_of(reference);
        let inferred = self.inferred.iter().filter(|inferred| is_same_source(&inferred.root, &source.root));
        let inferred = inferred.filter_map(|inferred| steps_after(&inferred.steps, &source.steps));
        let mut by_names = BTreeMap::new();
        for path in self.declared_inside(reference).into_iter().chain(inferred).map(|steps| in_every_item(&steps)) {
            by_names.entry(path.names()).or_insert(path);
        }
        by_names.into_values().collect()
    }

    /// Whether its value is text such as `40.00 GBP`, which is how rules see minor units and earlier actions.
    pub(crate) fn is_text_with_a_currency(&self, amount: &Reference) -> bool {
        let source = self.resolver.source_of(amount);
        if self.resolver.earlier_tool(&source).is_some() {
            return self.resolver.declared_type(&source).is_some_and(|kind| kind.contains_money());
        }
        self.minor_units(&source).is_some_and(|units| is_listed(&units.fields, &source))
    }

    /// Requires that a record which counts in minor units lists each amount that is used. An unlisted field would be
    /// read as whole units, and so as a hundred times too much.
    pub(crate) fn require_declared_units(&self, span: SourceSpan, diagnostics: &mut Diagnostics) {
        for amount in &self.inferred {
            let (Root::Lookup(lookup, _), Some(units)) = (&amount.root, self.minor_units(amount)) else { continue };
            if is_listed(&units.fields, amount) || is_listed(&units.whole, amount) {
                continue;
            }
            let field = in_every_item(&amount.steps);
            let message = format!("`{amount}` is held against money, and `{lookup}` does not give its unit");
            let hint = format!(
                "in that lookup's `minor_units`, list `{field}` under `fields` if 4000 means 40.00, or under `whole` if it means 4000.00"
            );
            diagnostics.error(span, message).hint(hint);
        }
    }

    fn mark_as_money(&mut self, reference: &Reference) {
        self.inferred.push(self.resolver.source_of(reference));
    }

    fn is_marked_as_money(&self, reference: &Reference) -> bool {
        let source = self.resolver.source_of(reference);
        self.inferred.iter().any(|inferred| {
            is_same_source(&inferred.root, &source.root) && field_names(&inferred.steps) == field_names(&source.steps)
        })
    }

    /// The paths to the money in `reference` that a type, or a lookup's `minor_units`, declares.
    fn declared_inside(&self, reference: &Reference) -> Vec<Vec<ReferenceStep>> {
        if let Some(kind) = self.resolver.declared_type(reference) {
            return money_in(&kind);
        }
        let source = self.resolver.source_of(reference);
        let declared = self.minor_units(&source).into_iter().flat_map(|units| units.fields.iter().chain(&units.whole));
        declared.filter_map(|field| steps_after(&ReferenceStep::along(field), &source.steps)).collect()
    }

    fn minor_units(&self, source: &Reference) -> Option<&'a MinorUnits> {
        let Root::Lookup(name, _) = &source.root else { return None };
        self.resolver.settings.lookups.get(name)?.minor_units.as_ref()
    }
}

/// The fields along `steps`, whichever of them hold lists.
pub(crate) fn field_names(steps: &[ReferenceStep]) -> Vec<String> {
    ReferenceStep::to_path(steps).names()
}

/// What is money in one item of a list is money in the others too.
fn in_every_item(steps: &[ReferenceStep]) -> FieldPath {
    let widen = |step: &PathStep| if let PathStep::Item(_) = step { PathStep::Each } else { step.clone() };
    ReferenceStep::to_path(steps).steps().iter().map(widen).collect()
}

fn is_listed(fields: &[FieldPath], amount: &Reference) -> bool {
    fields.iter().any(|field| field.names() == field_names(&amount.steps))
}

/// Every record of one lookup has the same fields.
fn is_same_source(one: &Root, other: &Root) -> bool {
    match (one, other) {
        (Root::Lookup(one, _), Root::Lookup(other, _)) => one == other,
        _ => one == other,
    }
}

/// What is left of `steps` after `start`. `None` if they lead elsewhere.
fn steps_after(steps: &[ReferenceStep], start: &[ReferenceStep]) -> Option<Vec<ReferenceStep>> {
    let start_names = field_names(start);
    if start.contains(&ReferenceStep::Keys) || !field_names(steps).starts_with(&start_names) {
        return None;
    }
    let mut rest = steps.iter();
    for _ in &start_names {
        rest.find(|step| matches!(step, ReferenceStep::Field(_)));
    }
    Some(rest.cloned().collect())
}

fn extend_reference(reference: &Reference, steps: &[ReferenceStep]) -> Reference {
    let mut further = reference.clone();
    further.steps.extend_from_slice(in_one_item(reference, steps));
    further
}

/// A reference with `[]` leads to each item already.
fn in_one_item<'s>(reference: &Reference, steps: &'s [ReferenceStep]) -> &'s [ReferenceStep] {
    match steps {
        [ReferenceStep::Each, rest @ ..] if reference.yields_list() => rest,
        _ => steps,
    }
}

fn money_in(kind: &Type) -> Vec<Vec<ReferenceStep>> {
    let prefixed = |step: ReferenceStep, kind: &Type| {
        Vec::from_iter(money_in(kind).into_iter().map(|rest| [vec![step.clone()], rest].concat()))
    };
    match kind {
        Type::Money => vec![Vec::new()],
        Type::List { of, .. } => prefixed(ReferenceStep::Each, of),
        Type::Record(fields) => fields
            .0
            .iter()
            .flat_map(|(name, field)| prefixed(ReferenceStep::Field(name.clone()), &field.kind))
            .collect(),
        _ => Vec::new(),
    }
}

/// The two sides of everything that a grant compares.
fn comparisons(grant: &Grant) -> Vec<(Operand, Operand)> {
    let tiers = grant.approvals.iter().flat_map(|tier| &tier.when);
    let mut found = Vec::from_iter(grant.conditions.iter().chain(tiers).map(sides));
    for (name, rule) in grant.rules() {
        collect_comparisons(&Root::Argument(name.clone()).into(), rule, &mut found);
    }
    found
}

fn collect_comparisons(subject: &Reference, rule: &Rule, found: &mut Vec<(Operand, Operand)>) {
    let with = |other: Operand| (Operand::Reference(subject.clone()), other);
    match rule {
        Rule::Equals(other) | Rule::In(other) => found.push(with(Operand::Reference(other.clone()))),
        Rule::Min(bounds) | Rule::Max(bounds) => found.extend(bounds.iter().cloned().map(with)),
        Rule::Where(condition) => found.push(sides(condition)),
        Rule::Each(rules) => {
            let mut item = subject.clone();
            item.steps.push(ReferenceStep::Each);
            for rule in rules {
                collect_comparisons(&item, rule, found);
            }
        }
        Rule::Fields(fields) => {
            for (name, rules) in fields {
                let field = extend_reference(subject, &[ReferenceStep::Field(name.clone())]);
                for rule in rules {
                    collect_comparisons(&field, rule, found);
                }
            }
        }
        Rule::AnyOf { branches, .. } => {
            for rule in branches.iter().flatten() {
                collect_comparisons(subject, rule, found);
            }
        }
        _ => {}
    }
}

fn sides(condition: &Condition) -> (Operand, Operand) {
    (condition.left.clone(), condition.right.clone())
}
