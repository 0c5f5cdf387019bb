//! What one profile allows of one tool.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::language::condition::Operand;
use remit_contract::language::reference::Root;
use remit_contract::terms::allowance::{Budget, Dimension};
use remit_contract::terms::money_sent::MoneySent;
use remit_contract::terms::profile::{Grant, SharedBudget, WhenTainted};
use remit_contract::terms::tool::{Cost, Duty, OncePer, Tool};
use remit_types::names::ToolName;

use super::rules::{GrantedResults, RuleCompiler};
use super::{approval, duties, quorums, satisfiable};
use crate::compile::budget;
use crate::compile::money::coverage;
use crate::compile::money::inference::MoneyInference;
use crate::compile::resolve::{NameResolver, ReferenceSite};
use crate::compile::settings::{credentials, decision_point};
use crate::compile::tool::{self, CompiledTool};
use crate::diagnostics::Faults;
use crate::reader::typed::{Key, List, ShortOrLong, Spanned};
use crate::schema::{GrantForm, TaintWord};

pub(crate) fn compile(
    form: &Spanned<GrantForm>,
    compiled: &CompiledTool,
    results: &GrantedResults<'_>,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Grant {
    let errors_before = faults.error_count();
    let tool = &compiled.tool;
    let has_cost = tool.cost.is_some() || form.cost.is_written();
    let names = names.with_arguments(&tool.args).with_money(has_cost, tool.fixed_currency());
    let rules = RuleCompiler { names, results };
    RuleCompiler::require_rules_for_all(&form.args, &tool.args, form.args.written_at.unwrap_or(form.place), faults);
    let mut grant = Grant {
        tool: tool.clone(),
        args: rules.for_fields(&form.args, &tool.args, faults),
        conditions: form.r#where.items().iter().filter_map(|text| names.condition(text, faults)).collect(),
        cost: cost(form, tool, names, faults),
        money_sent: MoneySent::default(),
        budget: own_budget(form, has_cost, names, faults),
        draws_on: draws_on(form, tool, has_cost, names, faults),
        approvals: form
            .approval
            .items()
            .iter()
            .filter_map(|tier| approval::compile_tier(tier, tool.risk, names, faults))
            .collect(),
        after: after(form, tool, results, faults),
        until: granted_tools(&form.until, results, faults),
        follows: duties::follows(form, tool, names, faults),
        when_tainted: when_tainted(form, tool, rules, faults),
        fields: returned_fields(form, tool),
        rights: credentials::rights(form, tool, names.settings, faults),
        fallback: decision_point::fallback(form, tool, faults),
    };
    let amounts = MoneyInference::of_grant(&grant, names);
    amounts.require_declared_units(form.place, faults);
    if let Some(money) = compiled.money {
        coverage::check_form(form.place, tool, money, &amounts, names, faults);
    }
    grant.money_sent = coverage::compile(form.place, &grant, &amounts, names, faults);
    // What a faulty grant lacks would read as further faults.
    if faults.error_count() == errors_before {
        satisfiable::check_grant(form, &grant, names, faults);
    }
    quorums::check(form.approval.written_at.unwrap_or(form.place), &grant, names.settings, faults);
    grant
}

/// The checks that do not depend on the tool, and so also run when the tool has errors of its own.
pub(crate) fn check_without_tool(form: &GrantForm, names: NameResolver<'_>, faults: &mut Faults) {
    if let Some(budget) = form.budget.spanned().filter(|budget| !budget.calls.is_written()) {
        let hint = "add the most that one task needs, such as `calls: 3`";
        faults.error(budget.place, "this budget does not limit `calls`").hint(hint);
    }
    for name in form.draws_on.items() {
        names.settings.budgets.find(name, faults);
    }
    for tier in form.approval.items() {
        approval::tier_voters(tier, names, faults);
    }
}

/// The fields that the agent is given.
pub(crate) fn returned_fields(form: &GrantForm, tool: &Tool) -> BTreeSet<String> {
    if form.fields.is_written() { form.fields.values() } else { tool.returns.fields.clone() }
}

pub(crate) fn check_fields(form: &GrantForm, tool: &Tool, faults: &mut Faults) {
    for field in form.fields.items().iter().filter(|field| !tool.returns.fields.contains(&field.value)) {
        faults.unknown(field.place, "returned field", field, &tool.returns.fields);
    }
}

fn cost(form: &Spanned<GrantForm>, tool: &Tool, names: NameResolver<'_>, faults: &mut Faults) -> Option<Cost> {
    let moves_money = tool.currency.is_some() && matches!(tool.duty, Duty::Commit | Duty::Compensate);
    let sends_cost = tool.call.references().iter().any(|sent| sent.depends_on(&|root| *root == Root::Cost));
    let cost = match (&tool.cost, form.cost.spanned()) {
        (Some(_), Some(own)) => faults.error(own.place, "the tool already has a cost").hint("remove this one").none(),
        (None, Some(own)) => tool::cost(own, tool.currency.is_some(), names.at_site(ReferenceSite::Cost), faults),
        (None, None) if (moves_money || sends_cost) && !form.cost.is_written() => {
            let hint = "add `cost`, here or in the tool, with a reference to the money that one call moves";
            faults.error(form.place, format!("`{}` moves money and has no cost", tool.name)).hint(hint).none()
        }
        (cost, None) => cost.clone(),
    };
    if cost.is_some() && tool.write.as_ref().is_some_and(|write| write.once_per == OncePer::Call) {
        let hint = "a retry would pay twice. Say in the tool's `once_per` what makes two payments one";
        faults.error(form.place, format!("`{}` has a cost, and `once_per: call`", tool.name)).hint(hint);
    }
    cost
}

fn own_budget(form: &GrantForm, has_cost: bool, names: NameResolver<'_>, faults: &mut Faults) -> Budget {
    let Some(form) = form.budget.spanned() else { return Budget::default() };
    match (has_cost, form.sum_amount.written_at) {
        (true, None) => {
            let hint = "add the most that one task may move in all, such as `sum_amount: 1000`";
            faults.error(form.place, "this tool has a cost, and its budget has no `sum_amount`").hint(hint);
        }
        (false, Some(place)) => {
            faults.error(place, "this tool has no cost to add up").hint("add `cost`, or remove this");
        }
        _ => {}
    }
    let budget = budget::compile(form.dimensions(), names.fixed_currency, Some(names), faults);
    let is_foreign = |operand: &Operand| matches!((operand, names.fixed_currency), (Operand::Money(money), Some(own)) if money.currency() != own);
    let has_foreign =
        budget.0.get(&Dimension::SumAmount).is_some_and(|limits| limits.iter().any(|limit| is_foreign(&limit.value)));
    if let Some(place) = form.sum_amount.written_at.filter(|_| has_foreign) {
        faults.error(place, "this is not in the tool's currency").hint("nothing is converted");
    }
    budget
}

fn draws_on(
    form: &GrantForm,
    tool: &Tool,
    has_cost: bool,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Vec<SharedBudget> {
    let draw = |name: &Spanned<_>| {
        let budget = names.settings.budgets.find(name, faults)?.resolve_for_grant(name, names, faults)?;
        let closed =
            |currency: &_| has_cost && budget.allowance.limit(Dimension::SumAmount, Some(*currency)) == Some(0);
        if let Some(currency) = tool.fixed_currency().filter(closed) {
            let message = format!("`{}` allows no {currency}, so every call will be denied", budget.name);
            faults.warning(name.place, message).hint(format!("give its `sum_amount` a limit in {currency}"));
        }
        Some(budget)
    };
    form.draws_on.items().iter().filter_map(draw).collect()
}

fn after(form: &GrantForm, tool: &Tool, results: &GrantedResults<'_>, faults: &mut Faults) -> Vec<ToolName> {
    for own in form.after.items().iter().filter(|name| name.value == tool.name) {
        faults.error(own.place, "this tool would wait for itself").hint("name the tool that comes first");
    }
    granted_tools(&form.after, results, faults)
}

fn granted_tools(key: &Key<List<ToolName>>, results: &GrantedResults<'_>, faults: &mut Faults) -> Vec<ToolName> {
    for name in key.items().iter().filter(|name| !results.contains_key(&name.value)) {
        faults.unknown(name.place, "granted tool", name.as_str(), results.keys());
    }
    key.values()
}

fn when_tainted(form: &GrantForm, tool: &Tool, rules: RuleCompiler<'_>, faults: &mut Faults) -> WhenTainted {
    let Some(Spanned { place, value }) = form.when_tainted.spanned() else {
        return WhenTainted::Narrow(BTreeMap::new());
    };
    match value {
        ShortOrLong::Short(TaintWord::Deny) => WhenTainted::Deny,
        ShortOrLong::Short(TaintWord::Approve) => {
            WhenTainted::Approve(approval::in_place_of_rule(*place, None, rules.names, faults))
        }
        ShortOrLong::Long(long) if long.approve.is_written() => {
            if long.args.is_written() {
                faults.error(*place, "`when_tainted` takes `args` or `approve`").hint("remove one");
            }
            WhenTainted::Approve(approval::in_place_of_rule(*place, long.approve.get(), rules.names, faults))
        }
        ShortOrLong::Long(long) => WhenTainted::Narrow(rules.for_fields(&long.args, &tool.args, faults)),
    }
}
