//! Parts of a profile that are valid alone, and that together would limit nothing or allow nothing.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::language::condition::{Condition, Operand};
use remit_contract::language::reference::Root;
use remit_contract::language::rule::Rule;
use remit_contract::terms::allowance::{Budget, Dimension};
use remit_contract::terms::profile::{Grant, WhenTainted};
use remit_contract::terms::tool::Duty;
use remit_types::names::ToolName;

use super::task_values::check_task_values;
use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::resolve::NameResolver;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::{BudgetForm, GrantForm, ProfileFile};

pub(crate) fn check_grant(
    form: &Spanned<GrantForm>,
    grant: &Grant,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    if let Some(budget) = form.budget.get() {
        check_budget(budget, &grant.budget, &[grant], diagnostics);
    }
    check_shared_budgets(form, grant, diagnostics);
    check_withheld_arguments(form, grant, diagnostics);
    check_task_values(form.span, grant, resolver, diagnostics);
    check_folders(form, grant, diagnostics);
}

/// `grants` are those that spend it.
pub(crate) fn check_budget(form: &BudgetForm, budget: &Budget, grants: &[&Grant], diagnostics: &mut Diagnostics) {
    for (dimension, key) in form.dimensions() {
        let (Some(span), Some(limits)) = (key.key_span, budget.0.get(&dimension)) else { continue };
        let written = Vec::from_iter(limits.iter().filter_map(|limit| limit.value.constant()?.amount()));
        // Zero is a way to say that there is none of this.
        let is_zero = limits.len() == written.len() && written.iter().all(|(amount, _)| amount.is_zero());
        if is_zero {
            continue;
        }
        if let Some(needed) = needed_for(dimension)
            && !grants.iter().any(|grant| counts(grant, dimension))
        {
            let hint = format!("it counts only in a tool that has {needed}. Give the tool that, or remove this");
            diagnostics.error(span, format!("`{dimension}` would limit nothing here")).hint(hint);
        }
        for grant in grants {
            let tool = &grant.tool;
            let is_too_short = |seconds: i64| seconds.saturating_mul(1_000) < tool.timeout.millis();
            let seconds = written.iter().filter_map(|(amount, _)| i64::try_from(*amount).ok());
            if dimension == Dimension::ComputeS && tool.duty != Duty::Read && seconds.min().is_some_and(is_too_short) {
                let hint = format!("a write reserves its system's whole `timeout`, which is {}", tool.timeout);
                diagnostics.error(span, format!("`{}` could never fit this", tool.name)).hint(hint);
            }
            if let Some(currency) = tool.fixed_currency()
                && dimension == Dimension::SumAmount
                && grant.cost.is_some()
                && limits
                    .iter()
                    .all(|limit| matches!(limit.value, Operand::Money(money) if money.currency() != currency))
            {
                let hint = format!("nothing is converted. Add a limit in {currency}");
                diagnostics.error(span, format!("`{}` could never fit this", tool.name)).hint(hint);
            }
        }
    }
}

/// Refuses a tool that could never come after those that it waits for.
pub(crate) fn check_order(file: &ProfileFile, grants: &BTreeMap<ToolName, Grant>, diagnostics: &mut Diagnostics) {
    for (name, form) in file.tools.entries() {
        let (Some(grant), Some(span)) = (grants.get(&name.value), form.after.key_span) else { continue };
        let mut before = BTreeSet::new();
        let mut left = Vec::from_iter(grant.after.iter().filter(|earlier| **earlier != name.value));
        while let Some(earlier) = left.pop() {
            if before.insert(earlier) {
                left.extend(grants.get(earlier).into_iter().flat_map(|grant| &grant.after));
            }
        }
        if before.contains(&name.value) {
            diagnostics
                .error(span, format!("`{}` waits for a tool that waits for it", name.value))
                .hint("remove one `after`");
        } else if let Some(last) = grant.until.iter().find(|last| before.contains(last)) {
            let message = format!("`{}` waits for `{last}`, which also ends it", name.value);
            diagnostics.error(span, message).hint("remove it from `after` or from `until`");
        }
    }
}

/// A child opens only under a route of the router that opened its parent.
pub(crate) fn check_delegation(file: &ProfileFile, settings: &CompiledSettings, diagnostics: &mut Diagnostics) {
    let (Some(parent), Some(delegation)) = (file.profile.get(), file.delegation.get()) else { return };
    let routers_of = |profile| {
        let routes = settings.routes.iter().filter(|route| route.profiles.contains(profile));
        BTreeSet::from_iter(routes.map(|route| &route.router))
    };
    let routers = routers_of(parent);
    for child in delegation.profiles.items() {
        if !routers.is_empty() && routers.is_disjoint(&routers_of(&child.value)) {
            let message = format!("no router that opens `{parent}` has a route for `{}`", child.value);
            diagnostics.error(child.span, message).hint("add it to the `profiles` of that router's route");
        }
    }
}

/// What a tool must have for a dimension to count its calls. `None` if it counts those of any tool.
fn needed_for(dimension: Dimension) -> Option<&'static str> {
    match dimension {
        Dimension::SumAmount => Some("a `cost`"),
        Dimension::Contacts | Dimension::Counterparties => Some("recipients under `sends_to`"),
        Dimension::Objects => Some("something under `object`"),
        Dimension::Compensations => Some("`duty: compensate`"),
        _ => None,
    }
}

fn counts(grant: &Grant, dimension: Dimension) -> bool {
    match dimension {
        Dimension::SumAmount => grant.cost.is_some(),
        Dimension::Contacts | Dimension::Counterparties => grant.tool.has_recipients(),
        Dimension::Objects => !grant.tool.objects().is_empty(),
        Dimension::Compensations => grant.tool.duty == Duty::Compensate,
        _ => true,
    }
}

fn check_shared_budgets(form: &GrantForm, grant: &Grant, diagnostics: &mut Diagnostics) {
    for name in form.draws_on.items() {
        let Some(shared) = grant.draws_on.iter().find(|shared| shared.name == name.value) else { continue };
        let allowance = &shared.allowance;
        // A budget with no count in it limits only money.
        let counted = Vec::from_iter(allowance.counted_dimensions());
        let limits_money = counted.is_empty() || allowance.currencies().next().is_some();
        let mut dimensions = counted.into_iter().chain(limits_money.then_some(Dimension::SumAmount));
        if !dimensions.any(|dimension| counts(grant, dimension)) {
            let hint = "give the tool the `cost`, `sends_to` or `object` that it counts, or remove this";
            diagnostics.error(name.span, format!("`{}` counts nothing that this tool does", name.value)).hint(hint);
        }
    }
}

/// An optional argument that the grant does not list is always absent.
fn check_withheld_arguments(form: &Spanned<GrantForm>, grant: &Grant, diagnostics: &mut Diagnostics) {
    let tiers = grant.approvals.iter().flat_map(|tier| &tier.when);
    let conditions = grant.conditions.iter().chain(tiers).flat_map(Condition::references);
    let needed = Vec::from_iter(conditions.chain(grant.draws_on.iter().flat_map(|shared| &shared.per)));
    let is_listed = |name: &String| form.args.is_invalid() || form.args.all().any(|(listed, _)| listed.value == *name);
    for (name, _) in grant.tool.args.0.iter().filter(|(name, field)| field.optional && !is_listed(name)) {
        let argument = Root::Argument(name.clone());
        let is_needed = needed.iter().any(|reference| reference.depends_on(&|root| *root == argument));
        let has_rules = matches!(&grant.when_tainted, WhenTainted::Narrow(further) if further.contains_key(name));
        if is_needed || has_rules {
            let hint = "an optional argument that is not under `args` must be absent. List it there";
            diagnostics.error(form.span, format!("this grant checks `{name}`, and does not let it be set")).hint(hint);
        }
    }
}

/// `under` takes only an absolute path, and `{+name}` only a relative one.
fn check_folders(form: &Spanned<GrantForm>, grant: &Grant, diagnostics: &mut Diagnostics) {
    for (name, rules) in &grant.args {
        let fills_segments = grant.tool.call.segments().any(|value| value.root == Root::Argument(name.clone()));
        if fills_segments && rules.iter().any(|rule| matches!(rule, Rule::Under { .. })) {
            let hint = "`under` is for this machine's folders. For a path at a system, write `prefix: team/`";
            diagnostics.error(form.span, format!("no `{name}` could pass `under` and fill `{{+{name}}}`")).hint(hint);
        }
    }
}
