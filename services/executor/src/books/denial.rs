//! Denials and repeats: whatever is answered without running anything.

use remit_contract::budget::{Account, Charge, Dimension, SetbackKind};
use remit_contract::decision::{Call, History};
use remit_contract::{ActionId, Denial, Digest, Json, Lineage, Outcome, ReasonCode, State, Timestamp, Topic, limits};
use remit_evidence::{ActionEntry, Event, EventKind, Payload, Service, Tally};
use remit_ledger::{ActionRecord, Ahead, Label, Lock};
use remit_stage::fresh_bytes;

use super::Books;
use super::page::Page;
use crate::error::Result;
use crate::{Case, ExecutorError};

pub(super) enum Screened {
    Answered(Outcome),
    /// Still to be decided: a new action, or one that has been waiting.
    Open(Box<ActionRecord>, History),
}

impl Books {
    pub(crate) async fn deny(&self, case: &Case, denial: Denial) -> Result<Outcome> {
        let mut page = self.page_for(case, Vec::new(), |ahead, _| ahead).await?;
        let outcome = match page.screen(case).await? {
            Screened::Answered(outcome) => outcome,
            Screened::Open(record, _) if record.is_waiting() && denial.reason.code == ReasonCode::SystemUnavailable => {
                page.note_delay(*record, denial).await?
            }
            Screened::Open(record, _) => page.deny(*record, denial).await?,
        };
        page.commit().await.map(|()| outcome)
    }

    /// `first` was unsettled when the resolver saw it, so its outcome is the answer even if it has failed since.
    pub(crate) async fn repeat(&self, case: &Case, first: &ActionId) -> Result<Outcome> {
        let mut page = self.page_for(case, Vec::new(), |ahead, _| ahead).await?;
        let outcome = match page.screen(case).await? {
            Screened::Answered(outcome) => outcome,
            Screened::Open(record, _) => {
                let is_same = |it: &ActionRecord| {
                    it.task == record.task && it.fingerprint.is_some() && it.fingerprint == record.fingerprint
                };
                page.ledger
                    .action(first)
                    .await?
                    .filter(is_same)
                    .ok_or(ExecutorError::Inconsistent("this is no repeat"))?
                    .outcome(true)
            }
        };
        page.commit().await.map(|()| outcome)
    }

    /// An action of this very task, as it is now.
    pub(crate) async fn outcome(&self, lineage: &Lineage, action: &ActionId) -> Result<Outcome> {
        let mut ledger = self.ledger.read().await?;
        let record = ledger
            .action(action)
            .await?
            .filter(|it| it.task == lineage.task().id)
            .ok_or(ExecutorError::UnknownAction)?;
        if record.state() == State::PendingApproval
            && ledger.history(lineage).await?.require_live(lineage, self.now()).is_err()
        {
            drop(ledger);
            return self.review_waiting(lineage, &record).await;
        }
        Ok(record.outcome(false))
    }

    /// Denies a waiting action if its task has ended or is quarantined.
    pub(crate) async fn review_waiting(&self, lineage: &Lineage, known: &ActionRecord) -> Result<Outcome> {
        let mut page = self.page(lineage, Lock::shared_meters(&known.pending)).await?;
        let record = page.ledger.action(known.id()).await?.ok_or(ExecutorError::UnknownAction)?;
        let outcome = match page.ledger.history(lineage).await?.require_live(lineage, page.now) {
            _ if record.state() != State::PendingApproval => record.outcome(false),
            Err(denial) => page.deny(record, denial).await?,
            Ok(()) => page
                .ledger
                .save_action(&record, Some(lineage.task().expires_at))
                .await
                .map(|()| record.outcome(false))?,
        };
        page.commit().await.map(|()| outcome)
    }

    /// A page that also holds whatever denying `case` would touch.
    pub(super) async fn page_for<'a>(
        &'a self,
        case: &'a Case,
        mut locks: Vec<Lock>,
        reads: impl FnOnce(Ahead, Timestamp) -> Ahead,
    ) -> Result<Page<'a>> {
        locks.extend(Lock::shared_meters(&Account::denial_charges(
            &case.lineage,
            &case.proposal.tool,
            &self.context.bundle.catalog,
        )));
        if !case.votes.is_empty() {
            let waiting = self.ledger.read().await?.action(&case.proposal.id).await?;
            locks.extend(waiting.iter().flat_map(|record| Lock::shared_meters(&record.pending)));
        }
        self.page_reading(&case.lineage, locks, |ahead, now| {
            reads(ahead.action(&case.proposal.id).history(&case.lineage), now)
        })
        .await
    }
}

impl Page<'_> {
    /// What comes before any rule: whose contract it is, whether its task is live, and whether it is a repeat.
    pub(super) async fn screen(&mut self, case: &Case) -> Result<Screened> {
        let call = Call::read(self.lineage, &case.proposal, None).ok().filter(|_| case.is_own());
        let earlier = self.ledger.action(&case.proposal.id).await?;
        let is_same = |it: &ActionRecord| {
            case.is_own() && it.task == self.lineage.task().id && it.proposal == case.proposal.digest()
        };
        let is_new = earlier.is_none();
        let mut record = match earlier {
            Some(earlier) if !is_same(&earlier) => {
                return Err(ExecutorError::Inconsistent("this action id is another proposal's"));
            }
            // This is what makes a credential good for one use.
            Some(earlier) if earlier.state() != State::PendingApproval => {
                return Ok(Screened::Answered(earlier.outcome(true)));
            }
            Some(waiting) => waiting,
            None => self.draft(case, call.as_ref()),
        };
        record.entry.stage = case.stage;
        // Before anything else can deny it, so that a refusal is kept even if its task has ended since.
        if self.count_waiting_votes(&mut record, case).await? == Some(Tally::Refused) {
            return self.deny(record, Denial::approval_refused()).await.map(Screened::Answered);
        }
        let history = self.ledger.history(self.lineage).await?;
        let answer = match (history.require_live(self.lineage, self.now), call) {
            // A task that has stopped gains no rows, however much it is asked.
            (Err(_), _) if !case.is_own() => Outcome::unrecorded(Denial::invalid_contract()),
            (Err(denial), _) if is_new => Outcome::unrecorded(denial),
            (Err(denial), _) => self.deny(record, denial).await?,
            (Ok(()), _) if !case.is_own() => self.deny(record, Denial::invalid_contract()).await?,
            (Ok(()), Some(call)) if is_new => match self.ledger.repeated_action(&call, self.now).await? {
                Some(first) => self.ledger.action(&first).await?.ok_or(ExecutorError::UnknownAction)?.outcome(true),
                None => return Ok(Screened::Open(Box::new(record), history)),
            },
            (Ok(()), _) => return Ok(Screened::Open(Box::new(record), history)),
        };
        Ok(Screened::Answered(answer))
    }

    /// The denial is counted in the transaction that records it, and so before its reason is released.
    pub(super) async fn deny(&mut self, mut record: ActionRecord, denial: Denial) -> Result<Outcome> {
        // The same call again tells nothing new, so an agent that waits out a failure is not even slowed.
        if denial.reason.code == ReasonCode::SystemUnavailable && self.ledger.went_unanswered(&record).await? {
            return Ok(Outcome::unrecorded(denial));
        }
        let setback = denial.setback(&record.entry.tool);
        let is_counted = setback.is_none() && denial.reason.code.is_counted();
        if let Some(kind) = setback {
            let had_room = self.pay_for_setback(kind, &record).await?;
            // Past the allowance, the ledger gains no row, however much it is asked.
            if !had_room && !record.is_waiting() {
                return Ok(Outcome::unrecorded(denial));
            }
        }
        let Denial { reason, explanation, ruling, records, .. } = denial;
        if records.is_some() {
            record.payload.keep_records(records);
        }
        if reason.code == ReasonCode::InvalidArguments {
            record.payload.message = Some(reason.message.clone());
        }
        record.entry.policies = ruling.map(|ruling| *ruling).or(record.entry.policies);
        let charges = match is_counted {
            true => Account::denial_charges(self.lineage, &record.entry.tool, &self.books.context.bundle.catalog),
            false => Vec::new(),
        };
        if record.state() == State::PendingApproval
            && matches!(reason.code, ReasonCode::ApprovalExpired | ReasonCode::TaskEnded)
        {
            let has_lapsed = reason.code == ReasonCode::ApprovalExpired;
            let news =
                if has_lapsed { "will not run: its votes have lapsed" } else { "will not run: its task has ended" };
            self.tell_of_action(Topic::ApprovalExpired, &record, news).await?;
        }
        self.stop_waiting(&mut record).await?;
        self.ledger.settle(&[], &charges, self.now).await?;
        (record.entry.state, record.entry.reason, record.payload.explanation) =
            (State::Denied, Some(reason), explanation);
        self.record(&record, None, None).await?;
        if !charges.is_empty() {
            self.quarantine_if_used_up().await?;
        }
        Ok(record.outcome(false))
    }

    pub(super) async fn stop_waiting(&mut self, record: &mut ActionRecord) -> Result<()> {
        if record.state() == State::PendingApproval {
            self.ledger.settle(&std::mem::take(&mut record.pending), &[], self.now).await?;
            self.ledger.remove_waiting(record.id()).await?;
            record.repeat_until = None;
            record.entry.reason = None;
            record.payload.explanation = None;
        }
        Ok(())
    }

    /// Whether the allowance had room.
    async fn pay_for_setback(&mut self, kind: SetbackKind<'_>, record: &ActionRecord) -> Result<bool> {
        let before = self.ledger.setbacks(self.lineage, kind).await?;
        let had_room = before.wait(self.now).is_none();
        // Only a tool's setbacks tell anything of its rules, so the others run up no debt.
        if had_room || matches!(kind, SetbackKind::Tool(_)) {
            let bytes = record.payload.arguments.as_ref().map_or(0, |arguments| arguments.to_string().len());
            self.ledger.save_setbacks(self.lineage, kind, before.spend(bytes, self.now)).await?;
        }
        Ok(had_room)
    }

    /// An approved action outlasts an outage: it keeps its votes, and is tried again. Its first delay has a receipt.
    async fn note_delay(&mut self, mut record: ActionRecord, denial: Denial) -> Result<Outcome> {
        if record.payload.explanation.is_none() {
            let reason = denial.reason.clone();
            record.payload.explanation = denial.explained(reason.rule, reason.message, [].into()).explanation;
            self.record(&record, Some(self.lineage.task().expires_at), None).await?;
        }
        Ok(record.outcome(false))
    }

    async fn quarantine_if_used_up(&mut self) -> Result<()> {
        for task in self.lineage.contracts().map(|contract| &contract.task) {
            let denials = Account::of_task(task).gauge(Dimension::Denials, None);
            let usage = self.ledger.usage(&[Charge::of(denials.clone(), 0)], self.now).await?;
            if usage.of(&denials) == limits::DENIALS_TO_ALERT {
                tracing::error!(alert = "repeated_denials", task = %task.id, "a task keeps being denied");
            }
            if usage.left(&denials) == Some(0) && self.ledger.add_label(&task.id, Label::Quarantined).await? {
                tracing::error!(alert = "quarantined", task = %task.id, "quarantined a task that used up its denials");
                self.tell_of_task(
                    Topic::Quarantined,
                    &task.id,
                    "A task has used up its denials, and is quarantined".into(),
                )
                .await?;
                self.record_event(&task.id, Event::new(EventKind::Quarantined, Service::Executor, self.now)).await?;
            }
        }
        Ok(())
    }

    fn draft(&self, case: &Case, call: Option<&Call<'_>>) -> ActionRecord {
        let proposal = &case.proposal;
        let (write, follows) = (call.filter(|call| call.tool().write.is_some()), call.and_then(Call::follows));
        let entry = ActionEntry {
            id: proposal.id.clone(),
            state: State::Denied,
            tool: proposal.tool.clone(),
            version: call.map(|call| call.tool().version.clone()),
            proposer: case.proposer.clone(),
            stage: case.stage,
            reason: None,
            digest: None,
            identity: None,
            origin: write.map(|_| follows.map_or(&proposal.id, |earlier| &earlier.origin).clone()),
            follows: follows.map(|earlier| earlier.action.clone()),
            objects: Vec::new(),
            cost: None,
            policies: None,
            votes: Vec::new(),
            credential: None,
            idempotency_key: None,
            external_reference: None,
            budgets: Vec::new(),
        };
        let tool = proposal.tool.as_str();
        let is_known = self.lineage.own().terms.grants.contains_key(tool)
            || self.books.context.bundle.catalog.tools.contains_key(tool);
        let payload = Payload {
            tool: (!is_known).then(|| tool.to_owned()),
            arguments: Some(call.map_or_else(|| Json::from(proposal.arguments.as_str()), Call::arguments)),
            why: Some(proposal.why.clone()).filter(|why| !why.is_empty()),
            ..Payload::empty(Digest(fresh_bytes()))
        };
        ActionRecord {
            task: self.lineage.task().id.clone(),
            root: self.lineage.root().task.id.clone(),
            tenant: self.lineage.task().tenant.clone(),
            proposed_at: self.now,
            proposal: proposal.digest(),
            fingerprint: call.map(Call::fingerprint),
            tree_fingerprint: call.map(Call::tree_fingerprint),
            entry,
            payload,
            repeat_until: None,
            refused: false,
            pending: Vec::new(),
            reserved: None,
        }
    }
}
