//! One profile, compiled into terms.

mod approval;
mod bindings;
mod duties;
mod fallback;
mod grant;
mod quorums;
mod rights;
mod rules;
pub(crate) mod satisfiable;
mod task_values;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use remit_contract::terms::profile::{Delegation, Grant, Terms};
use remit_types::limits::{self, defaults};
use remit_types::names::{Role, ToolName};
use remit_types::time::Period;

use self::rules::GrantedResults;
use super::budget;
use super::compiled_settings::CompiledSettings;
use super::money::inference::MoneyInference;
use super::resolve::used_names::UsedNames;
use super::resolve::{NameResolver, ReferenceSite, TaskScope};
use super::symbol_table::SymbolTable;
use super::tool::CompiledTool;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::reader::typed::text::{FixedText, verbatim_hint};
use crate::schema::ProfileFile;

pub(crate) fn compile(
    file: &Spanned<ProfileFile>,
    settings: &CompiledSettings,
    tools: &SymbolTable<ToolName, CompiledTool>,
    diagnostics: &mut Diagnostics,
) -> Option<Arc<Terms>> {
    if let Some(denied) = file.denied_by_default.spanned().filter(|denied| !denied.value) {
        diagnostics.error(denied.span, "what is not granted is always denied").hint("remove this line");
    }
    let lifetime = lifetime(file, diagnostics);
    let used = UsedNames::default();
    let (task, bindings) = bindings::compile(file, settings, tools, &used, diagnostics)?;
    let resolver = NameResolver::new(ReferenceSite::Condition, settings, &used).with_task(&task);

    let errors_before = diagnostics.error_count();
    let grants = grants(file, tools, &task, &used, resolver, diagnostics);
    let has_every_grant = diagnostics.error_count() == errors_before && grants.len() == file.tools.all().count();
    satisfiable::check_order(file, &grants, diagnostics);
    duties::check_separation(file, &grants, &task, diagnostics);
    let emergency = emergency(file, settings, diagnostics);

    // A bare amount in the task's budget has a currency only if every tool with a cost has the same one.
    let currencies: BTreeSet<_> =
        grants.values().filter(|grant| grant.cost.is_some()).map(|grant| grant.tool.fixed_currency()).collect();
    let only_currency = if currencies.len() == 1 { currencies.first().copied().flatten() } else { None };
    let budget =
        file.budget.get().map(|form| budget::compile(form.dimensions(), only_currency, Some(resolver), diagnostics));
    if let (Some(budget), Some(form)) = (&budget, file.budget.spanned()) {
        MoneyInference::of_budget(budget, resolver).require_declared_units(form.span, diagnostics);
        if has_every_grant {
            satisfiable::check_budget(form, budget, &Vec::from_iter(grants.values()), diagnostics);
        }
    }

    let purpose = file.purpose.spanned().map(|text| purpose(text, resolver, diagnostics));
    let delegation = file.delegation.get().map(|form| Delegation {
        profiles: form.profiles.values(),
        workloads: form.workloads.values(),
        max_children: form.max_children.cloned().map_or(defaults::MAX_CHILDREN, i64::from),
    });
    let lookups =
        used.lookups.take().into_iter().filter_map(|name| Some((name.clone(), settings.lookups.get(&name)?.clone())));
    Some(Arc::new(Terms {
        profile: file.profile.cloned()?,
        purpose: purpose.unwrap_or_default(),
        lifetime: lifetime?,
        inputs: task.inputs,
        bindings,
        lookups: lookups.collect(),
        grants,
        budget: budget.unwrap_or_default(),
        delegation,
        combines_duties: file.combines_duties.cloned().unwrap_or(false),
        emergency,
    }))
}

fn purpose(text: &Spanned<FixedText>, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> String {
    if let Some(reference) = resolver.find_braced_reference(&text.text, text.span)
        && !text.is_verbatim
    {
        let hint = format!("to let an approver see a value, list it under `show`. {}", verbatim_hint());
        diagnostics.error(text.span, format!("`{{{reference}}}` would be shown as it is written")).hint(hint);
    }
    text.text.clone()
}

fn lifetime(file: &ProfileFile, diagnostics: &mut Diagnostics) -> Option<Period> {
    let seconds = file.lifetime_s.spanned()?;
    let lifetime = Period::seconds(seconds.value);
    let (kind, most) = if file.emergency.is_written() {
        ("an emergency task", limits::EMERGENCY_LIFETIME)
    } else {
        ("a task", limits::LIFETIME)
    };
    if seconds.value == 0 {
        diagnostics.error(seconds.span, "a task would end as it opens").hint("write how many seconds it needs");
    }
    if lifetime > most {
        diagnostics.error(seconds.span, format!("{kind} lasts at most {most}")).hint("this is in seconds");
    }
    Some(lifetime)
}

fn emergency(file: &ProfileFile, settings: &CompiledSettings, diagnostics: &mut Diagnostics) -> Option<Role> {
    let role = file.emergency.get()?.by.spanned()?;
    let roles = settings.people.roles();
    if !roles.contains(&role.value) {
        diagnostics.unknown(role.span, "role", role.as_str(), roles);
    }
    if let Some(span) = file.delegation.key_span {
        diagnostics.error(span, "an emergency task cannot delegate").hint("remove this");
    }
    Some(role.value.clone())
}

fn grants(
    file: &ProfileFile,
    tools: &SymbolTable<ToolName, CompiledTool>,
    task: &TaskScope,
    used: &UsedNames,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> BTreeMap<ToolName, Grant> {
    let found: Vec<_> = file.tools.all().map(|(name, form)| (name, tools.find(name, diagnostics).zip(form))).collect();
    if let Some((name, _)) = found.get(limits::TOOLS_PER_PROFILE) {
        let message = format!("a profile grants at most {} tools", limits::TOOLS_PER_PROFILE);
        diagnostics.error(name.span, message).hint("write one profile for each kind of task");
    }

    let mut results = GrantedResults::new();
    for (name, granted) in &found {
        let result =
            granted.map(|(compiled, form)| (&compiled.tool.returns, grant::returned_fields(form, &compiled.tool)));
        results.insert(&name.value, result);
    }
    for (_, form) in file.tools.entries() {
        grant::check_without_tool(form, resolver, diagnostics);
    }

    let mut grants = BTreeMap::new();
    for (name, (compiled, form)) in found.iter().filter_map(|(name, found)| Some((name, (*found)?))) {
        for missing in compiled.task_names.iter().filter(|wanted| !task.has(wanted)) {
            let message = format!("`{}` uses `task.{missing}`, which this profile does not have", name.value);
            diagnostics.error(name.span, message).hint("add it under `bindings` or `inputs`");
        }
        for suspected in compiled.suspected_task_names.iter().filter(|suspected| task.has(&suspected.name)) {
            suspected.report(&format!("task.{}", suspected.name), diagnostics);
        }
        used.lookups.borrow_mut().extend(compiled.lookups.iter().cloned());
        grant::check_fields(form, &compiled.tool, diagnostics);
        let grant = grant::compile(form, compiled, &results, resolver, diagnostics);
        warnings::for_grant(form, &grant, diagnostics);
        grants.insert(name.value.clone(), grant);
    }
    grants
}
