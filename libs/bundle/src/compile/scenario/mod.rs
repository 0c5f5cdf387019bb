//! Scenarios, checked against the bundle that they test, so that a mistake in one cannot pass for a denial.

mod step_names;

use std::path::Path;

use remit_config::bundle::Bundle;
use remit_config::route::Route;
use remit_contract::language::value_type::Fields;
use remit_contract::terms::profile::Terms;
use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::names::{LookupName, ProfileName, Tenant};
use remit_types::outcome::{ReasonCode, State};
use remit_types::time::Timestamp;
use strum::VariantNames;

use self::step_names::StepNames;
use super::values::collect_all;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Map, Property, Spanned};
use crate::reader::yaml::{YamlKind, YamlNode};
use crate::scenario::{LookupRecords, Scenario, ScenarioStep, ScenarioTask, StepEvent, StepExpectation, StepOutcome};
use crate::schema::{EndWord, StepForm, TestsFile};

/// 2030-01-01T09:00:00Z. A fixed start keeps a scenario from passing on some days and failing on others.
const DEFAULT_START_MS: i64 = 1_893_488_400_000;

pub(crate) fn compile(file: &TestsFile, path: &Path, bundle: &Bundle, diagnostics: &mut Diagnostics) -> Vec<Scenario> {
    let records = records(&file.records, bundle, diagnostics);
    let now = file.now.cloned().unwrap_or(Timestamp::from_millis(DEFAULT_START_MS));
    if let Some(scenarios) = file.scenarios.spanned().filter(|scenarios| scenarios.0.is_empty()) {
        diagnostics.error(scenarios.span, "this file has no scenario").hint("add one, or remove the file");
    }
    let compile = |(name, forms): (&Spanned<String>, &Spanned<Vec<Spanned<StepForm>>>)| {
        if !forms.iter().any(|step| step.expect.is_written() || step.left.entries().next().is_some()) {
            diagnostics.error(name.span, "this scenario expects nothing").hint("add a step with `expect`");
        }
        let mut names = StepNames::default();
        let steps = collect_all(
            file.setup.items().iter().chain(forms.iter()).map(|form| step(form, &mut names, bundle, diagnostics)),
        )?;
        Some(Scenario { name: name.value.clone(), file: path.to_owned(), now, records: records.clone(), steps })
    };
    file.scenarios.entries().filter_map(compile).collect()
}

fn step(
    form: &Spanned<StepForm>,
    names: &mut StepNames,
    bundle: &Bundle,
    diagnostics: &mut Diagnostics,
) -> Option<ScenarioStep> {
    names.check(form, diagnostics);
    let parent = names.profile_of_task(form).cloned();
    names.add(form);
    check_keys(form, diagnostics)?;
    let expected = StepExpectation {
        outcome: form.expect.spanned().and_then(|word| expected_outcome(word, diagnostics)),
        rule: form.rule.cloned(),
        result: form.result.get().map(YamlNode::to_json),
        budgets_left: form
            .left
            .entries()
            .flat_map(|(budget, amounts)| amounts.iter().map(|text| (budget.value.clone(), amount(text))))
            .collect(),
    };
    if let Some(state) = form
        .system
        .spanned()
        .filter(|state| matches!(state.value, State::Denied | State::PendingApproval | State::Executing))
    {
        diagnostics.error(state.span, "a system never answers this").hint("write `rejected` for a refusal");
    }
    check_expectations(form, diagnostics);
    let event = event(form, parent.as_ref(), bundle, diagnostics)?;
    Some(ScenarioStep {
        line: form.span.line,
        event,
        name: form.name.cloned(),
        task: form.task.cloned(),
        action: form.action.cloned(),
        system_outcome: form.system.cloned().unwrap_or(State::Committed),
        system_reply: form.reply.get().map(YamlNode::to_json),
        expected,
    })
}

/// Requires one event, and only the keys that go with it.
fn check_keys(form: &Spanned<StepForm>, diagnostics: &mut Diagnostics) -> Option<()> {
    let opens = form.open.is_written();
    let votes = form.approve.is_written() || form.reject.is_written();
    let makes_task = opens || form.delegate.is_written();
    let proposes = form.propose.is_written();
    let events = [
        form.open.key_span,
        form.delegate.key_span,
        form.propose.key_span,
        form.approve.key_span,
        form.reject.key_span,
        form.wait.key_span,
        form.records.key_span,
        form.end.key_span,
    ];
    if events.iter().flatten().count() != 1 {
        let hint = "give one of open, delegate, propose, approve, reject, wait, records and end";
        return diagnostics.error(form.span, "a step does one thing").hint(hint).none();
    }
    let acts = proposes || votes;
    let has_outcome = acts && form.expect.get().is_none_or(|word| word != "refused");
    if acts && !form.expect.is_written() {
        diagnostics
            .error(form.span, "this step expects nothing")
            .hint("add `expect`, such as `committed` or `rule_failed`");
    }
    for (key_span, fits) in [
        (form.name.key_span, makes_task || proposes),
        (form.task.key_span, !opens && !votes),
        (form.action.key_span, votes),
        (form.inputs.key_span.or(form.workload.key_span), makes_task),
        (form.principal.key_span.or(form.tenant.key_span), opens),
        (form.args.key_span, proposes),
        (form.system.key_span.or(form.reply.key_span), acts),
        (form.rule.key_span.or(form.result.key_span), has_outcome),
        (form.expect.key_span, acts || makes_task),
    ] {
        if let Some(span) = key_span
            && !fits
        {
            diagnostics
                .error(span, "this key means nothing in this kind of step")
                .hint("remove it, or start a new step");
        }
    }
    Some(())
}

/// What could never be met, or would be met whatever happened.
fn check_expectations(form: &StepForm, diagnostics: &mut Diagnostics) {
    for (budget, _) in form.left.entries().filter(|(_, amounts)| amounts.is_empty()) {
        diagnostics.error(budget.span, "this expects nothing of the budget").hint("write what is left, such as `0`");
    }
    let Some(word) = form.expect.spanned() else { return };
    if (form.open.is_written() || form.delegate.is_written()) && word.value != "refused" {
        diagnostics.error(word.span, "a task opens, or is refused").hint("write `refused`, or remove `expect`");
    }
    if let Some(span) = form.system.key_span.or(form.reply.key_span)
        && word.value == "pending_approval"
    {
        diagnostics
            .error(span, "nothing is sent in this step")
            .hint("move it to the step whose vote releases the action");
    }
}

/// `parent` is the profile of the task that the step is about.
fn event(
    form: &StepForm,
    parent: Option<&ProfileName>,
    bundle: &Bundle,
    diagnostics: &mut Diagnostics,
) -> Option<StepEvent> {
    if let Some(profile) = form.open.spanned() {
        if let Some(terms) = bundle.profiles.get(&profile.value).filter(|terms| terms.emergency.is_some()) {
            return break_glass(profile, terms, form, bundle, diagnostics);
        }
        let (task, route) = new_task(profile, None, form, bundle, diagnostics)?;
        let principal = form.principal.cloned().or("somebody".parse().ok())?;
        let tenant = form.tenant.get().or(route.tenants.first()).cloned().unwrap_or_default();
        return Some(StepEvent::Open { task, router: route.router.clone(), principal, tenant });
    }
    if let Some(profile) = form.delegate.spanned() {
        return Some(StepEvent::Delegate(new_task(profile, parent, form, bundle, diagnostics)?.0));
    }
    if let Some(tool) = form.propose.spanned() {
        let Some(known) = bundle.catalog.tools.get(&tool.value) else {
            return diagnostics.unknown(tool.span, "tool", tool.as_str(), bundle.catalog.tools.keys()).none();
        };
        if form.expect.get().is_none_or(|word| word != "invalid_arguments") {
            check_names(&form.args, "argument", &known.args, diagnostics);
        }
        let arguments = Json::object(form.args.entries().map(|(name, node)| (&name.value, node.to_json())));
        return Some(StepEvent::Propose { tool: tool.value.clone(), arguments });
    }
    if let Some(person) = form.approve.spanned().or(form.reject.spanned()) {
        let is_router = bundle.routes.iter().any(|route| route.router.as_str() == person.as_str());
        if !is_router && !bundle.people.0.contains_key(&person.value) {
            return diagnostics.unknown(person.span, "person", person.as_str(), bundle.people.0.keys()).none();
        }
        return Some(StepEvent::Vote { person: person.value.clone(), approves: form.approve.is_written() });
    }
    let change =
        form.records.is_written().then(|| StepEvent::ChangeRecords(records(&form.records, bundle, diagnostics)));
    let end = form.end.cloned().map(|word| StepEvent::End { revoke: word == EndWord::Revoke });
    form.wait.cloned().map(StepEvent::Wait).or(change).or(end)
}

/// A step that opens an emergency profile, which a person does and no router.
fn break_glass(
    profile: &Spanned<ProfileName>,
    terms: &Terms,
    form: &StepForm,
    bundle: &Bundle,
    diagnostics: &mut Diagnostics,
) -> Option<StepEvent> {
    check_names(&form.inputs, "input", &terms.inputs, diagnostics);
    if let Some(span) = form.workload.key_span {
        diagnostics.error(span, "whoever breaks glass uses the task themselves").hint("remove this");
    }
    let Some((person, listed)) = form.principal.get().and_then(|name| bundle.people.0.get_key_value(name.as_str()))
    else {
        let hint = "name somebody from `people` under `principal`";
        return diagnostics.error(profile.span, "only a person opens an emergency profile").hint(hint).none();
    };
    // Or `expect: refused` would be met for a reason that the scenario does not show.
    if !form.tenant.is_written() && !listed.covers(Some(&Tenant::default())) {
        let message = format!("the roles of `{person}` do not hold in the tenant `default`");
        diagnostics.error(profile.span, message).hint("add `tenant`");
    }
    let profile = profile.value.clone();
    let tenant = form.tenant.cloned().unwrap_or_default();
    Some(StepEvent::BreakGlass { profile, inputs: inputs(form), person: person.clone(), tenant })
}

fn new_task<'a>(
    profile: &Spanned<ProfileName>,
    parent: Option<&ProfileName>,
    form: &StepForm,
    bundle: &'a Bundle,
    diagnostics: &mut Diagnostics,
) -> Option<(ScenarioTask, &'a Route)> {
    let Some(terms) = bundle.profiles.get(&profile.value) else {
        return diagnostics.unknown(profile.span, "profile", profile.as_str(), bundle.profiles.keys()).none();
    };
    check_names(&form.inputs, "input", &terms.inputs, diagnostics);
    let delegation = parent.and_then(|parent| bundle.profiles.get(parent)?.delegation.as_ref());
    let wanted = form.workload.get().or(delegation.and_then(|delegation| delegation.workloads.first()));
    let routes = bundle.routes.iter().filter(|route| route.profiles.contains(&profile.value));
    let mismatch_count = |route: &&Route| {
        let has_workload = wanted.map_or(!route.workloads.is_empty(), |wanted| route.workloads.contains(wanted));
        let has_tenant = form.tenant.get().map_or(!route.tenants.is_empty(), |wanted| route.tenants.contains(wanted));
        u8::from(!has_workload) + u8::from(!has_tenant)
    };
    let chosen = routes.min_by_key(mismatch_count).and_then(|route| Some((route, wanted.or(route.workloads.first())?)));
    let Some((route, workload)) = chosen else {
        return diagnostics.error(profile.span, "no route opens this profile").hint("add one to remit.yaml").none();
    };
    Some((ScenarioTask { profile: profile.value.clone(), workload: workload.clone(), inputs: inputs(form) }, route))
}

fn inputs(form: &StepForm) -> Vec<(String, String)> {
    let text = |json: Json| json.to_plain_text();
    form.inputs.entries().map(|(name, node)| (name.value.clone(), text(node.to_json()))).collect()
}

fn check_names(given: &Property<Map<String, YamlNode>>, kind: &str, known: &Fields, diagnostics: &mut Diagnostics) {
    for (name, _) in given.all().filter(|(name, _)| !known.0.contains_key(&name.value)) {
        diagnostics.unknown(name.span, kind, name, known.0.keys());
    }
}

/// As Remit writes it, so that `600 EUR` is `600.00 EUR`.
fn amount(text: &str) -> String {
    text.parse().map_or(text.to_owned(), |money: Money| money.to_string())
}

fn expected_outcome(word: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<StepOutcome> {
    let states = State::VARIANTS.iter().filter_map(|name| name.parse().ok()).map(StepOutcome::State);
    let codes = ReasonCode::VARIANTS.iter().filter_map(|name| name.parse::<ReasonCode>().ok());
    let denials = codes.filter(|code| code.is_denial()).map(StepOutcome::Denied);
    let answers: Vec<_> = states.chain(denials).chain([StepOutcome::Replayed, StepOutcome::Refused]).collect();
    let found = answers.iter().copied().find(|answer| answer.to_string() == word.value);
    found.or_else(|| diagnostics.unknown(word.span, "outcome", word, answers).none())
}

fn records(key: &Property<Map<LookupName, YamlNode>>, bundle: &Bundle, diagnostics: &mut Diagnostics) -> LookupRecords {
    let mut records = LookupRecords::new();
    for (name, node) in key.entries() {
        let Some(lookup) = bundle.lookups.get(&name.value) else {
            diagnostics.unknown(name.span, "lookup", name.as_str(), bundle.lookups.keys());
            continue;
        };
        let mut level = vec![(Vec::new(), &node.value)];
        for param in &lookup.params {
            level = level.into_iter().flat_map(|(values, node)| descend(&values, node, param, diagnostics)).collect();
        }
        records.extend(level.into_iter().map(|(values, node)| ((name.value.clone(), values), node.to_json())));
    }
    records
}

fn descend<'a>(
    values: &[String],
    node: &'a YamlNode,
    param: &str,
    diagnostics: &mut Diagnostics,
) -> Vec<(Vec<String>, &'a YamlNode)> {
    let YamlKind::Map(entries) = &*node.kind else {
        diagnostics.error(node.span, "expected a map").hint(format!("its keys are values of `{param}`"));
        return Vec::new();
    };
    entries.iter().map(|entry| ([values, std::slice::from_ref(&entry.key)].concat(), &entry.value)).collect()
}
