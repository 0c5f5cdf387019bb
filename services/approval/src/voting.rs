//! Taking a vote.

use remit_evidence::person::SignedByPerson;
use remit_evidence::vote::ballot::VoteTally;
use remit_evidence::vote::{VerifiedVote, VoteVerdict};
use remit_identity::access::AuthorizedCaller;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::context::ServiceContext;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Timestamp;

use crate::error::{ApprovalError, Result, VoteError};
use crate::pending_action::PendingAction;
use crate::stage::ApprovalStage;

/// A vote that counts.
struct AcceptedVote {
    vote: VerifiedVote,
    /// With it, the action is approved or refused.
    decides: bool,
}

impl ApprovalStage {
    /// Takes a vote, and returns whether it decided the action. A vote that does not count is an error.
    pub(crate) async fn cast(
        &self,
        caller: &AuthorizedCaller,
        action: &ActionId,
        signed: &SignedByPerson,
    ) -> Result<bool> {
        // Each turn but the last means that another vote has been taken, and an action takes only so many.
        for _ in 0..=limits::VOTES_PER_ACTION {
            // Logins are verified before the lock is taken, since that may fetch a provider's keys.
            let mut pending = self.find_pending(action).await?;
            let all_votes = [&pending.votes[..], std::slice::from_ref(signed)].concat();
            pending.logins = self.context.verify_logins(&all_votes).await.map_err(ApprovalError::LoginProvider)?;
            if let Some(decided) = self.try_to_cast(pending, caller.clone(), signed.clone()).await? {
                self.decided.notify_one();
                return Ok(decided);
            }
        }
        Err(ApprovalError::TooManyVoters)
    }

    /// Takes the vote under the lock, and returns whether it decided the action. `None` if another vote was taken
    /// since `pending` was loaded, so that its logins are out of date.
    async fn try_to_cast(
        &self,
        pending: PendingAction,
        caller: AuthorizedCaller,
        signed: SignedByPerson,
    ) -> Result<Option<bool>> {
        let action = pending.waiting.action.clone();
        let reads = ReadSet::default().waiting(&action).votes(&action).task_status(&pending.lineage);
        let plan = Plan::alone().locking([Lock::Votes(action.clone())]).reading(reads);
        let context = self.context.clone();
        let cast = self.ledger.transact(plan, move |ledger| {
            ledger.require_clock(context.now())?;
            let lineage = &pending.lineage;
            let is_live = ledger.history(lineage)?.require_live(lineage, ledger.now()).is_ok();
            if !is_live || ledger.waiting(&action)?.is_none() || ledger.is_decided(&action)? {
                return Err(ApprovalError::NotWaiting(action.clone()));
            }
            if ledger.votes(&action)? != pending.votes {
                return Ok(None);
            }

            let stopped = ledger.stop_for(lineage, Some(&pending.waiting.summary.tool));
            let accepted = pending.check_vote(&context, &caller, &signed, stopped, ledger.now())?;
            ledger.save_vote(&accepted.vote)?;
            if accepted.decides {
                ledger.add_release(&action)?;
            }
            Ok(Some(accepted.decides))
        });
        Ok(cast.await?.into_inner())
    }
}

impl PendingAction {
    /// Requires a vote that is the caller's own, current and strongly enough signed, and tallies it with the others.
    fn check_vote(
        &self,
        context: &ServiceContext,
        caller: &AuthorizedCaller,
        signed: &SignedByPerson,
        stopped: Option<StopSwitch>,
        now: Timestamp,
    ) -> Result<AcceptedVote> {
        let ballot = self.ballot(context);
        let voter = self.voter(caller, context).ok_or_else(|| self.no_say_error(caller))?;
        let vote = ballot.verify(signed, now).map_err(VoteError::Unverified)?;
        if vote.voter().name() != voter.name() || !ballot.is_current(&vote, now) {
            return Err(VoteError::LapsedOrNotOwn.into());
        }
        if !ballot.has_enough_proof(&vote) {
            return Err(VoteError::NeedsKey.into());
        }
        if vote.vote().comment.as_ref().is_some_and(|comment| comment.len() > limits::REASON_BYTES) {
            return Err(VoteError::CommentTooLong.into());
        }

        // This vote replaces the voter's earlier ones. A refusal is always taken, even during a stop.
        let (own, mut votes): (Vec<_>, Vec<_>) =
            ballot.admissible(&self.votes, now).into_iter().partition(|earlier| earlier.voter().is_same_as(&voter));
        if vote.vote().verdict == VoteVerdict::Approve {
            if own.iter().any(|earlier| ballot.is_fully_current(earlier, now)) {
                return Err(VoteError::AlreadyApproved.into());
            }
            if let Some(switch) = stopped {
                return Err(VoteError::Stopped(Box::new(switch)).into());
            }
        }
        votes.push(vote.clone());
        let decides = matches!(ballot.tally(&votes, now), VoteTally::Approved { .. } | VoteTally::Refused);
        Ok(AcceptedVote { vote, decides })
    }
}
