//! Makes the records that a call will be checked against say what it needs them to.

use remit_contract::{
    Condition, Cost, CurrencySource, Grant, Json, OncePer, Operand, Operator, Reference, Root, Rule, Step,
};

use super::arguments::{Aim, rules_of};
use super::comparison::{Comparison, best_value};
use crate::sandbox::Forgery;

/// The call's arguments must be named in `forgery` already.
pub(super) fn oblige(grant: &Grant, aim: &Aim, forgery: &mut Forgery<'_>) {
    let tool = &grant.tool;
    let mut needed = price(grant, aim, forgery);
    let of_arguments =
        grant.args.keys().flat_map(|name| conditions(&Root::Argument(name.clone()).into(), &rules_of(grant, name)));
    let rules = Vec::from_iter(of_arguments.chain(grant.conditions.iter().cloned()));
    needed.extend(rules.iter().cloned());
    // A tier that cannot be evaluated denies, so each of its conditions needs a record. They are to fail if they can.
    let avoided = Vec::from_iter(grant.approvals_in(forgery.currency).flat_map(|tier| tier.when.iter().cloned()));
    // The rules go first and last, since a field that is changed may be the way to another record.
    for field in rules.iter().chain(&avoided).chain(&rules).filter_map(field_of) {
        let needed = comparisons(field, &needed, forgery);
        let is_owned = |it: &Comparison| matches!(it.operator, None | Some(Operator::Equal | Operator::In));
        let value = if aim.has_foreign_records && needed.iter().any(is_owned) {
            Some(Json::from("somebody else's"))
        } else {
            best_value(&needed, &comparisons(field, &avoided, forgery))
        };
        if let Some(value) = value {
            forgery.place(field, value);
        }
    }

    let write = tool.write.iter();
    let identity = write
        .clone()
        .flat_map(|it| if let OncePer::Values { references, .. } = &it.once_per { &references[..] } else { &[] });
    let sent = write
        .clone()
        .flat_map(|write| &write.reconcile)
        .map(|it| &it.query)
        .chain([&tool.call])
        .flat_map(|it| it.references());
    let objects = write.flat_map(|write| &write.objects).map(|object| &object.id);
    let shown = grant.approvals.iter().flat_map(|tier| &tier.show).chain(grant.draws_on.iter().flat_map(|it| &it.per));
    identity
        .chain(sent)
        .chain(objects)
        .chain(shown)
        .chain(&tool.sends_to_records)
        .for_each(|reference| drop(forgery.fill(reference)));
}

/// Gives the call its currency and its cost. Returns what must then stay true of the records.
fn price(grant: &Grant, aim: &Aim, forgery: &mut Forgery<'_>) -> Vec<Condition> {
    let mut fixed = Vec::new();
    if let Some(CurrencySource::Reference(source)) = &grant.tool.currency {
        let currency = Json::String(forgery.currency.map_or("USD".to_owned(), |currency| currency.to_string()));
        forgery.place(source, currency.clone());
        fixed.push((source, currency));
    }
    match &grant.cost {
        Some(Cost::Exactly(source)) => {
            let amount = Json::String(aim.cost.map_or("1".to_owned(), |cost| cost.amount().to_string()));
            forgery.place(source, amount.clone());
            fixed.push((source, amount.clone()));
            let cost = if let Root::Lookup(..) = source.root { Some(amount) } else { forgery.value(source) };
            forgery.name(Root::Cost, cost.unwrap_or(Json::Null));
        }
        Some(Cost::AtMost(most)) => forgery.name(Root::Cost, Json::String(most.to_string())),
        None => {}
    }
    let as_condition = |(source, value): (&Reference, Json)| Condition {
        left: Operand::Reference(source.clone()),
        operator: Operator::Equal,
        right: Operand::Literal(value),
    };
    fixed.into_iter().map(as_condition).collect()
}

/// Each rule of `own`, as far as it is a condition.
fn conditions(own: &Reference, rules: &[Rule]) -> Vec<Condition> {
    let with = |operator, right: Operand| Condition { left: Operand::Reference(own.clone()), operator, right };
    let of_rule = |rule: &Rule| match rule {
        Rule::Where(condition) => vec![condition.clone()],
        Rule::Equals(it) | Rule::WithinDaysOf { date: it, .. } => {
            vec![with(Operator::Equal, Operand::Reference(it.clone()))]
        }
        Rule::Day { other, .. } => vec![with(Operator::Equal, other.clone())],
        Rule::In(list) => vec![with(Operator::In, Operand::Reference(list.clone()))],
        Rule::Min(bounds) => bounds.iter().map(|bound| with(Operator::AtLeast, bound.clone())).collect(),
        Rule::Max(bounds) => bounds.iter().map(|bound| with(Operator::AtMost, bound.clone())).collect(),
        Rule::Each(rules) => {
            let (of_fields, of_items): (Vec<_>, Vec<_>) =
                rules.iter().cloned().partition(|rule| matches!(rule, Rule::Fields(_)));
            [conditions(own, &of_items), conditions(&further(own, Step::Each), &of_fields)].concat()
        }
        Rule::Fields(fields) => fields
            .iter()
            .flat_map(|(name, rules)| conditions(&further(own, Step::Field(name.clone())), rules))
            .collect(),
        Rule::AnyOf { branches, .. } => branches.first().map(|rules| conditions(own, rules)).unwrap_or_default(),
        _ => Vec::new(),
    };
    rules.iter().flat_map(of_rule).collect()
}

fn further(reference: &Reference, step: Step) -> Reference {
    Reference { root: reference.root.clone(), steps: [&reference.steps[..], &[step]].concat() }
}

/// The field of a record that is made to suit `condition`. Of two, it is the one on the right.
fn field_of(condition: &Condition) -> Option<&Reference> {
    [&condition.right, &condition.left].into_iter().find_map(|side| match side {
        Operand::Reference(field @ Reference { root: Root::Lookup(..), .. }) => Some(field),
        _ => None,
    })
}

fn comparisons(field: &Reference, conditions: &[Condition], forgery: &mut Forgery<'_>) -> Vec<Comparison> {
    let own = conditions.iter().filter(|condition| field_of(condition) == Some(field));
    own.filter_map(|condition| comparison(field, condition, forgery)).collect()
}

/// What `condition` says of `own`, if that is one of its sides.
pub(super) fn comparison(own: &Reference, condition: &Condition, forgery: &mut Forgery<'_>) -> Option<Comparison> {
    let (operator, other) = match (&condition.left, &condition.right) {
        (other, Operand::Reference(right)) if right == own => (condition.operator.reversed(), other),
        (Operand::Reference(left), other) if left == own => (Some(condition.operator), other),
        _ => return None,
    };
    let other = match other {
        Operand::Reference(reference) => {
            let needs_an_order = !matches!(condition.operator, Operator::Equal | Operator::NotEqual | Operator::In);
            if needs_an_order && forgery.value(reference).is_none() {
                forgery.place(reference, Json::from("2"));
            }
            forgery.fill(reference)?
        }
        Operand::Literal(json) => json.clone(),
        Operand::Money(money) => Json::String(money.to_string()),
    };
    Some(Comparison { operator, other })
}
