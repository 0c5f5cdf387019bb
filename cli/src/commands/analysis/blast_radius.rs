//! `remit blast-radius`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use remit_analysis::worst_case::lookups::LookupExposure;
use remit_analysis::worst_case::optional_values::OptionalValue;
use remit_analysis::worst_case::{Measure, WorstCase, WorstCaseMode};
use remit_config::bundle::Bundle;
use remit_connectors::environment::ConnectorContext;
use remit_connectors::lookups::LookupClient;
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::Type;
use remit_contract::task::contract::Contract;
use remit_contract::task::facts::{Facts, Incomplete};
use remit_contract::task::lineage::Lineage;
use remit_contract::task::opening::TaskOpening;
use remit_contract::terms::allowance::Dimension;
use remit_contract::terms::profile::{Grant, Terms};
use remit_contract::terms::returns::{ResultShape, Returns};
use remit_contract::terms::tool::Duty;
use remit_server::wiring::from_environment;
use remit_types::clock::Clock;
use remit_types::digest::Digest;
use remit_types::names::{Principal, ProfileName, TaskId, Tenant};
use serde_json::{Map, Value, json};

use super::format_args::FormatArgs;
use crate::commands::check;
use crate::commands::global_args::GlobalArgs;
use crate::commands::input_args::InputArgs;
use crate::report::{PrintableReport, join};
use crate::terminal::count;

#[derive(Debug, Args)]
#[command(after_help = "With --input, bindings are read from the real systems, with the lookup credentials.")]
pub(crate) struct BlastRadiusArgs {
    /// The folder that holds remit.yaml
    bundle: PathBuf,
    /// The profile to report on
    profile: ProfileName,
    #[command(flatten)]
    inputs: InputArgs,
    /// With --input: for whom the agent acts
    #[arg(long, default_value = "reviewer")]
    principal: Principal,
    /// With --input: the tenant
    #[arg(long, default_value = "default")]
    tenant: Tenant,
    #[command(flatten)]
    format: FormatArgs,
}

/// One profile's worst case, under each of the three assumptions that the report has a column for.
struct WorstCases<'a> {
    unattended: WorstCase<'a>,
    approved: WorstCase<'a>,
    daily: WorstCase<'a>,
}

impl BlastRadiusArgs {
    pub(crate) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let bundle = check::load(&self.bundle)?;
        let terms = check::terms_of(&bundle, &self.profile)?;
        let contract = self.bind(&bundle, terms).await?;
        let case = |mode| WorstCase::new(terms, contract.as_ref(), mode);
        let cases = WorstCases {
            unattended: case(WorstCaseMode::Unattended),
            approved: case(WorstCaseMode::Approved),
            daily: case(WorstCaseMode::Daily),
        };
        self.format.show(globals, &to_json(&bundle, &cases), &describe(&bundle, &cases))
    }

    /// The contract that a task with these inputs would get.
    async fn bind(&self, bundle: &Bundle, terms: &Arc<Terms>) -> Result<Option<Contract>> {
        let inputs = BTreeMap::from_iter(self.inputs.parse()?);
        if inputs.is_empty() {
            return Ok(None);
        }
        let opening = TaskOpening {
            id: TaskId::from_serial(0),
            salt: Digest([0; 32]),
            terms: terms.clone(),
            parent: None,
            router: "review".parse()?,
            tenant: self.tenant.clone(),
            workload: workloads_of(bundle, terms).first().map_or("review", String::as_str).parse()?,
            principal: self.principal.clone(),
            inputs,
            prior_actions: Vec::new(),
            now: Clock::system().now(),
        };
        let text = match opening.bind(&Facts::default()) {
            Ok(text) => text,
            Err(Incomplete::Denied(refusal)) => return Err(refusal.into()),
            Err(Incomplete::NeedsFacts(_)) => {
                let mut systems = bundle.systems.clone();
                systems.retain(|name, _| terms.lookups.values().any(|lookup| lookup.call.system == *name));
                let lookups = LookupClient::connect(
                    &systems,
                    ConnectorContext { environment: &from_environment, identity: None },
                );
                let lookups = lookups.context("these inputs need a lookup")?;
                let (_, bound) = lookups.evaluate_with_facts(|facts| opening.bind(facts)).await?;
                bound?
            }
        };
        Ok(Some(Lineage::of_new(&text, None)?.own().clone()))
    }
}

fn to_json(bundle: &Bundle, cases: &WorstCases<'_>) -> Value {
    let WorstCases { unattended, approved, daily } = cases;
    let terms = approved.terms;
    let mut report = figures(approved);
    let fields =
        Map::from_iter(approved.usable_grants().map(|grant| (grant.tool.name.to_string(), json!(grant.fields))));
    let recipients = approved.usable_grants().filter(|grant| grant.tool.has_recipients());
    let recipients = Map::from_iter(recipients.map(|grant| (grant.tool.name.to_string(), json!(outbound(grant)))));
    report.extend(
        [
            ("profile", json!(terms.profile)),
            ("lifetime_s", json!(terms.lifetime.millis() / 1_000)),
            ("fields", fields.into()),
            ("workloads", json!(workloads_of(bundle, terms))),
            ("sends_to", recipients.into()),
            ("records", Value::from_iter(approved.usable_grants().flat_map(records))),
            ("free_arguments", free_arguments(approved).into()),
            ("may_be_left_out", json!(left_out(approved))),
            ("sent_to_lookups", json!(sent_to_lookups(bundle, terms))),
            ("not_moved", json!(not_moved(approved))),
            ("delegation", json!(terms.delegation)),
            ("unknown_limits", json!(approved.unknown_limits())),
            ("unattended", figures(unattended).into()),
            ("daily", figures(daily).into()),
            ("daily_per", json!(daily.shared_per())),
        ]
        .map(|(key, value)| (key.to_owned(), value)),
    );
    report.into()
}

fn figures(case: &WorstCase<'_>) -> Map<String, Value> {
    let mut all = Map::new();
    let mut money = Map::new();
    let mut set_by = Map::new();
    for (measure, most) in case.measures().into_iter().map(|measure| (measure, case.upper_bound(measure))) {
        let text = measure.show(most.amount);
        let key = if let Measure::Money(currency) = measure {
            let code = currency.map_or("any".to_owned(), |currency| currency.to_string());
            money.insert(code.clone(), json!(text.split(' ').next()));
            code
        } else {
            all.insert(measure.name(), most.amount.map_or(text.into(), Value::from));
            measure.name()
        };
        set_by.insert(key, json!(most.set_by));
    }
    let names = |select: fn(&&Grant) -> bool| {
        Value::from_iter(case.usable_grants().filter(select).map(|grant| grant.tool.name.as_str()))
    };
    let more = [
        ("money", money.into()),
        ("set_by", set_by.into()),
        ("irreversible", names(is_irreversible)),
        ("outlives_the_task", names(recurs)),
    ];
    all.extend(more.map(|(key, value)| (key.to_owned(), value)));
    all
}

fn describe(bundle: &Bundle, cases: &WorstCases<'_>) -> PrintableReport {
    let WorstCases { unattended, approved, daily } = cases;
    let terms = approved.terms;
    let mut report = PrintableReport::default();
    let measures =
        Vec::from_iter(approved.measures().into_iter().filter(|measure| !approved.upper_bound(*measure).is_zero()));
    let row = |measure: &Measure| {
        let figure = |case: &WorstCase<'_>| measure.show(case.upper_bound(*measure).amount);
        [measure.label(), figure(unattended), figure(approved), figure(daily)]
    };
    let a_day = format!("a day, per {}", join(["tenant".to_owned()].into_iter().chain(daily.shared_per())));
    report.heading(format!(
        "If its model is fully compromised, a `{}` task can do this in {}",
        terms.profile, terms.lifetime
    ));
    report.table(["", "unattended", "every approval given", &a_day], measures.iter().map(row));

    let needs_a_vote = |grant: &Grant| {
        if unattended.usable_grants().any(|other| other.tool.name == grant.tool.name) {
            ""
        } else {
            " (only with approval)"
        }
    };
    let effects = |grant: &Grant| format!("{}{}: {}", grant.tool.name, needs_a_vote(grant), join(&grant.tool.effects));
    let returned = |grant: &Grant| {
        let errors = grant.tool.returns.errors.then(|| "the system's errors".to_owned());
        let fields = join(grant.fields.iter().cloned().chain(errors));
        (!fields.is_empty()).then(|| format!("{}: {fields}", grant.tool.name))
    };
    let sent = approved.usable_grants().filter(|grant| grant.tool.has_recipients());
    let readers = join_or(workloads_of(bundle, terms), "whoever holds the task");
    report
        .list("Set by", measures.iter().filter_map(|measure| set_by(cases, *measure)))
        .list(&format!("Fields that leave, to {readers}"), approved.usable_grants().filter_map(returned))
        .list("Which records", approved.usable_grants().flat_map(records))
        .list("Sent to lookups, even by a call that is denied", sent_to_lookups(bundle, terms))
        .list("Whatever the model chooses", free_arguments(approved))
        .list("Left out of the request, where it then filters nothing", left_out(approved))
        .list("Sent and not counted, since its tool says that no money moves for it", not_moved(approved))
        .list(
            "Who can be reached",
            sent.map(|grant| format!("{}{}: {}", grant.tool.name, needs_a_vote(grant), outbound(grant))),
        )
        .list("Cannot be undone", approved.usable_grants().filter(is_irreversible).map(effects))
        .list(
            "Outlives the task, with a cost that is unmetered from then on",
            approved.usable_grants().filter(recurs).map(effects),
        )
        .list("Notes", notes(bundle, approved));
    report
}

/// The rules behind a figure. Those of the other two columns are given only where they differ.
fn set_by(cases: &WorstCases<'_>, measure: Measure) -> Option<String> {
    let rules_of = |case: &WorstCase<'_>| join(case.upper_bound(measure).set_by);
    let approved = rules_of(&cases.approved);
    let mut parts = Vec::new();
    if !approved.is_empty() {
        parts.push(approved.clone());
    }
    for (column, case) in [("unattended", &cases.unattended), ("a day", &cases.daily)] {
        let rules = rules_of(case);
        if !rules.is_empty() && rules != approved {
            parts.push(format!("{column}: {rules}"));
        }
    }
    (!parts.is_empty()).then(|| format!("{}: {}", measure.label(), parts.join("; ")))
}

fn notes(bundle: &Bundle, case: &WorstCase<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    let unknown = join(case.unknown_limits());
    if !unknown.is_empty() {
        notes.push(format!("{unknown} may set a lower limit once a task is open. Pass --input to see it."));
    }
    for grant in case.usable_grants().filter(|grant| grant.tool.currency.is_some() && grant.cost.is_none()) {
        notes.push(format!("The amounts in {} are unmetered: it has no cost.", grant.tool.name));
    }
    for tool in case.usable_grants().map(|grant| &grant.tool).filter(|tool| tool.currency.is_some()) {
        if tool.args.0.values().any(|field| field.kind.contains_type(&|kind| *kind == Type::Json)) {
            notes.push(format!("An amount inside the `json` that {} takes is unmetered.", tool.name));
        }
    }
    notes.extend(notes_on_lists(case));
    if let Some(delegation) = &case.terms.delegation {
        notes.push(format!(
            "It may open {} of {}. They spend its budgets, and add nothing above.",
            count(delegation.max_children, "task"),
            join(&delegation.profiles)
        ));
    }
    if bundle.catalog.has_policies || bundle.decision_point.is_some() {
        notes.push("Policies may lower these figures.".to_owned());
    }
    notes
}

/// What a read could return in a field, beyond the rows that the report counts.
fn notes_on_lists(case: &WorstCase<'_>) -> Vec<String> {
    let has_fields = |returns: &Returns| returns.shape != ResultShape::Text && !returns.fields.is_empty();
    let reads = case.usable_grants().filter(|grant| grant.tool.duty == Duty::Read && has_fields(&grant.tool.returns));
    let (counted, uncounted): (Vec<_>, Vec<_>) = reads.partition(|grant| counts_nested_records(grant, case.terms));
    let note = |grants: Vec<&Grant>, what: &str| {
        let tools = join(grants.iter().map(|grant| &grant.tool.name));
        (!tools.is_empty()).then(|| format!("If a field of {tools} holds {what}"))
    };
    let on_any_list = note(uncounted, "a list, only its bytes are bounded. A `rows` budget counts its records.");
    let on_plain_values =
        note(counted, "a list of plain values, only its bytes are bounded, unless its path ends in `[]`.");
    on_any_list.into_iter().chain(on_plain_values).collect()
}

fn counts_nested_records(grant: &Grant, terms: &Terms) -> bool {
    let has_row_budget = [&grant.budget, &terms.budget].iter().any(|budget| budget.0.contains_key(&Dimension::Rows));
    has_row_budget || grant.tool.returns.max_rows_in_record.is_some()
}

/// The workloads that a task of these terms, or a child of one, may be for.
fn workloads_of(bundle: &Bundle, terms: &Terms) -> Vec<String> {
    let routed =
        bundle.routes.iter().filter(|route| route.profiles.contains(&terms.profile)).flat_map(|route| &route.workloads);
    let delegated = terms.delegation.iter().flat_map(|delegation| &delegation.workloads);
    Vec::from_iter(BTreeSet::from_iter(routed.chain(delegated).map(ToString::to_string)))
}

/// The rules on each id and path, and those on the whole call.
fn records(grant: &Grant) -> Vec<String> {
    let name = &grant.tool.name;
    let names_one = |kind: &Type| matches!(kind, Type::Id | Type::Uuid | Type::Path);
    let is_wanted =
        |argument: &String| grant.tool.args.0.get(argument).is_some_and(|field| field.kind.contains_type(&names_one));
    let own = grant.args.iter().filter(|(argument, _)| is_wanted(argument));
    let own = own.map(|(argument, rules)| format!("{name}: {argument} {{{}}}", join(rules)));
    own.chain(grant.conditions.iter().map(|condition| format!("{name}: where {condition}"))).collect()
}

fn free_arguments(case: &WorstCase<'_>) -> Vec<String> {
    let of_grant = |grant: &Grant| {
        let free = grant.args.iter().filter(|(_, rules)| rules.iter().all(|rule| matches!(rule, Rule::Any)));
        Vec::from_iter(free.map(|(argument, _)| format!("{}.args.{argument}", grant.tool.name)))
    };
    case.usable_grants().flat_map(of_grant).collect()
}

fn left_out(case: &WorstCase<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for grant in case.usable_grants() {
        for OptionalValue { value, is_always_absent } in case.optional_values(grant) {
            let when = if is_always_absent { "always" } else { "if it is not given" };
            lines.push(format!("{}: {value}, {when}", grant.tool.name));
        }
    }
    lines
}

/// Every grant counts, since a call that can never run still has its rules checked. So do those of children.
fn sent_to_lookups(bundle: &Bundle, terms: &Terms) -> Vec<String> {
    let line =
        |sent: &LookupExposure| format!("{} to the lookup {}, on {}", join(&sent.values), sent.lookup, sent.system);
    let of_grant = |terms: &Terms, grant: &Grant| {
        Vec::from_iter(
            LookupExposure::of_grant(terms, grant).iter().map(|sent| format!("{}: {}", grant.tool.name, line(sent))),
        )
    };
    let mut lines = Vec::from_iter(terms.grants.values().flat_map(|grant| of_grant(terms, grant)));
    let children = terms.delegation.iter().flat_map(|delegation| &delegation.profiles);
    for child in children.filter_map(|name| bundle.profiles.get(name)) {
        let inherited = child.grants.values().filter(|grant| terms.grants.contains_key(&grant.tool.name));
        let of_calls = inherited.flat_map(|grant| of_grant(child, grant));
        lines.extend(of_calls.map(|text| format!("in a `{}` child, {text}", child.profile)));
        let of_inputs = LookupExposure::of_bindings(child);
        lines.extend(
            of_inputs.iter().map(|sent| format!("opening a `{}` child: {}, unmetered", child.profile, line(sent))),
        );
    }
    lines
}

fn not_moved(case: &WorstCase<'_>) -> Vec<String> {
    let tools = case.usable_grants().map(|grant| &grant.tool).filter(|tool| !tool.not_moved.is_empty());
    tools.map(|tool| format!("{}: {}", tool.name, join(&tool.not_moved))).collect()
}

/// To whom, and how much the model may write to them.
fn outbound(grant: &Grant) -> String {
    let to = grant.tool.sends_to.iter().filter_map(|name| Some(format!("{name} {{{}}}", join(grant.args.get(name)?))));
    let to = to.chain(grant.tool.sends_to_records.iter().map(|field| format!("whoever {field} names")));
    let is_text = |name: &String| {
        grant.tool.args.0.get(name).is_some_and(|field| field.kind.contains_type(&|kind| *kind == Type::Text))
    };
    let texts = grant.args.iter().filter(|(name, _)| is_text(name) && !grant.tool.sends_to.contains(name)).map(
        |(name, rules)| {
            let most = |rule: &Rule| match rule {
                Rule::MaxChars(most) => Some(format!("{most} characters")),
                Rule::Equals(_) | Rule::In(_) | Rule::OneOf(_) => Some("no words of its own".to_owned()),
                _ => None,
            };
            format!("{name}: {}", rules.iter().find_map(most).unwrap_or("any text".to_owned()))
        },
    );
    let to = join_or(to, "nothing");
    let texts = join(texts);
    if texts.is_empty() { to } else { format!("{to}, with {texts}") }
}

fn join_or(items: impl IntoIterator<Item = String>, if_none: &str) -> String {
    let joined = join(items);
    if joined.is_empty() { if_none.to_owned() } else { joined }
}

fn is_irreversible(grant: &&Grant) -> bool {
    !grant.tool.is_reversible()
}

fn recurs(grant: &&Grant) -> bool {
    grant.tool.write.as_ref().is_some_and(|write| write.recurs)
}
