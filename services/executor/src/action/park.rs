//! Parking: an action that waits for votes.

use std::sync::Arc;

use remit_contract::budget::{Charge, SetbackKind};
use remit_contract::decision::{Call, Phase};
use remit_contract::{Lineage, Outcome, Reason, ReasonCode, State, Timestamp, Topic};
use remit_ledger::{ActionRecord, Lock, Query, Waiting};

use super::checks::{Failed, PolicyChecked};
use super::recheck::Inputs;
use crate::TaskTransaction;
use crate::error::Result;
use crate::store::{Store, queued};

const ASKED: &str =
    "This needs approval, which has been asked for. Do not ask again; check this action's outcome later.";

impl Store {
    /// Denies a waiting action if its task has ended or is quarantined.
    pub(crate) async fn deny_if_no_longer_live(&self, lineage: &Lineage, known: &Arc<ActionRecord>) -> Result<Outcome> {
        let plan = queued(lineage)
            .locking(Lock::shared_meters(known.pending.iter().map(|charge| &charge.gauge)))
            .reading(Query::default().action(known.id()).task_status(lineage));
        let known = known.clone();
        let committed = self.transact(lineage, plan, move |transaction| {
            transaction.require_clock()?;
            let (record, lineage) = (transaction.current(&known)?, transaction.lineage);
            if !record.is_waiting() {
                return Ok(record.outcome(false));
            }
            if let Err(denial) = transaction.ledger.history(lineage)?.require_live(lineage, transaction.now()) {
                return transaction.deny(ActionRecord::clone(&record), denial);
            }
            transaction.ledger.put_off(lineage, record.id(), lineage.task().expires_at)?;
            Ok(record.outcome(false))
        });
        Ok(committed.await?.into_inner())
    }
}

impl TaskTransaction<'_, '_> {
    /// Also gives its place among the `pending`.
    pub(super) fn check_to_park<'c>(
        &mut self,
        inputs: &'c Inputs,
        call: Call<'c>,
        record: &mut ActionRecord,
    ) -> Result<(PolicyChecked<'c>, Vec<Charge>), Failed> {
        let policy = PolicyChecked::check(self, inputs, call, record)?;
        let action = policy.action();
        if action.approvals.is_empty() {
            return Err(Failed::changed("it needs no approval"));
        }
        // A waiting action's denial is always recorded, so parking and denying in turn would fill the ledger.
        if self.ledger.setbacks(self.lineage, SetbackKind::of_tool(&action.tool.name))?.wait(self.now()).is_some() {
            return Err(Failed::changed("its tool has had too many setbacks"));
        }
        let charges = action.admit(policy.standing(), Phase::Wait)?.charges;
        Ok((policy, charges))
    }

    /// `envelope` is what the approval stage will release.
    pub(super) fn park(
        &mut self,
        mut record: ActionRecord,
        policy: &PolicyChecked<'_>,
        pending: Vec<Charge>,
        envelope: &[u8],
    ) -> Result<Outcome> {
        let action = policy.action();
        let deciding_policy = action.ruling.deciding.first().map(|name| format!("policies.{name}"));
        let rule = deciding_policy.unwrap_or_else(|| format!("{}.approval", action.tool.name));
        self.ledger.reserve(self.lineage, &pending)?;
        record.entry.state = State::PendingApproval;
        record.entry.reason = Some(Reason::new(ReasonCode::AwaitingApproval, rule, ASKED));
        record.payload.summary = Some(Box::new(action.summary.clone()));
        record.repeat_until = Some(Timestamp::never());
        record.pending = pending;

        let waiting = Waiting {
            action: record.id().clone(),
            summary: action.summary.clone(),
            approvals: action.approvals.clone(),
            why: record.payload.why.clone().unwrap_or_default(),
            tainted: action.influence.tainted,
        };
        self.ledger.add_waiting(self.lineage, waiting, envelope)?;
        let needs = Vec::from_iter(action.approvals.iter().map(ToString::to_string)).join(", and ");
        self.notify_of_action(Topic::ApprovalNeeded, &record, &format!("waits for {needs}"))?;
        Ok(self.record(record, Some(self.lineage.task().expires_at), None)?.outcome(false))
    }

    /// Gives back the place of an action that has been waiting, before it runs or is denied.
    pub(super) fn stop_waiting(&mut self, record: &mut ActionRecord) -> Result<()> {
        if record.is_waiting() {
            self.ledger.release(self.lineage, &std::mem::take(&mut record.pending))?;
            self.ledger.remove_waiting(self.lineage, record.id())?;
            record.repeat_until = None;
            record.entry.reason = None;
            record.payload.explanation = None;
        }
        Ok(())
    }
}
