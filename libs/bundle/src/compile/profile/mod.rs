//! One profile, compiled into terms.

mod approval;
mod bindings;
pub(crate) mod duties;
pub(crate) mod grant;
mod quorums;
mod rules;
pub(crate) mod satisfiable;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use remit_contract::terms::profile::{Delegation, Grant, Terms};
use remit_types::limits::{self, defaults};
use remit_types::names::{Role, ToolName};
use remit_types::time::Period;

use self::rules::GrantedResults;
use super::money::inference::MoneyInference;
use super::resolve::literals::verbatim_hint;
use super::resolve::{Dependencies, NameResolver, ReferenceSite, TaskScope};
use super::settings::CompiledSettings;
use super::tool::CompiledTool;
use super::{SymbolTable, budget, warnings};
use crate::diagnostics::Faults;
use crate::reader::typed::Spanned;
use crate::reader::typed::text::FixedText;
use crate::schema::ProfileFile;

pub(crate) fn compile(
    file: &Spanned<ProfileFile>,
    settings: &CompiledSettings,
    tools: &SymbolTable<ToolName, CompiledTool>,
    faults: &mut Faults,
) -> Option<Arc<Terms>> {
    if let Some(denied) = file.denied_by_default.spanned().filter(|denied| !denied.value) {
        faults.error(denied.place, "what is not granted is always denied").hint("remove this line");
    }
    let lifetime = lifetime(file, faults);
    let used = Dependencies::default();
    let (task, bindings) = bindings::compile(file, settings, tools, &used, faults)?;
    let names = NameResolver::new(ReferenceSite::Condition, settings, &used).with_task(&task);
    let errors_before = faults.error_count();
    let grants = grants(file, tools, &task, &used, names, faults);
    let has_every_grant = faults.error_count() == errors_before && grants.len() == file.tools.all().count();
    satisfiable::check_order(file, &grants, faults);
    duties::check_separation(file, &grants, &task, faults);
    let emergency = emergency(file, settings, faults);

    let currencies: BTreeSet<_> =
        grants.values().filter(|grant| grant.cost.is_some()).map(|grant| grant.tool.fixed_currency()).collect();
    let only_currency = currencies.first().copied().flatten().filter(|_| currencies.len() == 1);
    let budget = file.budget.get().map(|form| budget::compile(form.dimensions(), only_currency, Some(names), faults));
    if let (Some(budget), Some(form)) = (&budget, file.budget.spanned()) {
        MoneyInference::of_budget(budget, names).require_declared_units(form.place, faults);
        if has_every_grant {
            satisfiable::check_budget(form, budget, &Vec::from_iter(grants.values()), faults);
        }
    }
    let purpose = file.purpose.spanned().map(|text| purpose(text, names, faults));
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

fn purpose(text: &Spanned<FixedText>, names: NameResolver<'_>, faults: &mut Faults) -> String {
    if let Some(reference) = names.find_braced_reference(&text.text, text.place).filter(|_| !text.is_verbatim) {
        let hint = format!("to let an approver see a value, list it under `show`. {}", verbatim_hint());
        faults.error(text.place, format!("`{{{reference}}}` would be shown as it is written")).hint(hint);
    }
    text.text.clone()
}

fn lifetime(file: &ProfileFile, faults: &mut Faults) -> Option<Period> {
    let seconds = file.lifetime_s.spanned()?;
    let lifetime = Period::seconds(seconds.value);
    let (kind, most) = match file.emergency.is_written() {
        true => ("an emergency task", limits::EMERGENCY_LIFETIME),
        false => ("a task", limits::LIFETIME),
    };
    if seconds.value == 0 {
        faults.error(seconds.place, "a task would end as it opens").hint("write how many seconds it needs");
    }
    if lifetime > most {
        faults.error(seconds.place, format!("{kind} lasts at most {most}")).hint("this is in seconds");
    }
    Some(lifetime)
}

fn emergency(file: &ProfileFile, settings: &CompiledSettings, faults: &mut Faults) -> Option<Role> {
    let role = file.emergency.get()?.by.spanned()?;
    let roles = settings.people.roles();
    if !roles.contains(&role.value) {
        faults.unknown(role.place, "role", role.as_str(), roles);
    }
    if let Some(place) = file.delegation.written_at {
        faults.error(place, "an emergency task cannot delegate").hint("remove this");
    }
    Some(role.value.clone())
}

fn grants(
    file: &ProfileFile,
    tools: &SymbolTable<ToolName, CompiledTool>,
    task: &TaskScope,
    used: &Dependencies,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> BTreeMap<ToolName, Grant> {
    let found: Vec<_> = file.tools.all().map(|(name, form)| (name, tools.find(name, faults).zip(form))).collect();
    if let Some((name, _)) = found.get(limits::TOOLS_PER_PROFILE) {
        let message = format!("a profile grants at most {} tools", limits::TOOLS_PER_PROFILE);
        faults.error(name.place, message).hint("write one profile for each kind of task");
    }
    let results = found.iter().map(|(name, entry)| {
        (&name.value, entry.map(|(entry, form)| (&entry.tool.returns, grant::returned_fields(form, &entry.tool))))
    });
    let results: GrantedResults<'_> = results.collect();
    file.tools.entries().for_each(|(_, form)| grant::check_without_tool(form, names, faults));
    let mut grants = BTreeMap::new();
    for (name, (compiled, form)) in found.iter().filter_map(|(name, found)| Some((name, (*found)?))) {
        for missing in compiled.task_names.iter().filter(|wanted| !task.has(wanted)) {
            let message = format!("`{}` uses `task.{missing}`, which this profile does not have", name.value);
            faults.error(name.place, message).hint("add it under `bindings` or `inputs`");
        }
        for look_alike in compiled.suspected_task_names.iter().filter(|look_alike| task.has(&look_alike.name)) {
            look_alike.report(&format!("task.{}", look_alike.name), faults);
        }
        used.lookups.borrow_mut().extend(compiled.lookups.iter().cloned());
        grant::check_fields(form, &compiled.tool, faults);
        let grant = grant::compile(form, compiled, &results, names, faults);
        warnings::for_grant(form, &grant, faults);
        grants.insert(name.value.clone(), grant);
    }
    grants
}
