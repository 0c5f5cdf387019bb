//! Plays one receipt at a time in a harness, and notes where the candidate bundle decides otherwise.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use remit_bundle::scenario::LookupRecords;
use remit_client::{ClientError, NewTask};
use remit_contract::language::reference::Root;
use remit_contract::language::value_type::Type;
use remit_evidence::receipt::{ActionEntry, Event, EventKind, Payload, Receipt, TaskEntry};
use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use remit_types::approval::Proof;
use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::names::{ActionId, TaskId, Tenant, WorkloadId};
use remit_types::outcome::{Outcome, ReasonCode, State};
use tonic::Code;

use super::operator::ReplayOperator;
use super::report::{ReplayDifference, ReplayReport};
use super::timeline::{TimelineStep, denial_reason};
use crate::harness::fake_records::{FakeRecords, TaskOwner};
use crate::harness::{Harness, HarnessTask, split_refusal};
use crate::judgement::Judgement;
use crate::observed_call::{ObservedCall, as_input};

const EXAMPLES_KEPT: usize = 3;
/// They follow from the moment or from an operator, and from nothing in a bundle.
const CIRCUMSTANTIAL_REASONS: [ReasonCode; 8] = [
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

pub(super) struct Replayer<'a> {
    harness: &'a Harness,
    operator: ReplayOperator,
    /// Each as it opened here, or what every one of its actions comes to if it did not.
    tasks: HashMap<TaskId, Result<HarnessTask, Judgement>>,
    /// What became of each action here. Later tasks may name them.
    actions: HashMap<ActionId, Option<ActionId>>,
    waiting: HashMap<ActionId, Outcome>,
    /// The tenant and tool of each approved action that waits for its system. It held its once-key, as it does not here.
    slowed_down: HashMap<ActionId, (Option<Tenant>, String)>,
    /// The rules under which an action that could not be played may have caused a denial.
    doubtful_rules: HashSet<(Option<Tenant>, String)>,
    report: ReplayReport,
}

impl<'a> Replayer<'a> {
    /// The harness's bundle must have had [`ReplayOperator::add_to`].
    pub(super) async fn new(harness: &'a Harness) -> Result<Self> {
        Ok(Self {
            harness,
            operator: ReplayOperator::of(harness).await?,
            tasks: HashMap::new(),
            actions: HashMap::new(),
            waiting: HashMap::new(),
            slowed_down: HashMap::new(),
            doubtful_rules: HashSet::new(),
            report: ReplayReport::default(),
        })
    }

    pub(super) fn into_report(self) -> ReplayReport {
        self.report
    }

    pub(super) async fn play(&mut self, step: &TimelineStep) -> Result<()> {
        let TimelineStep { receipt, payload, .. } = step;
        self.harness.clock.advance(step.at.since(self.harness.clock.now()));
        match (&receipt.task, &receipt.action, &receipt.event) {
            (Some(task), Some(action), _) if self.waiting.contains_key(&action.id) => {
                self.resume(step, task, action).await
            }
            (_, Some(action), _) if self.actions.contains_key(&action.id) => {
                self.settle(action, payload.as_ref()).await
            }
            (Some(task), Some(action), _) => self.propose(step, task, action).await,
            (Some(task), _, Some(event)) if event.kind.opens_task() => {
                let opened = self.open(receipt, task, event, payload.as_ref()).await?;
                self.tasks.insert(task.task.clone(), opened);
                Ok(())
            }
            (_, _, Some(event)) => self.play_operator_event(receipt, event).await,
            _ => Ok(()),
        }
    }

    /// A stop or a task's end needs no playing: what it denied is passed over.
    async fn play_operator_event(&self, receipt: &Receipt, event: &Event) -> Result<()> {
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
    ) -> Result<Result<HarnessTask, Judgement>> {
        let harness = self.harness;
        let tenant = receipt.tenant.clone().unwrap_or_default();
        let Some(terms) = harness.bundle.profiles.get(&entry.profile) else {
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
        if let Some(missing) = remit_contract::task::recording::data_sources(terms).first_unrecorded(sources) {
            return Ok(Err(cannot_tell(format!("{missing} was not recorded"))));
        }
        let is_unplayed = |input: &Json| input.as_text().and_then(|text| self.actions.get(text)) == Some(&None);
        if inputs.values().any(is_unplayed) {
            return Ok(Err(cannot_tell("the action that its task follows could not be played")));
        }

        // Makes up the records from which the issuer will bind the same values again.
        let owner = TaskOwner {
            principal: entry.principal.as_str(),
            workload: without_trust_domain(entry.workload.as_str()),
            tenant: tenant.as_str(),
        };
        let mut fakes = FakeRecords::new(terms, inputs, owner);
        for binding in terms.bindings.iter().filter(|binding| binding.action_of.is_none()) {
            let is_read = binding.value.depends_on(&|root| matches!(root, Root::Lookup(..)));
            let value = if is_read { bound.get(&binding.name).cloned() } else { fakes.value(&binding.value) };
            if let Some(value) = value {
                fakes.set(&binding.value, value.clone());
                fakes.define(Root::Task(binding.name.clone()), value);
            }
        }
        harness.systems.replace_records(fakes.records);

        let own_id = |(name, text): (String, String)| {
            let here = text.parse::<ActionId>().ok().and_then(|id| self.actions.get(&id)?.clone());
            (name, here.map_or(text, |id| id.to_string()))
        };
        let workload: WorkloadId = without_trust_domain(entry.workload.as_str()).parse()?;
        let inputs = inputs.iter().map(as_input).map(own_id).collect();
        let mut agent = harness.client(workload.as_str()).await?;
        let wanted = NewTask { profile: entry.profile.clone(), workload, inputs };
        let router = harness.client(without_trust_domain(&event.by)).await?;

        let opened = match entry.parent.as_ref().map(|parent| self.tasks.get(parent)) {
            Some(Some(Ok(parent))) => parent.agent.delegate_task(&parent.opened.contract, wanted).await,
            Some(Some(Err(judgement))) => return Ok(Err(judgement.clone())),
            Some(None) => return Ok(Err(cannot_tell("its parent opened before these receipts begin"))),
            None if event.kind == EventKind::BrokeGlass => {
                agent = router.clone();
                router.break_glass(&entry.profile, &tenant, wanted.inputs, "a replay").await
            }
            None => router.open_task(wanted, &entry.principal, &tenant).await,
        };
        let opened = split_refusal(opened)?.map_err(|refusal| Judgement::unopened(&refusal));
        Ok(opened.map(|opened| HarnessTask { opened, router, agent }))
    }

    async fn propose(&mut self, step: &TimelineStep, entry: &TaskEntry, action: &ActionEntry) -> Result<()> {
        let payload = step.payload.as_ref();
        self.actions.insert(action.id.clone(), None);
        if self.is_circumstantial(step, action) {
            self.report.not_judged += 1;
            self.catch_up(entry, action).await?;
            return self.count_denial(entry, action).await;
        }

        let would_be = match (self.tasks.get(&entry.task).cloned(), self.load_call(action, payload)) {
            (None, _) => cannot_tell("its task opened before these receipts begin"),
            (Some(Err(judgement)), _) => judgement,
            (_, None) => cannot_tell("its arguments were erased or withheld"),
            (Some(Ok(task)), Some(call)) => self.play_call(&task, call, action, payload).await?,
        };
        if action.state == State::FailedBeforeEffect {
            self.catch_up(entry, action).await?;
        }

        if matches!(would_be, Judgement::CannotTell { .. }) && action.state != State::Denied {
            let shared = action.budgets.iter().map(|reading| reading.budget.clone());
            let shared = shared.filter(|budget| budget.starts_with("budgets."));
            let rules = shared.chain(["once_per", "follows"].map(|key| format!("{}.{key}", action.tool)));
            self.doubtful_rules.extend(rules.map(|rule| (step.receipt.tenant.clone(), rule)));
        }

        let was = Judgement::of(action.state, action.reason.as_ref());
        if was.is_same_kind(&would_be) {
            self.report.unchanged += 1;
        } else {
            self.add_difference(entry, action, was, self.doubt(step, action).unwrap_or(would_be));
        }
        Ok(())
    }

    async fn play_call(
        &mut self,
        task: &HarnessTask,
        mut call: ObservedCall<'_>,
        action: &ActionEntry,
        payload: Option<&Payload>,
    ) -> Result<Judgement> {
        if self.is_read_that_was_sent(task, action).await? {
            call.state = State::Unknown;
        }
        let outcome = match call.propose(self.harness, task).await {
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
            (State::Denied, State::PendingApproval, Some(id)) if !outcome.replayed => self.harness.withdraw(id).await?,
            (State::PendingApproval | State::Denied, ..) => {}
            _ => call.approve(self.harness, task, &outcome).await?,
        }
        self.judge(&outcome, payload).await
    }

    /// A call that came to nothing may have sent bytes all the same. Its receipt has only their running total, which
    /// holds here only while nothing has come out differently.
    async fn catch_up(&self, entry: &TaskEntry, action: &ActionEntry) -> Result<()> {
        match self.tasks.get(&entry.task) {
            Some(Ok(task)) if self.report.differences.is_empty() => {
                self.harness.catch_up_bytes_sent(task, &action.tool, &action.budgets).await
            }
            _ => Ok(()),
        }
    }

    /// Whether it follows from the moment, so that no bundle would bring it about again here.
    fn is_circumstantial(&self, step: &TimelineStep, action: &ActionEntry) -> bool {
        // A call that was told to slow down used nothing up. It is judged when it is proposed again.
        if action.retry_after_s.is_some() {
            return true;
        }
        let Some(reason) = denial_reason(action) else { return false };
        let met_a_slowed_action = reason.code == ReasonCode::DuplicateAction
            && self.slowed_down.values().any(|(tenant, tool)| *tenant == step.receipt.tenant && *tool == action.tool);
        let external = action.policies.as_ref().and_then(|policy_decision| policy_decision.external.as_ref());
        let was_refused_externally =
            self.harness.bundle.decision_point.is_some() && external.is_some_and(|answer| !answer.allowed);
        // The intake knows no bundle, and what it refuses as too large is not kept.
        let was_too_large = action.stage == Service::ProposerIntake;
        let had_drifted = reason.code == ReasonCode::ToolNotGranted && reason.rule.ends_with(".call.schema");
        // A stand-in takes no time.
        let was_too_slow = reason.code == ReasonCode::BudgetExhausted && reason.rule.ends_with(".compute_s");
        CIRCUMSTANTIAL_REASONS.contains(&reason.code)
            || step.was_crowded_out
            || was_refused_externally
            || was_too_large
            || had_drifted
            || was_too_slow
            || met_a_slowed_action
    }

    /// A denial that is not judged still spent one of the task's `denials`. This spends one here too, by a call that no
    /// tool accepts.
    async fn count_denial(&self, entry: &TaskEntry, action: &ActionEntry) -> Result<()> {
        let is_counted = action.reason.as_ref().is_some_and(|reason| reason.code.spends_denials_budget());
        if is_counted && let Some(Ok(task)) = self.tasks.get(&entry.task) {
            task.propose(&action.tool, &Json::Null).await?;
        }
        Ok(())
    }

    /// If a recorded denial does not recur for want of something that the receipts lack, says what that is.
    fn doubt(&self, step: &TimelineStep, action: &ActionEntry) -> Option<Judgement> {
        let reason = denial_reason(action)?;
        if self.doubtful_rules.contains(&(step.receipt.tenant.clone(), reason.rule.clone())) {
            return Some(cannot_tell("an earlier action that may have caused its denial could not be played"));
        }
        let explanation = step.payload.as_ref()?.explanation.as_ref()?;
        explanation.place.ends_with(".under").then(|| cannot_tell("where its path's links led was not recorded"))
    }

    /// A read that failed has one state whether it was sent or not. Only its receipt's budgets tell which.
    async fn is_read_that_was_sent(&self, task: &HarnessTask, action: &ActionEntry) -> Result<bool> {
        if action.state != State::FailedBeforeEffect || action.idempotency_key.is_some() {
            return Ok(false);
        }
        let before = self.operator.budgets(&task.opened.task).await?;
        let mut telling =
            action.budgets.iter().filter(|after| CHARGED_ONCE_SENT.iter().any(|name| after.budget.ends_with(name)));
        Ok(telling.any(|after| before.iter().any(|own| own.budget == after.budget && own.used != after.used)))
    }

    /// Ends an action's wait here as it really ended, with the votes of those who really voted.
    async fn resume(&mut self, step: &TimelineStep, entry: &TaskEntry, action: &ActionEntry) -> Result<()> {
        // It was approved and then delayed, and waits on.
        if action.state == State::PendingApproval {
            if action.retry_after_s.is_none() {
                return Ok(());
            }
            self.slowed_down.insert(action.id.clone(), (step.receipt.tenant.clone(), action.tool.clone()));
            return self.catch_up(entry, action).await;
        }
        self.slowed_down.remove(&action.id);
        let payload = step.payload.as_ref();
        let Some(Outcome { action: Some(id), .. }) = self.waiting.remove(&action.id) else { return Ok(()) };
        let Some(Ok(task)) = self.tasks.get(&entry.task).cloned() else { return Ok(()) };
        if action.reason.as_ref().is_some_and(|reason| reason.code == ReasonCode::ApprovalRefused) {
            self.harness.decide(&task, &id, VoteVerdict::Reject).await?;
            return self.harness.withdraw(&id).await;
        }
        let is_circumstantial = self.is_circumstantial(step, action);
        let call = match self.load_call(action, payload) {
            Some(call) if !is_circumstantial => call,
            _ => {
                self.harness.withdraw(&id).await?;
                return self.count_denial(entry, action).await;
            }
        };

        call.script_reply(self.harness);
        let voters = action.votes.iter().map(|vote| without_trust_domain(&vote.voter));
        let outcome = self.harness.vote(voters, &task, &id, VoteVerdict::Approve).await?;
        let would_be = match self.judge(&outcome, payload).await? {
            Judgement::NeedsApproval { .. } if action.votes.iter().any(|vote| vote.proof == Proof::Login) => {
                cannot_tell("the groups of those who voted were not recorded")
            }
            Judgement::NeedsApproval { rule } => {
                Judgement::NeedsApproval { rule: format!("{rule}, even with the votes that it had") }
            }
            other => other,
        };

        let was = Judgement::of(action.state, action.reason.as_ref());
        if !was.is_same_kind(&would_be) {
            // It was counted when it began to wait.
            self.report.unchanged = self.report.unchanged.saturating_sub(1);
            self.add_difference(entry, action, was, self.doubt(step, action).unwrap_or(would_be));
        }
        if action.state == State::Denied {
            self.harness.withdraw(&id).await
        } else {
            call.approve(self.harness, &task, &outcome).await
        }
    }

    /// Settles an action that was sent, as its reconcile query or an operator did.
    async fn settle(&self, action: &ActionEntry, payload: Option<&Payload>) -> Result<()> {
        let Some(Some(id)) = self.actions.get(&action.id) else { return Ok(()) };
        if !action.state.had_effect() && !action.state.is_failure() {
            return Ok(());
        }
        let is_settled = self.operator.resolve(id, action.state, action.external_reference.clone()).await?;
        if !is_settled || !action.state.had_effect() {
            return Ok(());
        }
        let tool = self.harness.bundle.catalog.tools.get(&*action.tool);
        match tool.and_then(|tool| self.load_call(action, payload)?.reply(tool)) {
            Some(reply) => self.harness.record_reply(id, &reply).await,
            None => Ok(()),
        }
    }

    fn add_difference(&mut self, entry: &TaskEntry, action: &ActionEntry, was: Judgement, would_be: Judgement) {
        let difference =
            ReplayDifference { profile: entry.profile.to_string(), tool: action.tool.clone(), was, would_be };
        let affected = self.report.differences.entry(difference).or_default();
        affected.count += 1;
        if affected.examples.len() < EXAMPLES_KEPT {
            affected.examples.push(action.id.clone());
        }
    }

    /// The call that a receipt records. It also gives the scripted systems the records that the call was checked
    /// against.
    fn load_call<'c>(&self, action: &'c ActionEntry, payload: Option<&'c Payload>) -> Option<ObservedCall<'c>> {
        let payload = payload?;
        let tools = &self.harness.bundle.catalog.tools;
        let recorded = payload.records.iter().flat_map(|records| &records.0);
        self.harness.systems.replace_records(LookupRecords::from_iter(
            recorded.map(|record| ((record.lookup.clone(), record.params.clone()), record.fields.clone())),
        ));
        let arguments = match (payload.arguments.as_ref()?, tools.get(&*action.tool)) {
            // They did not have their types, so they are the agent's own text.
            (Json::String(text), _) => Json::parse(text).unwrap_or(Json::Null),
            (canonical, Some(tool)) => as_proposed(canonical, &Type::Record(tool.args.clone())),
            (canonical, None) => canonical.clone(),
        };
        Some(ObservedCall {
            tool: &action.tool,
            arguments,
            state: action.state,
            result: payload.result.as_ref(),
            reference: action.external_reference.as_deref(),
            error_text: payload.error_text.as_deref(),
        })
    }

    async fn judge(&self, outcome: &Outcome, recorded: Option<&Payload>) -> Result<Judgement> {
        if outcome.replayed {
            return Ok(Judgement::Repeat);
        }
        let judgement = Judgement::of(outcome.state, outcome.reason.as_ref());
        if judgement == Judgement::Allowed {
            return Ok(judgement);
        }
        let Some(record) = self.harness.action_record(outcome).await? else { return Ok(judgement) };
        let payload = record.payload;

        let known = Vec::from_iter(recorded.iter().flat_map(|payload| &payload.records).flat_map(|records| &records.0));
        for read in payload.records.iter().flat_map(|records| &records.0) {
            let same = known.iter().find(|record| (&record.lookup, &record.params) == (&read.lookup, &read.params));
            if !same.is_some_and(|record| covers(&record.fields, &read.fields)) {
                return Ok(cannot_tell(format!("it needs more of the lookup `{}` than was recorded", read.lookup)));
            }
        }
        if outcome.state == State::Denied
            && let Some(explanation) = payload.explanation
        {
            return Ok(denied(explanation.place));
        }
        Ok(judgement)
    }
}

/// Whether each field that was read here had been read then, if only to find it missing.
fn covers(recorded: &Json, read: &Json) -> bool {
    match (recorded, read) {
        (Json::Object(known), Json::Object(wanted)) => {
            wanted.iter().all(|(name, value)| known.get(name).is_some_and(|own| covers(own, value)))
        }
        (Json::Array(known), Json::Array(wanted)) => known.iter().zip(wanted).all(|(own, value)| covers(own, value)),
        _ => true,
    }
}

/// The path of a SPIFFE ID, since the harness has a trust domain of its own.
fn without_trust_domain(id: &str) -> &str {
    id.strip_prefix("spiffe://").and_then(|rest| rest.split_once('/')).map_or(id, |(_, path)| path)
}

fn denied(rule: impl Into<String>) -> Judgement {
    Judgement::Denied { rule: rule.into() }
}

fn cannot_tell(why: impl Into<String>) -> Judgement {
    Judgement::CannotTell { why: why.into() }
}

/// A receipt has money with its currency, and an agent sends it without.
fn as_proposed(value: &Json, kind: &Type) -> Json {
    match (value, kind) {
        (Json::String(text), Type::Money) if let Ok(money) = text.parse::<Money>() => {
            Json::String(money.amount().to_string())
        }
        (Json::Array(items), Type::List { of, .. }) => {
            Json::Array(items.iter().map(|item| as_proposed(item, of)).collect())
        }
        (Json::Object(given), Type::Record(fields)) => Json::object(given.iter().map(|(name, value)| {
            (name, fields.0.get(name).map_or(value.clone(), |field| as_proposed(value, &field.kind)))
        })),
        _ => value.clone(),
    }
}
