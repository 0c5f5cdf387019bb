//! Plays an export of receipts through a candidate bundle.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use remit_bundle::scenario::Records;
use remit_bundle::{Allowance, Allowances, Bundle};
use remit_client::{ClientError, NewTask};
use remit_contract::{
    ActionId, Json, Outcome, Proof, ReasonCode, Root, Sources, State, TaskId, Tenant, Timestamp, Type, WorkloadId,
};
use remit_evidence::{ActionEntry, Event, EventKind, Payload, Receipt, Service, TaskEntry, Verdict};
use remit_stage::Clock;
use serde::Serialize;
use tonic::Code;

use super::operator::Operator;
use super::timeline::{Step, Timeline};
use super::{Call, Judged, as_input, as_proposed};
use crate::export::Entry;
use crate::sandbox::{Forgery, Sandbox, Task, add_approvers, refusal_apart};
use crate::terminal::Progress;

const EXAMPLES_KEPT: usize = 3;
/// A replay comes faster than the calls did, so the bundle's own `limits` would refuse it.
const CALLS_PER_MINUTE: u32 = 10_000_000;
/// They follow from the moment or from an operator, and from nothing in a bundle.
const PASSING: [ReasonCode; 8] = [
    ReasonCode::InvalidContract,
    ReasonCode::TaskEnded,
    ReasonCode::TaskQuarantined,
    ReasonCode::Stopped,
    ReasonCode::ApprovalExpired,
    ReasonCode::StateChanged,
    ReasonCode::ObjectBusy,
    ReasonCode::SystemUnavailable,
];
/// What a read that failed is charged only if it reached its system.
const CHARGED_ONCE_SENT: [&str; 2] = [".contacts", ".counterparties"];

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) unchanged: u64,
    /// Denials that no bundle had a part in.
    pub(crate) passed_over: u64,
    pub(crate) differences: BTreeMap<Difference, (u64, Vec<ActionId>)>,
}

struct Replay<'a> {
    sandbox: &'a Sandbox,
    operator: Operator,
    /// Each as it opened here, or what every one of its actions comes to if it did not.
    tasks: HashMap<TaskId, Result<Task, Judged>>,
    /// What became of each action here. Later tasks may name them.
    actions: HashMap<ActionId, Option<ActionId>>,
    waiting: HashMap<ActionId, Outcome>,
    /// The rules under which an action that could not be played may have caused a denial.
    untold: HashSet<(Option<Tenant>, String)>,
    findings: Findings,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Difference {
    pub(crate) profile: String,
    pub(crate) tool: String,
    pub(crate) was: Judged,
    pub(crate) would_be: Judged,
}

/// `entries` are in the order of the log.
pub(crate) async fn replay(candidate: &Bundle, entries: impl Iterator<Item = Result<Entry>>) -> Result<Findings> {
    let usual =
        Allowance { calls_per_minute: CALLS_PER_MINUTE, tasks_per_minute: CALLS_PER_MINUTE, ..Allowance::default() };
    let mut bundle = Bundle { allowances: Allowances { usual, ..Allowances::default() }, ..candidate.clone() };
    add_approvers(&mut bundle)?;
    Operator::add_to(&mut bundle)?;
    let sandbox = Sandbox::start(&bundle, Clock::stopped_at(Timestamp::from_millis(0)), Records::new(), None).await?;
    let mut replay = Replay {
        sandbox: &sandbox,
        operator: Operator::of(&sandbox).await?,
        tasks: HashMap::new(),
        actions: HashMap::new(),
        waiting: HashMap::new(),
        untold: HashSet::new(),
        findings: Findings::default(),
    };
    let mut timeline = Timeline::default();
    let mut progress = Progress::new("receipts replayed");
    for entry in entries {
        let Entry { mut receipt, payload, .. } = entry?;
        // The candidate may have a tool that was unknown then, and whose name only the payload has.
        receipt.action = receipt.action.map(|action| action.with_words_from(payload.as_ref()));
        timeline.push(receipt, payload);
        while let Some(step) = timeline.pop_settled() {
            replay.play(&step).await?;
            progress.add(1);
        }
    }
    while let Some(step) = timeline.pop() {
        replay.play(&step).await?;
        progress.add(1);
    }
    Ok(replay.findings)
}

impl Replay<'_> {
    async fn play(&mut self, step: &Step) -> Result<()> {
        let Step { receipt, payload, .. } = step;
        self.sandbox.clock.advance(step.at.since(self.sandbox.clock.now()));
        match (&receipt.task, &receipt.action, &receipt.event) {
            (Some(task), Some(action), _) if self.waiting.contains_key(&action.id) => {
                self.resume(step, task, action).await
            }
            (_, Some(action), _) if self.actions.contains_key(&action.id) => {
                self.settle(action, payload.as_ref()).await
            }
            (Some(task), Some(action), _) => self.propose(step, task, action).await,
            (Some(task), _, Some(event)) if event.kind.opens_a_task() => {
                let opened = self.open(receipt, task, event, payload.as_ref()).await?;
                self.tasks.insert(task.task.clone(), opened);
                Ok(())
            }
            (_, _, Some(event)) => self.intervene(receipt, event).await,
            _ => Ok(()),
        }
    }

    /// A stop or a task's end needs no playing: what it denied is passed over.
    async fn intervene(&self, receipt: &Receipt, event: &Event) -> Result<()> {
        let task = match receipt.task.as_ref().map(|entry| self.tasks.get(&entry.task)) {
            Some(Some(Ok(task))) => Some(&task.opened.task),
            Some(_) => return Ok(()),
            None => None,
        };
        match (event.kind, task, &event.detail) {
            (EventKind::Released, Some(task), _) => self.operator.release(task).await,
            (EventKind::Replenished, _, Some(detail)) => {
                self.operator.replenish(task, receipt.tenant.clone().unwrap_or_default(), detail).await
            }
            _ => Ok(()),
        }
    }

    async fn open(
        &self,
        receipt: &Receipt,
        entry: &TaskEntry,
        event: &Event,
        payload: Option<&Payload>,
    ) -> Result<Result<Task, Judged>> {
        let (sandbox, tenant) = (self.sandbox, receipt.tenant.clone().unwrap_or_default());
        let Some(terms) = sandbox.bundle.profiles.get(&entry.profile) else {
            return Ok(Err(denied("there being no such profile")));
        };
        let Some(Payload {
            inputs: Some(Json::Object(inputs)),
            bindings: Some(Json::Object(bound)),
            sources: Some(sources),
            ..
        }) = payload
        else {
            return Ok(Err(cannot_tell("its task's inputs were erased or withheld")));
        };
        if let Some(missing) = Sources::of(terms).beyond(sources) {
            return Ok(Err(cannot_tell(format!("{missing} was not recorded"))));
        }
        let is_unplayed = |input: &Json| input.as_text().and_then(|text| self.actions.get(text)) == Some(&None);
        if inputs.values().any(is_unplayed) {
            return Ok(Err(cannot_tell("the action that its task follows could not be played")));
        }
        let mut forgery =
            Forgery::new(terms, inputs, [entry.principal.as_str(), local(entry.workload.as_str()), tenant.as_str()]);
        for binding in terms.bindings.iter().filter(|binding| binding.action_of.is_none()) {
            let is_read = binding.value.draws_on(&|root| matches!(root, Root::Lookup(..)));
            if let Some(value) = if is_read { bound.get(&binding.name).cloned() } else { forgery.value(&binding.value) }
            {
                forgery.place(&binding.value, value.clone());
                forgery.name(Root::Task(binding.name.clone()), value);
            }
        }
        sandbox.systems.replace(forgery.records);

        let own_id = |(name, text): (String, String)| {
            let here = text.parse::<ActionId>().ok().and_then(|id| self.actions.get(&id)?.clone());
            (name, here.map_or(text, |id| id.to_string()))
        };
        let (workload, inputs): (WorkloadId, _) =
            (local(entry.workload.as_str()).parse()?, inputs.iter().map(as_input).map(own_id).collect());
        let (mut agent, wanted) =
            (sandbox.client(workload.as_str()).await?, NewTask { profile: entry.profile.clone(), workload, inputs });
        let router = sandbox.client(local(&event.by)).await?;
        let opened = match entry.parent.as_ref().map(|parent| self.tasks.get(parent)) {
            Some(Some(Ok(parent))) => parent.agent.delegate_task(&parent.opened.contract, wanted).await,
            Some(Some(Err(judged))) => return Ok(Err(judged.clone())),
            Some(None) => return Ok(Err(cannot_tell("its parent opened before these receipts begin"))),
            None if event.kind == EventKind::BrokeGlass => {
                agent = router.clone();
                router.break_glass(&entry.profile, &tenant, wanted.inputs, "a replay").await
            }
            None => router.open_task(wanted, &entry.principal, &tenant).await,
        };
        let opened = refusal_apart(opened)?.map_err(|refusal| Judged::unopened(&refusal));
        Ok(opened.map(|opened| Task { opened, router, agent }))
    }

    async fn propose(&mut self, step: &Step, entry: &TaskEntry, action: &ActionEntry) -> Result<()> {
        let payload = step.payload.as_ref();
        self.actions.insert(action.id.clone(), None);
        if self.is_passing(step, action) {
            self.findings.passed_over += 1;
            self.catch_up(entry, action).await?;
            return self.count_denial(entry, action).await;
        }
        let would_be = match (self.tasks.get(&entry.task).cloned(), self.call(action, payload)) {
            (None, _) => cannot_tell("its task opened before these receipts begin"),
            (Some(Err(judged)), _) => judged,
            (_, None) => cannot_tell("its arguments were erased or withheld"),
            (Some(Ok(task)), Some(call)) => self.play_call(&task, call, action, payload).await?,
        };
        if action.state == State::FailedBeforeEffect {
            self.catch_up(entry, action).await?;
        }
        if matches!(would_be, Judged::CannotTell { .. }) && action.state != State::Denied {
            let shared = action.budgets.iter().map(|reading| reading.budget.clone());
            let shared = shared.filter(|budget| budget.starts_with("budgets."));
            let rules = shared.chain(["once_per", "follows"].map(|key| format!("{}.{key}", action.tool)));
            self.untold.extend(rules.map(|rule| (step.receipt.tenant.clone(), rule)));
        }
        match Judged::of(action.state, action.reason.as_ref()) {
            was if was.is_like(&would_be) => self.findings.unchanged += 1,
            was => self.note(entry, action, was, self.doubt(step, action).unwrap_or(would_be)),
        }
        Ok(())
    }

    async fn play_call(
        &mut self,
        task: &Task,
        mut call: Call<'_>,
        action: &ActionEntry,
        payload: Option<&Payload>,
    ) -> Result<Judged> {
        if self.is_a_read_that_arrived(task, action).await? {
            call.state = State::Unknown;
        }
        let outcome = match call.propose(self.sandbox, task).await {
            Err(ClientError::Refused { code: Code::ResourceExhausted, .. }) => {
                return Ok(denied("its tool having had too many setbacks"));
            }
            outcome => outcome?,
        };
        self.actions.insert(action.id.clone(), outcome.action.clone());
        match (action.state, outcome.state, &outcome.action) {
            (State::PendingApproval, State::PendingApproval, _) if !outcome.replayed => {
                self.waiting.insert(action.id.clone(), outcome.clone());
            }
            (State::Denied, State::PendingApproval, Some(id)) if !outcome.replayed => self.sandbox.withdraw(id).await?,
            (State::PendingApproval | State::Denied, ..) => {}
            _ => call.approve(self.sandbox, task, &outcome).await?,
        }
        self.judge(&outcome, payload).await
    }

    /// A call that came to nothing may have sent bytes all the same. Its receipt has only their running total, which
    /// holds here only while nothing has come out differently.
    async fn catch_up(&self, entry: &TaskEntry, action: &ActionEntry) -> Result<()> {
        match self.tasks.get(&entry.task) {
            Some(Ok(task)) if self.findings.differences.is_empty() => {
                self.sandbox.catch_up_bytes_sent(task, &action.tool, &action.budgets).await
            }
            _ => Ok(()),
        }
    }

    /// Whether it is a denial that follows from the moment, and that no bundle would bring about again here.
    fn is_passing(&self, step: &Step, action: &ActionEntry) -> bool {
        let Some(reason) = action.reason.as_ref().filter(|_| action.state == State::Denied) else { return false };
        let outside = action.policies.as_ref().and_then(|ruling| ruling.outside.as_ref());
        let was_refused_outside = self.sandbox.bundle.decision_point.is_some() && outside.is_some_and(|it| !it.allowed);
        // The intake knows no bundle, and what it refuses as too large is not kept.
        let was_too_large = action.stage == Service::ProposerIntake;
        let had_drifted = reason.code == ReasonCode::ToolNotGranted && reason.rule.ends_with(".call.schema");
        // A stand-in takes no time.
        let was_too_slow = reason.code == ReasonCode::BudgetExhausted && reason.rule.ends_with(".compute_s");
        PASSING.contains(&reason.code)
            || step.was_crowded_out
            || was_refused_outside
            || was_too_large
            || had_drifted
            || was_too_slow
    }

    /// Spends the `denials` that a denial which is passed over did, by a call that no tool takes.
    async fn count_denial(&self, entry: &TaskEntry, action: &ActionEntry) -> Result<()> {
        let is_counted = action.reason.as_ref().is_some_and(|reason| reason.code.is_counted());
        if let Some(Ok(task)) = self.tasks.get(&entry.task).filter(|_| is_counted) {
            task.propose(&action.tool, &Json::Null).await?;
        }
        Ok(())
    }

    /// Why a denial that does not come again here shows nothing of the candidate.
    fn doubt(&self, step: &Step, action: &ActionEntry) -> Option<Judged> {
        let reason = action.reason.as_ref().filter(|_| action.state == State::Denied)?;
        if self.untold.contains(&(step.receipt.tenant.clone(), reason.rule.clone())) {
            return Some(cannot_tell("an earlier action that may have caused its denial could not be played"));
        }
        let explanation = step.payload.as_ref()?.explanation.as_ref()?;
        explanation.place.ends_with(".under").then(|| cannot_tell("where its path's links led was not recorded"))
    }

    /// A read that failed has one state whether it was sent or not. Only its receipt's budgets tell which.
    async fn is_a_read_that_arrived(&self, task: &Task, action: &ActionEntry) -> Result<bool> {
        if action.state != State::FailedBeforeEffect || action.idempotency_key.is_some() {
            return Ok(false);
        }
        let before = self.operator.budgets(&task.opened.task).await?;
        let mut telling =
            action.budgets.iter().filter(|after| CHARGED_ONCE_SENT.iter().any(|name| after.budget.ends_with(name)));
        Ok(telling.any(|after| before.iter().any(|own| own.budget == after.budget && own.used != after.used)))
    }

    /// Ends an action's wait here as it really ended. Those vote who really did.
    async fn resume(&mut self, step: &Step, entry: &TaskEntry, action: &ActionEntry) -> Result<()> {
        // It was approved and then delayed, and waits on.
        if action.state == State::PendingApproval {
            return Ok(());
        }
        let payload = step.payload.as_ref();
        let (Some(Outcome { action: Some(id), .. }), Some(Ok(task))) =
            (self.waiting.remove(&action.id), self.tasks.get(&entry.task).cloned())
        else {
            return Ok(());
        };
        if action.reason.as_ref().is_some_and(|reason| reason.code == ReasonCode::ApprovalRefused) {
            self.sandbox.decide(&task, &id, Verdict::Reject).await?;
            return self.sandbox.withdraw(&id).await;
        }
        let Some(call) = self.call(action, payload).filter(|_| !self.is_passing(step, action)) else {
            self.sandbox.withdraw(&id).await?;
            return self.count_denial(entry, action).await;
        };
        call.script(self.sandbox);
        let voters = action.votes.iter().map(|vote| local(&vote.voter));
        let outcome = self.sandbox.vote(voters, &task, &id, Verdict::Approve).await?;
        let would_be = match self.judge(&outcome, payload).await? {
            Judged::NeedsApproval { .. } if action.votes.iter().any(|vote| vote.proof == Proof::Login) => {
                cannot_tell("the groups of those who voted were not recorded")
            }
            Judged::NeedsApproval { rule } => {
                Judged::NeedsApproval { rule: format!("{rule}, even with the votes that it had") }
            }
            other => other,
        };
        let was = Judged::of(action.state, action.reason.as_ref());
        if !was.is_like(&would_be) {
            // It was counted when it began to wait.
            self.findings.unchanged = self.findings.unchanged.saturating_sub(1);
            self.note(entry, action, was, self.doubt(step, action).unwrap_or(would_be));
        }
        if action.state == State::Denied {
            self.sandbox.withdraw(&id).await
        } else {
            call.approve(self.sandbox, &task, &outcome).await
        }
    }

    /// Settles an action that was sent, as its reconcile query or an operator did.
    async fn settle(&self, action: &ActionEntry, payload: Option<&Payload>) -> Result<()> {
        let Some(Some(id)) = self.actions.get(&action.id) else { return Ok(()) };
        if !action.state.had_effect() && !action.state.is_failure() {
            return Ok(());
        }
        let is_settled = self.operator.resolve(id, action.state, action.external_reference.clone()).await?;
        let tool =
            self.sandbox.bundle.catalog.tools.get(&*action.tool).filter(|_| is_settled && action.state.had_effect());
        match tool.and_then(|tool| self.call(action, payload)?.reply(tool)) {
            Some(reply) => self.sandbox.disclose(id, &reply).await,
            None => Ok(()),
        }
    }

    fn note(&mut self, entry: &TaskEntry, action: &ActionEntry, was: Judged, would_be: Judged) {
        let difference = Difference { profile: entry.profile.to_string(), tool: action.tool.clone(), was, would_be };
        let (count, examples) = self.findings.differences.entry(difference).or_default();
        *count += 1;
        examples.extend((examples.len() < EXAMPLES_KEPT).then(|| action.id.clone()));
    }

    /// Also puts the recorded records in the systems' place.
    fn call<'c>(&self, action: &'c ActionEntry, payload: Option<&'c Payload>) -> Option<Call<'c>> {
        let (payload, tools) = (payload?, &self.sandbox.bundle.catalog.tools);
        let recorded = payload.records.iter().flat_map(|records| &records.0);
        self.sandbox.systems.replace(Records::from_iter(
            recorded.map(|it| ((it.lookup.clone(), it.params.clone()), it.fields.clone())),
        ));
        let arguments = match (payload.arguments.as_ref()?, tools.get(&*action.tool)) {
            // They did not have their types, so they are the agent's own text.
            (Json::String(text), _) => Json::parse(text).unwrap_or(Json::Null),
            (canonical, Some(tool)) => as_proposed(canonical, &Type::Record(tool.args.clone())),
            (canonical, None) => canonical.clone(),
        };
        Some(Call {
            tool: &action.tool,
            arguments,
            state: action.state,
            result: payload.result.as_ref(),
            reference: action.external_reference.as_deref(),
            error_text: payload.error_text.as_deref(),
        })
    }

    async fn judge(&self, outcome: &Outcome, recorded: Option<&Payload>) -> Result<Judged> {
        if outcome.replayed {
            return Ok(Judged::Repeat);
        }
        let judged = Judged::of(outcome.state, outcome.reason.as_ref());
        let Some(payload) =
            self.sandbox.record(outcome).await?.map(|it| it.payload).filter(|_| judged != Judged::Allowed)
        else {
            return Ok(judged);
        };
        let known = Vec::from_iter(recorded.iter().flat_map(|it| &it.records).flat_map(|records| &records.0));
        for read in payload.records.iter().flat_map(|records| &records.0) {
            let same = known.iter().find(|it| (&it.lookup, &it.params) == (&read.lookup, &read.params));
            if !same.is_some_and(|it| covers(&it.fields, &read.fields)) {
                return Ok(cannot_tell(format!("it needs more of the lookup `{}` than was recorded", read.lookup)));
            }
        }
        Ok(payload.explanation.filter(|_| outcome.state == State::Denied).map_or(judged, |it| denied(it.place)))
    }
}

/// Whether each field that was read here had been read then, if only to find it missing.
fn covers(recorded: &Json, read: &Json) -> bool {
    match (recorded, read) {
        (Json::Object(known), Json::Object(wanted)) => {
            wanted.iter().all(|(name, it)| known.get(name).is_some_and(|own| covers(own, it)))
        }
        (Json::Array(known), Json::Array(wanted)) => known.iter().zip(wanted).all(|(own, it)| covers(own, it)),
        _ => true,
    }
}

/// The sandbox has a trust domain of its own.
fn local(id: &str) -> &str {
    id.strip_prefix("spiffe://").and_then(|rest| rest.split_once('/')).map_or(id, |(_, path)| path)
}

fn denied(rule: impl Into<String>) -> Judged {
    Judged::Denied { rule: rule.into() }
}

fn cannot_tell(why: impl Into<String>) -> Judged {
    Judged::CannotTell { why: why.into() }
}
