//! Parking: an action that waits for votes.

use std::sync::Arc;

use remit_config::webhook::WebhookTopic;
use remit_contract::budget::charge::Charge;
use remit_contract::decision::{AdmissionPhase, Call};
use remit_contract::task::lineage::Lineage;
use remit_contract::task::prior_action::PriorAction;
use remit_ledger::action::ActionRecord;
use remit_ledger::documents::WaitingApproval;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::digest::Digest;
use remit_types::outcome::{Outcome, Reason, ReasonCode, State};
use remit_types::setbacks::SetbackKind;
use remit_types::time::Timestamp;

use super::checks::{PolicyChecked, RecheckFailure, RecheckInputs};
use crate::error::{ExecutorError, Result};
use crate::store::{ExecutorStore, TaskTransaction, tenant_plan};

const APPROVAL_REQUESTED: &str =
    "This needs approval, which has been asked for. Do not ask again: Remit runs it once it is approved.";

impl ExecutorStore {
    /// Denies a waiting action if its task has ended or is quarantined.
    pub(crate) async fn deny_if_no_longer_live(&self, lineage: &Lineage, known: &Arc<ActionRecord>) -> Result<Outcome> {
        let plan = tenant_plan(lineage)
            .locking(Lock::shared_counters(known.pending.iter().map(|charge| &charge.budget_limit)))
            .reading(ReadSet::default().action(known.id()).task_status(lineage));
        let known = known.clone();
        let committed = self.transact(lineage, plan, move |transaction| {
            transaction.require_clock()?;
            let record = transaction.current_record(&known)?;
            let lineage = transaction.lineage;
            if !record.is_waiting() {
                return Ok(record.outcome());
            }
            if let Err(denial) = transaction.ledger.history(lineage)?.require_live(lineage, transaction.now()) {
                return transaction.deny(ActionRecord::clone(&record), denial);
            }
            transaction.ledger.postpone_action(lineage, record.id(), lineage.task().expires_at)?;
            Ok(record.outcome())
        });
        Ok(committed.await?.into_inner())
    }
}

impl TaskTransaction<'_, '_> {
    /// Requires that the action may be parked. Also returns the charges that it holds against `pending` while it waits.
    pub(super) fn check_to_park<'c>(
        &mut self,
        inputs: &'c RecheckInputs,
        call: Call<'c>,
        record: &mut ActionRecord,
    ) -> Result<(PolicyChecked<'c>, Vec<Charge>), RecheckFailure> {
        let policy = PolicyChecked::check(self, inputs, call, record)?;
        let action = policy.action();
        if action.approvals.is_empty() {
            return Err(RecheckFailure::state_changed("it needs no approval"));
        }
        // A waiting action's denial is always recorded, so parking and denying in turn would fill the ledger.
        if self.ledger.setbacks(self.lineage, SetbackKind::of_tool(&action.tool.name))?.wait(self.now()).is_some() {
            return Err(RecheckFailure::state_changed("its tool has had too many setbacks"));
        }
        let charges = action.admit(policy.ledger_state(), AdmissionPhase::Wait)?.charges;
        Ok((policy, charges))
    }

    /// Records the action as waiting for votes. `envelope` is what the approval stage will release once it is decided.
    pub(super) fn park(
        &mut self,
        mut record: ActionRecord,
        policy: &PolicyChecked<'_>,
        pending: Vec<Charge>,
        envelope: &[u8],
    ) -> Result<Outcome> {
        let action = policy.action();
        let deciding_policy = action.policy_decision.deciding.first().map(|name| format!("policies.{name}"));
        let rule = deciding_policy.unwrap_or_else(|| format!("{}.approval", action.tool.name));
        self.ledger.reserve(self.lineage, &pending)?;
        record.entry.state = State::PendingApproval;
        record.entry.reason = Some(Reason::new(ReasonCode::AwaitingApproval, rule, APPROVAL_REQUESTED));
        record.payload.summary = Some(Box::new(action.summary.clone()));
        record.repeat_until = Some(Timestamp::never());
        record.pending = pending;

        let waiting = WaitingApproval {
            action: record.id().clone(),
            summary: action.summary.clone(),
            approvals: action.approvals.clone(),
            why: record.payload.why.clone().unwrap_or_default(),
            tainted: action.influence.tainted,
        };
        self.ledger.add_waiting(self.lineage, waiting, envelope)?;
        let needs = Vec::from_iter(action.approvals.iter().map(ToString::to_string)).join(", and ");
        self.notify_of_action(WebhookTopic::ApprovalNeeded, &record, &format!("waits for {needs}"))?;
        Ok(self.record_action(record, Some(self.lineage.task().expires_at), None)?.outcome())
    }

    /// Frees all that an action holds for having waited, before it is denied.
    pub(super) fn stop_waiting(&mut self, record: &mut ActionRecord) -> Result<()> {
        if record.is_waiting() {
            self.end_wait(record)?;
            self.give_up_place(record)?;
        }
        Ok(())
    }

    /// Clears what says that an action waits, and frees the once-keys that it has kept since an earlier try.
    pub(super) fn end_wait(&mut self, record: &mut ActionRecord) -> Result<()> {
        for once_key in self.once_keys_kept_by(record)? {
            self.ledger.settle_once_key(self.lineage, once_key, record.id(), None, false)?;
        }
        record.repeat_until = None;
        record.entry.reason = None;
        record.entry.retry_after_s = None;
        record.entry.retry_at = None;
        record.payload.explanation = None;
        Ok(())
    }

    /// Releases the `pending` charges and the parked envelope of an action that will not wait again.
    pub(super) fn give_up_place(&mut self, record: &mut ActionRecord) -> Result<()> {
        self.ledger.unreserve(self.lineage, &std::mem::take(&mut record.pending))?;
        Ok(self.ledger.remove_waiting(self.lineage, record.id())?)
    }

    /// Only a write that has been sent has any. They are read from the ledger, since a recheck may have worked out
    /// another identity for `record`.
    fn once_keys_kept_by(&self, record: &ActionRecord) -> Result<Vec<Digest>> {
        if record.entry.idempotency_key.is_none() {
            return Ok(Vec::new());
        }
        let stored = self.ledger.action(record.id())?.ok_or(ExecutorError::UnknownAction)?;
        let earlier = self.lineage.prior_actions().find(|prior| Some(&prior.action) == stored.entry.follows.as_ref());
        Ok(stored.entry.identity.into_iter().chain(earlier.map(PriorAction::follow_key)).collect())
    }
}
