//! The outbox, which sends decided actions on. Releasing one twice is safe: the executor answers the second time with
//! the first outcome.
//!
//! An action stays in the outbox for as long as the executor keeps its place among the waiting. So one whose system asks
//! it to slow down is released again, with the same votes, and no approver sees it meanwhile.

use remit_contract::task::lineage::Lineage;
use remit_evidence::person::SignedByPerson;
use remit_evidence::service::Service;
use remit_evidence::token::VotedClaim;
use remit_evidence::vote::ballot::Ballot;
use remit_ledger::database::pool::ConnectionPurpose;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::backlog::Backlog;
use remit_stage::envelope::{Envelope, Verified};
use remit_stage::pipeline;
use remit_stage::pipeline::Verdict;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::people::Logins;
use remit_types::time::{Period, Timestamp};
use tonic::Status;

use crate::error::{ApprovalError, Result};
use crate::stage::ApprovalStage;

const RETRY_AFTER: Period = Period::seconds(2);

/// A decided action that this replica has taken from the outbox.
struct Release {
    /// As it was parked. `None` if the action no longer waits.
    envelope: Option<Vec<u8>>,
    votes: Vec<SignedByPerson>,
}

impl Backlog for ApprovalStage {
    type Item = ActionId;
    /// A release waits for its action's system, which only the executor knows, so each is a group of its own.
    type Group = ActionId;

    const NAME: &str = "releases";

    async fn due(&self, _: usize) -> Result<Vec<ActionId>, Status> {
        let ledger = self.ledger.for_purpose(ConnectionPurpose::Jobs);
        Ok(ledger.due_releases(limits::PAGE_ROWS).await.map_err(ApprovalError::from)?)
    }

    fn identify(action: &ActionId) -> (ActionId, ActionId) {
        (action.clone(), action.clone())
    }

    async fn handle(&self, action: ActionId) -> Result<(), Status> {
        let Some(Release { envelope, votes }) = self.take_release(&action).await? else { return Ok(()) };
        let wait = match envelope {
            Some(envelope) => self.release(&envelope, &votes).await?,
            None => None,
        };
        Ok(self.finish_release(&action, wait).await?)
    }
}

impl ApprovalStage {
    /// Postpones the release, so that no other replica makes it meanwhile. `None` if another was first.
    async fn take_release(&self, action: &ActionId) -> Result<Option<Release>> {
        let plan = release_plan(action).reading(ReadSet::default().votes(action).waiting_envelope(action));
        let action = action.clone();
        let ledger = self.ledger.for_purpose(ConnectionPurpose::Jobs);
        let taken = ledger.transact(plan, move |ledger| {
            if !ledger.postpone_release(&action, ledger.now() + RETRY_AFTER)? {
                return Ok(None);
            }
            let envelope = ledger.waiting_envelope(&action)?;
            let votes = ledger.votes(&action)?.to_vec();
            Ok::<_, LedgerError>(Some(Release { envelope, votes }))
        });
        Ok(taken.await?.into_inner())
    }

    /// Sends a decided action on, to the broker or as a denial. A parked envelope holds no contracts, so they come from
    /// the ledger. Returns how long to wait before the next try, if its system has asked for that.
    async fn release(&self, parked: &[u8], votes: &[SignedByPerson]) -> Result<Option<Period>, Status> {
        let mut envelope = Envelope::from_parked(parked, &self.context.keyring, Service::PolicyEvaluator)?;
        let authority = envelope.chain().authority();
        let lineage =
            self.ledger.lineage(Some(&authority.tenant), &authority.task).await.map_err(ApprovalError::from)?;
        // Its task has been erased since, so nothing is left to run.
        let Some(lineage) = lineage else { return Ok(None) };

        let logins = self.context.verify_logins(votes).await?;
        let verdict = self.count_votes(&mut envelope, &lineage, votes, &logins)?;
        let lapses_at = if let Verdict::Narrow(claim) = &verdict { claim.until } else { Timestamp::never() };
        let outcome = pipeline::act_on(&self.context, verdict, envelope).await?;
        // If the votes lapse first, it is released then, to be denied.
        Ok(outcome.retry_after_s.map(|seconds| Period::seconds(seconds).min(lapses_at.since(self.context.now()))))
    }

    /// Attaches the votes, and tallies them again, since one may have lapsed while the action was in the outbox.
    fn count_votes(
        &self,
        envelope: &mut Envelope<Verified>,
        lineage: &Lineage,
        votes: &[SignedByPerson],
        logins: &Logins,
    ) -> Result<Verdict<VotedClaim>, Status> {
        envelope.attach_access(lineage)?;
        let digest = envelope.attach_votes(votes);
        let now = self.context.now();
        let ballot = Ballot {
            deployment: self.context.keyring.deployment(),
            action: &envelope.proposal().id,
            digest: Envelope::require_claim(envelope.chain().decided())?.action,
            approvals: &envelope.obligations()?.approvals,
            eligible_voters: self.context.eligible_voters(lineage, logins),
        };
        Ok(match ballot.tally(&ballot.admissible(votes, now), now).into_result() {
            Ok(until) => Verdict::Narrow(VotedClaim { votes: digest, until }),
            Err(denial) => Verdict::Deny(denial),
        })
    }

    /// Takes the action out of the outbox, unless it may yet need another release. That one is due after `wait`.
    async fn finish_release(&self, action: &ActionId, wait: Option<Period>) -> Result<()> {
        let plan = release_plan(action).reading(ReadSet::default().votes(action).waiting(action));
        let action = action.clone();
        let ledger = self.ledger.for_purpose(ConnectionPurpose::Jobs);
        let finished = ledger.transact(plan, move |ledger| {
            if ledger.waiting(&action)?.is_none() {
                return ledger.finish_release(&action);
            }
            // With no wait, another replica's release is being sent. That replica may have set the time since.
            wait.map_or(Ok(()), |wait| ledger.reschedule_release(&action, ledger.now() + wait))
        });
        finished.await?;
        Ok(())
    }

    /// Removes the votes of actions that stopped waiting with no release, as when their task ended. They may hold ID
    /// tokens.
    pub(crate) async fn remove_spent_votes(&self) -> Result<()> {
        let ledger = self.ledger.for_purpose(ConnectionPurpose::Jobs);
        if ledger.has_obsolete_votes().await? {
            let remove = ledger.transact(Plan::alone().despite_hold(), |ledger| {
                ledger.remove_obsolete_votes();
                Ok::<_, LedgerError>(())
            });
            remove.await?;
        }
        Ok(())
    }
}

fn release_plan(action: &ActionId) -> Plan {
    Plan::alone().locking([Lock::Votes(action.clone())])
}
