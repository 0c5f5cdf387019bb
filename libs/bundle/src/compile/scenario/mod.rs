//! Scenarios, checked against the bundle that they test, so that a mistake in one cannot pass for a denial.

mod step_names;

use std::path::Path;

use remit_config::bundle::Bundle;
use remit_config::route::Route;
use remit_contract::language::value_type::Fields;
use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::names::{LookupName, ProfileName, Tenant};
use remit_types::outcome::{ReasonCode, State};
use remit_types::time::Timestamp;
use strum::VariantNames;

use self::step_names::StepNames;
use super::collect_all;
use crate::diagnostics::Faults;
use crate::reader::typed::{Key, Map, Spanned};
use crate::reader::yaml::{Node, YamlKind};
use crate::scenario::{LookupRecords, Scenario, ScenarioStep, ScenarioTask, StepEvent, StepExpectation, StepOutcome};
use crate::schema::{EndWord, StepForm, TestsFile};

/// 2030-01-01T09:00:00Z. A fixed start keeps a scenario from passing on some days and failing on others.
const DEFAULT_START_MS: i64 = 1_893_488_400_000;

pub(crate) fn compile(file: &TestsFile, path: &Path, bundle: &Bundle, faults: &mut Faults) -> Vec<Scenario> {
    let records = records(&file.records, bundle, faults);
    let now = file.now.cloned().unwrap_or(Timestamp::from_millis(DEFAULT_START_MS));
    if let Some(scenarios) = file.scenarios.spanned().filter(|scenarios| scenarios.0.is_empty()) {
        faults.error(scenarios.place, "this file has no scenario").hint("add one, or remove the file");
    }
    let compile = |(name, forms): (&Spanned<String>, &Spanned<Vec<Spanned<StepForm>>>)| {
        if !forms.iter().any(|step| step.expect.is_written() || step.left.entries().next().is_some()) {
            faults.error(name.place, "this scenario expects nothing").hint("add a step with `expect`");
        }
        let mut names = StepNames::default();
        let steps = collect_all(
            file.setup.items().iter().chain(forms.iter()).map(|form| step(form, &mut names, bundle, faults)),
        )?;
        Some(Scenario { name: name.value.clone(), file: path.to_owned(), now, records: records.clone(), steps })
    };
    file.scenarios.entries().filter_map(compile).collect()
}

fn step(form: &Spanned<StepForm>, names: &mut StepNames, bundle: &Bundle, faults: &mut Faults) -> Option<ScenarioStep> {
    names.check(form, faults);
    let parent = names.profile_of_task(form).cloned();
    names.add(form);
    check_keys(form, faults)?;
    let expected = StepExpectation {
        outcome: form.expect.spanned().and_then(|word| expected_outcome(word, faults)),
        rule: form.rule.cloned(),
        result: form.result.get().map(Node::to_json),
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
        faults.error(state.place, "a system never answers this").hint("write `rejected` for a refusal");
    }
    check_expectations(form, faults);
    let event = event(form, parent.as_ref(), bundle, faults)?;
    Some(ScenarioStep {
        line: form.place.line,
        event,
        name: form.name.cloned(),
        task: form.task.cloned(),
        action: form.action.cloned(),
        system: (form.system.cloned().unwrap_or(State::Committed), form.reply.get().map(Node::to_json)),
        expected,
    })
}

/// Requires one event, and only the keys that go with it.
fn check_keys(form: &Spanned<StepForm>, faults: &mut Faults) -> Option<()> {
    let opens = form.open.is_written();
    let votes = form.approve.is_written() || form.reject.is_written();
    let makes_task = opens || form.delegate.is_written();
    let proposes = form.propose.is_written();
    let events = [
        form.open.written_at,
        form.delegate.written_at,
        form.propose.written_at,
        form.approve.written_at,
        form.reject.written_at,
        form.wait.written_at,
        form.records.written_at,
        form.end.written_at,
    ];
    if events.iter().flatten().count() != 1 {
        let hint = "give one of open, delegate, propose, approve, reject, wait, records and end";
        return faults.error(form.place, "a step does one thing").hint(hint).none();
    }
    let acts = proposes || votes;
    let has_outcome = acts && form.expect.get().is_none_or(|word| word != "refused");
    if acts && !form.expect.is_written() {
        faults
            .error(form.place, "this step expects nothing")
            .hint("add `expect`, such as `committed` or `rule_failed`");
    }
    for (written_at, fits) in [
        (form.name.written_at, makes_task || proposes),
        (form.task.written_at, !opens && !votes),
        (form.action.written_at, votes),
        (form.inputs.written_at.or(form.workload.written_at), makes_task),
        (form.principal.written_at.or(form.tenant.written_at), opens),
        (form.args.written_at, proposes),
        (form.system.written_at.or(form.reply.written_at), acts),
        (form.rule.written_at.or(form.result.written_at), has_outcome),
        (form.expect.written_at, acts || makes_task),
    ] {
        if let Some(place) = written_at.filter(|_| !fits) {
            faults.error(place, "this key means nothing in this kind of step").hint("remove it, or start a new step");
        }
    }
    Some(())
}

/// What could never be met, or would be met whatever happened.
fn check_expectations(form: &StepForm, faults: &mut Faults) {
    for (budget, _) in form.left.entries().filter(|(_, amounts)| amounts.is_empty()) {
        faults.error(budget.place, "this expects nothing of the budget").hint("write what is left, such as `0`");
    }
    let Some(word) = form.expect.spanned() else { return };
    if (form.open.is_written() || form.delegate.is_written()) && word.value != "refused" {
        faults.error(word.place, "a task opens, or is refused").hint("write `refused`, or remove `expect`");
    }
    if let Some(place) = form.system.written_at.or(form.reply.written_at)
        && word.value == "pending_approval"
    {
        faults.error(place, "nothing is sent in this step").hint("move it to the step whose vote releases the action");
    }
}

/// `parent` is the profile of the task that the step is about.
fn event(form: &StepForm, parent: Option<&ProfileName>, bundle: &Bundle, faults: &mut Faults) -> Option<StepEvent> {
    if let Some(profile) = form.open.spanned() {
        if let Some(terms) = bundle.profiles.get(&profile.value).filter(|terms| terms.emergency.is_some()) {
            check_names(&form.inputs, "input", &terms.inputs, faults);
            if let Some(place) = form.workload.written_at {
                faults.error(place, "whoever breaks glass uses the task themselves").hint("remove this");
            }
            let Some((person, listed)) =
                form.principal.get().and_then(|name| bundle.people.0.get_key_value(name.as_str()))
            else {
                let hint = "name somebody from `people` under `principal`";
                return faults.error(profile.place, "only a person opens an emergency profile").hint(hint).none();
            };
            // Or `expect: refused` would be met for a reason that the scenario does not show.
            if !form.tenant.is_written() && !listed.covers(Some(&Tenant::default())) {
                let message = format!("the roles of `{person}` do not hold in the tenant `default`");
                faults.error(profile.place, message).hint("add `tenant`");
            }
            let profile = profile.value.clone();
            let tenant = form.tenant.cloned().unwrap_or_default();
            return Some(StepEvent::BreakGlass { profile, inputs: inputs(form), person: person.clone(), tenant });
        }
        let (task, route) = new_task(profile, None, form, bundle, faults)?;
        let principal = form.principal.cloned().or("somebody".parse().ok())?;
        let tenant = form.tenant.get().or(route.tenants.first()).cloned().unwrap_or_default();
        return Some(StepEvent::Open { task, router: route.router.clone(), principal, tenant });
    }
    if let Some(profile) = form.delegate.spanned() {
        return Some(StepEvent::Delegate(new_task(profile, parent, form, bundle, faults)?.0));
    }
    if let Some(tool) = form.propose.spanned() {
        let Some(known) = bundle.catalog.tools.get(&tool.value) else {
            return faults.unknown(tool.place, "tool", tool.as_str(), bundle.catalog.tools.keys()).none();
        };
        if form.expect.get().is_none_or(|word| word != "invalid_arguments") {
            check_names(&form.args, "argument", &known.args, faults);
        }
        let arguments = Json::object(form.args.entries().map(|(name, node)| (&name.value, node.to_json())));
        return Some(StepEvent::Propose { tool: tool.value.clone(), arguments });
    }
    if let Some(person) = form.approve.spanned().or(form.reject.spanned()) {
        let is_router = bundle.routes.iter().any(|route| route.router.as_str() == person.as_str());
        if !is_router && !bundle.people.0.contains_key(&person.value) {
            return faults.unknown(person.place, "person", person.as_str(), bundle.people.0.keys()).none();
        }
        return Some(StepEvent::Vote { person: person.value.clone(), approves: form.approve.is_written() });
    }
    let change = form.records.is_written().then(|| StepEvent::ChangeRecords(records(&form.records, bundle, faults)));
    let end = form.end.cloned().map(|word| StepEvent::End { revoke: word == EndWord::Revoke });
    form.wait.cloned().map(StepEvent::Wait).or(change).or(end)
}

fn new_task<'a>(
    profile: &Spanned<ProfileName>,
    parent: Option<&ProfileName>,
    form: &StepForm,
    bundle: &'a Bundle,
    faults: &mut Faults,
) -> Option<(ScenarioTask, &'a Route)> {
    let Some(terms) = bundle.profiles.get(&profile.value) else {
        return faults.unknown(profile.place, "profile", profile.as_str(), bundle.profiles.keys()).none();
    };
    check_names(&form.inputs, "input", &terms.inputs, faults);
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
        return faults.error(profile.place, "no route opens this profile").hint("add one to remit.yaml").none();
    };
    Some((ScenarioTask { profile: profile.value.clone(), workload: workload.clone(), inputs: inputs(form) }, route))
}

fn inputs(form: &StepForm) -> Vec<(String, String)> {
    let text = |json: Json| json.to_plain_text();
    form.inputs.entries().map(|(name, node)| (name.value.clone(), text(node.to_json()))).collect()
}

fn check_names(given: &Key<Map<String, Node>>, kind: &str, known: &Fields, faults: &mut Faults) {
    for (name, _) in given.all().filter(|(name, _)| !known.0.contains_key(&name.value)) {
        faults.unknown(name.place, kind, name, known.0.keys());
    }
}

/// As Remit writes it, so that `600 EUR` is `600.00 EUR`.
fn amount(text: &str) -> String {
    text.parse().map_or(text.to_owned(), |money: Money| money.to_string())
}

fn expected_outcome(word: &Spanned<String>, faults: &mut Faults) -> Option<StepOutcome> {
    let states = State::VARIANTS.iter().filter_map(|name| name.parse().ok()).map(StepOutcome::State);
    let codes = ReasonCode::VARIANTS.iter().filter_map(|name| name.parse::<ReasonCode>().ok());
    let denials = codes.filter(|code| code.is_denial()).map(StepOutcome::Denied);
    let answers: Vec<_> = states.chain(denials).chain([StepOutcome::Replayed, StepOutcome::Refused]).collect();
    let found = answers.iter().copied().find(|answer| answer.to_string() == word.value);
    found.or_else(|| faults.unknown(word.place, "outcome", word, answers).none())
}

fn records(key: &Key<Map<LookupName, Node>>, bundle: &Bundle, faults: &mut Faults) -> LookupRecords {
    let mut records = LookupRecords::new();
    for (name, node) in key.entries() {
        let Some(lookup) = bundle.lookups.get(&name.value) else {
            faults.unknown(name.place, "lookup", name.as_str(), bundle.lookups.keys());
            continue;
        };
        let mut level = vec![(Vec::new(), &node.value)];
        for param in &lookup.params {
            level = level.into_iter().flat_map(|(values, node)| descend(&values, node, param, faults)).collect();
        }
        records.extend(level.into_iter().map(|(values, node)| ((name.value.clone(), values), node.to_json())));
    }
    records
}

fn descend<'a>(values: &[String], node: &'a Node, param: &str, faults: &mut Faults) -> Vec<(Vec<String>, &'a Node)> {
    let YamlKind::Map(entries) = &*node.kind else {
        faults.error(node.place, "expected a map").hint(format!("its keys are values of `{param}`"));
        return Vec::new();
    };
    entries.iter().map(|entry| ([values, std::slice::from_ref(&entry.key)].concat(), &entry.value)).collect()
}
