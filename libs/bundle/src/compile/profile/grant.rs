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
use super::{approval, duties, fallback, quorums, rights, satisfiable};
use crate::compile::budget;
use crate::compile::field_paths::returned_name;
use crate::compile::money::coverage;
use crate::compile::money::inference::MoneyInference;
use crate::compile::resolve::{NameResolver, ReferenceSite};
use crate::compile::tool::{self, CompiledTool};
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{List, Property, ShortOrLong, Spanned};
use crate::schema::{GrantForm, TaintWord};

pub(crate) fn compile(
    form: &Spanned<GrantForm>,
    compiled: &CompiledTool,
    results: &GrantedResults<'_>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Grant {
    let errors_before = diagnostics.error_count();
    let tool = &compiled.tool;
    let has_cost = tool.cost.is_some() || form.cost.is_written();
    let resolver = resolver.with_arguments(&tool.args).with_money(has_cost, tool.fixed_currency());
    let rules = RuleCompiler { resolver, results };
    RuleCompiler::require_rules_for_all(&form.args, &tool.args, form.args.key_span.unwrap_or(form.span), diagnostics);

    let mut grant = Grant {
        tool: tool.clone(),
        args: rules.for_fields(&form.args, &tool.args, diagnostics),
        conditions: form.r#where.items().iter().filter_map(|text| resolver.condition(text, diagnostics)).collect(),
        cost: cost(form, tool, resolver, diagnostics),
        money_sent: MoneySent::default(),
        budget: own_budget(form, has_cost, resolver, diagnostics),
        draws_on: draws_on(form, tool, has_cost, resolver, diagnostics),
        approvals: form
            .approval
            .items()
            .iter()
            .filter_map(|tier| approval::compile_tier(tier, tool.risk, resolver, diagnostics))
            .collect(),
        after: after(form, tool, results, diagnostics),
        until: granted_tools(&form.until, results, diagnostics),
        follows: duties::follows(form, tool, resolver, diagnostics),
        when_tainted: when_tainted(form, tool, rules, diagnostics),
        fields: returned_fields(form, tool),
        rights: rights::compile(form, tool, resolver.settings, diagnostics),
        fallback: fallback::compile(form, tool, &returned_fields(form, tool), diagnostics),
    };

    let amounts = MoneyInference::of_grant(&grant, resolver);
    amounts.require_declared_units(form.span, diagnostics);
    if let Some(money) = compiled.money {
        coverage::check_form(form.span, tool, money, &amounts, resolver, diagnostics);
    }
    grant.money_sent = coverage::compile(form.span, &grant, &amounts, resolver, diagnostics);

    // What was left out of a grant with errors would show as further errors.
    if diagnostics.error_count() == errors_before {
        satisfiable::check_grant(form, &grant, resolver, diagnostics);
    }
    quorums::check(form.approval.key_span.unwrap_or(form.span), &grant, resolver.settings, diagnostics);
    grant
}

/// The checks that do not depend on the tool, and so also run when the tool has errors of its own.
pub(crate) fn check_without_tool(form: &GrantForm, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) {
    if let Some(budget) = form.budget.spanned().filter(|budget| !budget.calls.is_written()) {
        let hint = "add the most that one task needs, such as `calls: 3`";
        diagnostics.error(budget.span, "this budget does not limit `calls`").hint(hint);
    }
    for name in form.draws_on.items() {
        resolver.settings.budgets.find(name, diagnostics);
    }
    for tier in form.approval.items() {
        approval::tier_voters(tier, resolver, diagnostics);
    }
}

/// The fields that the agent is given.
pub(crate) fn returned_fields(form: &GrantForm, tool: &Tool) -> BTreeSet<String> {
    let all = &tool.returns.fields;
    if form.fields.is_written() {
        form.fields.items().iter().map(|text| returned_name(text, all)).collect()
    } else {
        all.clone()
    }
}

pub(crate) fn check_fields(form: &GrantForm, tool: &Tool, diagnostics: &mut Diagnostics) {
    let all = &tool.returns.fields;
    for field in form.fields.items().iter().filter(|field| !all.contains(&returned_name(field, all))) {
        diagnostics.unknown(field.span, "returned field", field, all);
    }
}

fn cost(
    form: &Spanned<GrantForm>,
    tool: &Tool,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Cost> {
    let moves_money = tool.currency.is_some() && matches!(tool.duty, Duty::Commit | Duty::Compensate);
    let sends_cost = tool.call.references().iter().any(|sent| sent.depends_on(&|root| *root == Root::Cost));
    let cost = match (&tool.cost, form.cost.spanned()) {
        (Some(_), Some(own)) => {
            diagnostics.error(own.span, "the tool already has a cost").hint("remove this one").none()
        }
        (None, Some(own)) => {
            tool::cost(own, tool.currency.is_some(), resolver.at_site(ReferenceSite::Cost), diagnostics)
        }
        (None, None) if (moves_money || sends_cost) && !form.cost.is_written() => {
            let hint = "add `cost`, here or in the tool, with a reference to the money that one call moves";
            diagnostics.error(form.span, format!("`{}` moves money and has no cost", tool.name)).hint(hint).none()
        }
        (cost, None) => cost.clone(),
    };
    if cost.is_some() && tool.write.as_ref().is_some_and(|write| write.once_per == OncePer::Call) {
        let hint = "a retry would pay twice. Say in the tool's `once_per` what makes two payments one";
        diagnostics.error(form.span, format!("`{}` has a cost, and `once_per: call`", tool.name)).hint(hint);
    }
    cost
}

fn own_budget(form: &GrantForm, has_cost: bool, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Budget {
    let Some(form) = form.budget.spanned() else { return Budget::default() };
    match (has_cost, form.sum_amount.key_span) {
        (true, None) => {
            let hint = "add the most that one task may move in all, such as `sum_amount: 1000`";
            diagnostics.error(form.span, "this tool has a cost, and its budget has no `sum_amount`").hint(hint);
        }
        (false, Some(span)) => {
            diagnostics.error(span, "this tool has no cost to add up").hint("add `cost`, or remove this");
        }
        _ => {}
    }
    let budget = budget::compile(form.dimensions(), resolver.fixed_currency, Some(resolver), diagnostics);
    let money_limits = budget.0.get(&Dimension::SumAmount).map_or(&[][..], Vec::as_slice);
    if let Some(span) = form.sum_amount.key_span
        && let Some(currency) = resolver.fixed_currency
        && money_limits.iter().any(|limit| matches!(limit.value, Operand::Money(money) if money.currency() != currency))
    {
        diagnostics.error(span, "this is not in the tool's currency").hint("nothing is converted");
    }
    budget
}

fn draws_on(
    form: &GrantForm,
    tool: &Tool,
    has_cost: bool,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Vec<SharedBudget> {
    let draw = |name: &Spanned<_>| {
        let shared = resolver.settings.budgets.find(name, diagnostics)?;
        let budget = budget::resolve_shared(shared, name, resolver, diagnostics)?;
        let closed =
            |currency: &_| has_cost && budget.allowance.limit(Dimension::SumAmount, Some(*currency)) == Some(0);
        if let Some(currency) = tool.fixed_currency().filter(closed) {
            let message = format!("`{}` allows no {currency}, so every call will be denied", budget.name);
            diagnostics.warning(name.span, message).hint(format!("give its `sum_amount` a limit in {currency}"));
        }
        Some(budget)
    };
    form.draws_on.items().iter().filter_map(draw).collect()
}

fn after(form: &GrantForm, tool: &Tool, results: &GrantedResults<'_>, diagnostics: &mut Diagnostics) -> Vec<ToolName> {
    for own in form.after.items().iter().filter(|name| name.value == tool.name) {
        diagnostics.error(own.span, "this tool would wait for itself").hint("name the tool that comes first");
    }
    granted_tools(&form.after, results, diagnostics)
}

fn granted_tools(
    key: &Property<List<ToolName>>,
    results: &GrantedResults<'_>,
    diagnostics: &mut Diagnostics,
) -> Vec<ToolName> {
    for name in key.items().iter().filter(|name| !results.contains_key(&name.value)) {
        diagnostics.unknown(name.span, "granted tool", name.as_str(), results.keys());
    }
    key.values()
}

fn when_tainted(form: &GrantForm, tool: &Tool, rules: RuleCompiler<'_>, diagnostics: &mut Diagnostics) -> WhenTainted {
    let Some(Spanned { span, value }) = form.when_tainted.spanned() else {
        return WhenTainted::Narrow(BTreeMap::new());
    };
    match value {
        ShortOrLong::Short(TaintWord::Deny) => WhenTainted::Deny,
        ShortOrLong::Short(TaintWord::Approve) => {
            WhenTainted::Approve(approval::in_place_of_rule(*span, None, rules.resolver, diagnostics))
        }
        ShortOrLong::Long(long) if long.approve.is_written() => {
            if long.args.is_written() {
                diagnostics.error(*span, "`when_tainted` takes `args` or `approve`").hint("remove one");
            }
            WhenTainted::Approve(approval::in_place_of_rule(*span, long.approve.get(), rules.resolver, diagnostics))
        }
        ShortOrLong::Long(long) => WhenTainted::Narrow(rules.for_fields(&long.args, &tool.args, diagnostics)),
    }
}
