//! Makes the records that a call will be checked against say what it needs them to.

use remit_contract::language::condition::{ComparisonOperator, Condition, Operand};
use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::rule::Rule;
use remit_contract::terms::profile::Grant;
use remit_contract::terms::tool::{Cost, CurrencySource, OncePer};
use remit_types::json::Json;

use super::call_plan::{CallPlan, rules_of};
use super::comparison::{Comparison, best_value};
use crate::harness::fake_records::FakeRecords;

/// Makes up records under which the call passes its rules. Its arguments must be defined in the fake records already.
pub(super) fn make_records_fit(grant: &Grant, plan: &CallPlan, fakes: &mut FakeRecords<'_>) {
    let tool = &grant.tool;
    let mut needed = fix_cost(grant, plan, fakes);
    let of_arguments =
        grant.args.keys().flat_map(|name| conditions(&Root::Argument(name.clone()).into(), &rules_of(grant, name)));
    let rules = Vec::from_iter(of_arguments.chain(grant.conditions.iter().cloned()));
    needed.extend(rules.iter().cloned());
    // A tier that cannot be evaluated denies, so each of its conditions needs a record. They are to fail if they can.
    let avoided = Vec::from_iter(grant.approvals_in(fakes.currency).flat_map(|tier| tier.when.iter().cloned()));
    // The rules go first and last, since a field that is changed may be the way to another record.
    for field in rules.iter().chain(&avoided).chain(&rules).filter_map(field_of) {
        let needed = comparisons(field, &needed, fakes);
        let is_owned = |comparison: &Comparison| {
            matches!(comparison.operator, None | Some(ComparisonOperator::Equal | ComparisonOperator::In))
        };
        let value = if plan.has_foreign_records && needed.iter().any(is_owned) {
            Some(Json::from("somebody else's"))
        } else {
            best_value(&needed, &comparisons(field, &avoided, fakes))
        };
        if let Some(value) = value {
            fakes.set(field, value);
        }
    }

    // Whatever else the call refers to needs some value, and any will do.
    let write = tool.write.iter();
    let once_per = write
        .clone()
        .flat_map(|write| if let OncePer::Values { references, .. } = &write.once_per { &references[..] } else { &[] });
    let sent = write
        .clone()
        .flat_map(|write| &write.reconcile)
        .map(|reconcile| &reconcile.query)
        .chain([&tool.call])
        .flat_map(|call| call.references());
    let objects = write.flat_map(|write| &write.objects).map(|object| &object.id);
    let shown =
        grant.approvals.iter().flat_map(|tier| &tier.show).chain(grant.draws_on.iter().flat_map(|budget| &budget.per));
    for reference in once_per.chain(sent).chain(objects).chain(shown).chain(&tool.sends_to_records) {
        fakes.get_or_make_up(reference);
    }
}

/// Gives the call its currency and its cost. Returns what must then stay true of the records.
fn fix_cost(grant: &Grant, plan: &CallPlan, fakes: &mut FakeRecords<'_>) -> Vec<Condition> {
    let mut fixed = Vec::new();
    if let Some(CurrencySource::Reference(source)) = &grant.tool.currency {
        let currency = Json::String(fakes.currency.map_or("USD".to_owned(), |currency| currency.to_string()));
        fakes.set(source, currency.clone());
        fixed.push((source, currency));
    }
    match &grant.cost {
        Some(Cost::Exactly(source)) => {
            let amount = Json::String(plan.cost.map_or("1".to_owned(), |cost| cost.amount().to_string()));
            fakes.set(source, amount.clone());
            fixed.push((source, amount.clone()));
            let cost = if let Root::Lookup(..) = source.root { Some(amount) } else { fakes.value(source) };
            fakes.define(Root::Cost, cost.unwrap_or(Json::Null));
        }
        Some(Cost::AtMost(most)) => fakes.define(Root::Cost, Json::String(most.to_string())),
        None => {}
    }
    let as_condition = |(source, value): (&Reference, Json)| Condition {
        left: Operand::Reference(source.clone()),
        operator: ComparisonOperator::Equal,
        right: Operand::Literal(value),
    };
    fixed.into_iter().map(as_condition).collect()
}

/// Each rule of `own`, as far as it is a condition.
fn conditions(own: &Reference, rules: &[Rule]) -> Vec<Condition> {
    let with = |operator, right: Operand| Condition { left: Operand::Reference(own.clone()), operator, right };
    let of_rule = |rule: &Rule| match rule {
        Rule::Where(condition) => vec![condition.clone()],
        Rule::Equals(reference) | Rule::WithinDaysOf { date: reference, .. } => {
            vec![with(ComparisonOperator::Equal, Operand::Reference(reference.clone()))]
        }
        Rule::Day { other, .. } => vec![with(ComparisonOperator::Equal, other.clone())],
        Rule::In(list) => vec![with(ComparisonOperator::In, Operand::Reference(list.clone()))],
        Rule::Min(bounds) => bounds.iter().map(|bound| with(ComparisonOperator::AtLeast, bound.clone())).collect(),
        Rule::Max(bounds) => bounds.iter().map(|bound| with(ComparisonOperator::AtMost, bound.clone())).collect(),
        Rule::Each(rules) => {
            let (of_fields, of_items): (Vec<_>, Vec<_>) =
                rules.iter().cloned().partition(|rule| matches!(rule, Rule::Fields(_)));
            [conditions(own, &of_items), conditions(&with_step(own, ReferenceStep::Each), &of_fields)].concat()
        }
        Rule::Fields(fields) => fields
            .iter()
            .flat_map(|(name, rules)| conditions(&with_step(own, ReferenceStep::Field(name.clone())), rules))
            .collect(),
        Rule::AnyOf { branches, .. } => branches.first().map(|rules| conditions(own, rules)).unwrap_or_default(),
        _ => Vec::new(),
    };
    rules.iter().flat_map(of_rule).collect()
}

fn with_step(reference: &Reference, step: ReferenceStep) -> Reference {
    Reference { root: reference.root.clone(), steps: [&reference.steps[..], &[step]].concat() }
}

/// The field of a record that is made to suit `condition`. Of two, it is the one on the right.
fn field_of(condition: &Condition) -> Option<&Reference> {
    [&condition.right, &condition.left].into_iter().find_map(|side| match side {
        Operand::Reference(field @ Reference { root: Root::Lookup(..), .. }) => Some(field),
        _ => None,
    })
}

fn comparisons(field: &Reference, conditions: &[Condition], fakes: &mut FakeRecords<'_>) -> Vec<Comparison> {
    let own = conditions.iter().filter(|condition| field_of(condition) == Some(field));
    own.filter_map(|condition| comparison(field, condition, fakes)).collect()
}

/// What `condition` says of `own`, if that is one of its sides.
pub(super) fn comparison(own: &Reference, condition: &Condition, fakes: &mut FakeRecords<'_>) -> Option<Comparison> {
    let (operator, other) = match (&condition.left, &condition.right) {
        (other, Operand::Reference(right)) if right == own => (condition.operator.reversed(), other),
        (Operand::Reference(left), other) if left == own => (Some(condition.operator), other),
        _ => return None,
    };
    let other = match other {
        Operand::Reference(reference) => {
            let needs_an_order = !matches!(
                condition.operator,
                ComparisonOperator::Equal | ComparisonOperator::NotEqual | ComparisonOperator::In
            );
            if needs_an_order && fakes.value(reference).is_none() {
                fakes.set(reference, Json::from("2"));
            }
            fakes.get_or_make_up(reference)?
        }
        Operand::Literal(json) => json.clone(),
        Operand::Money(money) => Json::String(money.to_string()),
    };
    Some(Comparison { operator, other })
}
