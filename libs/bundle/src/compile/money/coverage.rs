//! Requires that a cost covers all the money that its call sends. Budgets and tiers see only the cost.

use remit_contract::language::condition::{ComparisonOperator, Condition, Operand};
use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::request::MoneyForm;
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::Type;
use remit_contract::terms::money_sent::{MoneySent, SentAmount};
use remit_contract::terms::profile::Grant;
use remit_contract::terms::tool::{Cost, Duty, Tool};

use super::inference::{MoneyInference, field_names};
use crate::compile::resolve::NameResolver;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::schema::ToolForm;

/// A tool's `not_moved`. `tool` has everything else.
pub(crate) fn not_moved(
    form: &ToolForm,
    tool: &Tool,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Vec<Reference> {
    if let Some(span) = form.not_moved.key_span
        && tool.duty == Duty::Read
    {
        diagnostics.error(span, "a read moves no money").hint("remove this, or change `duty`");
        return Vec::new();
    }
    let lists = lists_of_parties(tool, resolver);
    let mut entries = Vec::new();
    for text in form.not_moved.items() {
        let Some(entry) = resolver.reference(text, diagnostics) else { continue };
        let sends_cost_by_name = tool.call.references().iter().any(|sent| sent.root == Root::Cost);
        let entry = match &tool.cost {
            Some(Cost::Exactly(cost)) if entry.root == Root::Cost && !sends_cost_by_name => cost.clone(),
            _ => entry,
        };
        let is_number = |kind: &Type| matches!(kind, Type::Money | Type::Decimal | Type::Integer | Type::Id);
        let may_be_money = resolver.type_of(&entry).is_none_or(|kind| kind.contains_type(&is_number));
        let is_sent = tool.call.references().into_iter().any(|sent| contains(sent, &entry) || contains(&entry, sent));
        let is_a_list = lists.iter().any(|list| contains(&entry, list));
        if !(is_a_list || may_be_money && is_sent) {
            diagnostics.error(text.span, format!("`{entry}` is not money that this call sends")).hint("remove it");
        }
        entries.push(entry);
    }
    entries
}

/// Checks that the cost covers the money sent. For a cost of `at_most`, that can be checked only when a call is made,
/// so this returns the amounts to check then.
pub(crate) fn compile(
    span: SourceSpan,
    grant: &Grant,
    amounts: &MoneyInference<'_>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> MoneySent {
    if !moves_money(grant) {
        return MoneySent::default();
    }
    let moved = amounts_moved(grant, amounts, resolver);
    match &grant.cost {
        Some(Cost::AtMost(_)) => {
            check_ceiling(span, &moved, diagnostics);
            return moved;
        }
        Some(Cost::Exactly(cost)) => check_covered(span, grant, cost, &moved, resolver, diagnostics),
        // A tool with a currency has been told that it needs a cost.
        None if grant.tool.currency.is_some() => {}
        None => {
            for amount in moved.amounts.iter().map(SentAmount::reference) {
                let message = format!("`{}` sends the money `{amount}`, and has no cost", grant.tool.name);
                diagnostics
                    .error(span, message)
                    .hint(format!("give it a `currency` and a `cost`. {}", not_moved_hint(&amount)));
            }
        }
    }
    MoneySent::default()
}

/// `money` applies to `money` arguments and the cost. Any other amount is sent as it stands.
pub(crate) fn check_form(
    span: SourceSpan,
    tool: &Tool,
    form: MoneyForm,
    amounts: &MoneyInference<'_>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    for amount in amounts_sent(tool, amounts).iter().map(SentAmount::reference) {
        let is_converted =
            amount.depends_on_proposal() && resolver.type_of(&amount).is_some_and(|kind| kind.contains_money());
        if !is_converted && (form == MoneyForm::MinorUnits || amounts.is_text_with_a_currency(&amount)) {
            let message = format!("`{}` would send `{amount}` as it stands, and not as its `money` says", tool.name);
            let hint = "if it is the cost, send `$cost`. Otherwise take it as a `money` argument, bound with `equals`";
            diagnostics.error(span, message).hint(hint);
        }
    }
}

/// Whether a cost must cover what the call sends. A prepare with no cost is exempt, because the commit that follows it
/// often sends only the draft's id, and is charged the draft's cost.
fn moves_money(grant: &Grant) -> bool {
    match grant.tool.duty {
        Duty::Commit | Duty::Compensate => true,
        Duty::Prepare => grant.cost.is_some(),
        Duty::Read => false,
    }
}

fn amounts_sent(tool: &Tool, amounts: &MoneyInference<'_>) -> Vec<SentAmount> {
    let mut sent = Vec::new();
    for value in tool.call.references() {
        sent.extend(amounts.amounts_in(value).into_iter().map(|inside| SentAmount { value: value.clone(), inside }));
    }
    sent
}

/// The amounts that are sent and not exempt, and the lists for each item of which they may be moved.
fn amounts_moved(grant: &Grant, amounts: &MoneyInference<'_>, resolver: NameResolver<'_>) -> MoneySent {
    let tool = &grant.tool;
    let is_exempt = |reference: &Reference| tool.not_moved.iter().any(|entry| contains(entry, reference));
    let is_cost = |amount: &&SentAmount| is_the_cost(&amount.reference(), grant, resolver);
    let is_withheld =
        |amount: &SentAmount| matches!(&amount.value.root, Root::Argument(name) if !grant.args.contains_key(name));
    let mut sent = amounts_sent(tool, amounts);
    sent.retain(|amount| !is_withheld(amount));
    let mut moved = Vec::from_iter(sent.iter().filter(|amount| !is_exempt(&amount.reference())).cloned());
    // Of a cost that is sent in several places, `not_moved` says that only one of them moves it.
    let copies = Vec::from_iter(sent.iter().filter(is_cost));
    if copies.len() > 1 && copies.iter().any(|copy| is_exempt(&copy.reference())) {
        moved.retain(|amount| !is_cost(&amount));
        moved.extend(copies.first().copied().cloned());
    }
    let has_own_amounts = |list: &Reference| {
        moved.iter().map(SentAmount::reference).any(|amount| amount.root == list.root && amount.yields_list())
    };
    let mut for_each = lists_of_parties(tool, resolver);
    for_each
        .retain(|list| !moved.is_empty() && !is_exempt(list) && !has_own_amounts(list) && !has_one_item(list, grant));
    MoneySent { amounts: moved, for_each }
}

/// The lists among a tool's recipients and objects, one for each root.
fn lists_of_parties(tool: &Tool, resolver: NameResolver<'_>) -> Vec<Reference> {
    let arguments = tool.sends_to.iter().map(|name| Reference::from(Root::Argument(name.clone())));
    let objects = tool.objects().iter().map(|object| object.id.clone());
    let is_long = |kind: &Type| matches!(kind, Type::List { max_items: 2.., .. });
    let mut lists: Vec<Reference> = Vec::new();
    for party in arguments.chain(tool.sends_to_records.iter().cloned()).chain(objects) {
        let is_many =
            resolver.declared_type(&party).map_or(resolver.is_list(&party), |kind| kind.contains_type(&is_long));
        if is_many && lists.iter().all(|list| list.root != party.root) {
            lists.push(party);
        }
    }
    lists
}

fn has_one_item(list: &Reference, grant: &Grant) -> bool {
    let Root::Argument(name) = &list.root else { return false };
    let Some(rules) = grant.args.get(name) else { return true };
    let is_flat = |kind: &Type| matches!(kind, Type::List { of, .. } if !of.is_compound());
    grant.tool.args.0.get(name).is_some_and(|field| is_flat(&field.kind))
        && rules.iter().any(|rule| matches!(rule, Rule::MaxItems(..=1)))
}

fn check_ceiling(span: SourceSpan, moved: &MoneySent, diagnostics: &mut Diagnostics) {
    let sends_the_ceiling = moved.amounts.iter().any(|amount| amount.value.root == Root::Cost);
    if sends_the_ceiling && (moved.amounts.len() > 1 || !moved.for_each.is_empty()) {
        let hint = "`$cost` is all of it. If that only tells the system a limit, add `not_moved: [cost]` to the tool";
        diagnostics.error(span, format!("`{moved}` cannot fit `at_most`")).hint(hint);
    }
}

fn check_covered(
    span: SourceSpan,
    grant: &Grant,
    cost: &Reference,
    moved: &MoneySent,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    const CEILING: &str = "write `cost: {at_most: AMOUNT}`, which the amounts must fit together";
    let name = &grant.tool.name;
    let mut covered = Vec::new();
    for amount in moved.amounts.iter().map(SentAmount::reference) {
        if is_the_cost(&amount, grant, resolver) || is_kept_within_the_cost(&amount, grant, resolver) {
            covered.push(amount);
        } else {
            let message = format!("`{name}` sends the money `{amount}`, which its cost, `{cost}`, does not cover");
            diagnostics
                .error(span, message)
                .hint(format!("send `$cost` in its place, or {CEILING}. {}", not_moved_hint(&amount)));
        }
    }
    if let [_, .., last] = covered.as_slice() {
        let message = format!("`{name}` sends its cost in {} places, and is charged it once", covered.len());
        let hint =
            format!("{CEILING}. If the system moves only one of them, add `not_moved: [\"{last}\"]` to the tool");
        diagnostics.error(span, message).hint(hint);
    }
    if covered.is_empty() {
        return;
    }
    for list in &moved.for_each {
        let message = format!("`{name}` could move its cost once for each of `{list}`, and is charged it once");
        let hint = format!(
            "take one a call, or {CEILING}. If it is moved once in all, add `not_moved: [\"{list}\"]` to the tool"
        );
        diagnostics.error(span, message).hint(hint);
    }
}

fn not_moved_hint(amount: &Reference) -> String {
    format!("If the system does not move it, add `not_moved: [\"{amount}\"]` to the tool")
}

fn is_the_cost(amount: &Reference, grant: &Grant, resolver: NameResolver<'_>) -> bool {
    let Some(Cost::Exactly(cost)) = &grant.cost else { return false };
    // Two names for one binding have one value. A lookup is read anew, so it may differ from what was bound from it.
    let are_both_bound = matches!((&amount.root, &cost.root), (Root::Task(_), Root::Task(_)));
    amount == cost
        || amount.root == Root::Cost
        || are_both_bound && resolver.source_of(amount) == resolver.source_of(cost)
}

/// Whether a rule that no approval can stand in for keeps one amount at or below the cost.
fn is_kept_within_the_cost(amount: &Reference, grant: &Grant, resolver: NameResolver<'_>) -> bool {
    let is_amount = |operand: &Operand| operand.reference() == Some(amount);
    let is_cost = |operand: &Operand| operand.reference().is_some_and(|other| is_the_cost(other, grant, resolver));
    let keeps_within = |Condition { left, operator, right }: &Condition| match operator {
        ComparisonOperator::Equal => is_amount(left) && is_cost(right) || is_cost(left) && is_amount(right),
        ComparisonOperator::Less | ComparisonOperator::AtMost => is_amount(left) && is_cost(right),
        ComparisonOperator::Greater | ComparisonOperator::AtLeast => is_cost(left) && is_amount(right),
        ComparisonOperator::NotEqual | ComparisonOperator::In => false,
    };
    let mut conditions = grant.conditions.clone();
    for (name, rules) in &grant.args {
        let argument = Reference::from(Root::Argument(name.clone()));
        // An argument's rules apply only if it is given.
        if argument.root == amount.root || grant.tool.args.0.get(name).is_some_and(|field| !field.optional) {
            conditions.extend(rules.iter().flat_map(|rule| as_conditions(&argument, rule)));
        }
    }
    !amount.yields_list() && conditions.iter().any(keeps_within)
}

fn as_conditions(argument: &Reference, rule: &Rule) -> Vec<Condition> {
    let with = |operator, right| Condition { left: Operand::Reference(argument.clone()), operator, right };
    match rule {
        Rule::Equals(other) => vec![with(ComparisonOperator::Equal, Operand::Reference(other.clone()))],
        Rule::Max(bounds) => bounds.iter().map(|bound| with(ComparisonOperator::AtMost, bound.clone())).collect(),
        Rule::Min(bounds) => bounds.iter().map(|bound| with(ComparisonOperator::AtLeast, bound.clone())).collect(),
        Rule::Where(condition) => vec![condition.clone()],
        _ => Vec::new(),
    }
}

/// Whether `inner` is `outer`, or a part of it.
fn contains(outer: &Reference, inner: &Reference) -> bool {
    // One item of a list does not hold its neighbours, which have the same names.
    if outer.steps.iter().any(|step| matches!(step, ReferenceStep::Item(_))) {
        return outer.root == inner.root && inner.steps.starts_with(&outer.steps);
    }
    outer.root == inner.root && field_names(&inner.steps).starts_with(&field_names(&outer.steps))
}
