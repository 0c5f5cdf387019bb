//! Taking a vote.

use std::fmt::Display;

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
use tonic::Status;

use crate::pending_action::{PendingAction, not_waiting};
use crate::{ApprovalStage, ledger_failed};

/// A vote that counts.
struct CountedVote {
    vote: VerifiedVote,
    decides: bool,
}

impl ApprovalStage {
    /// Takes a vote, and returns whether it decided the action. A vote that does not count is an error.
    pub(crate) async fn cast(
        &self,
        caller: &AuthorizedCaller,
        action: &ActionId,
        signed: &SignedByPerson,
    ) -> Result<bool, Status> {
        // Each turn but the last means that another vote has been taken, and an action takes only so many.
        for _ in 0..=limits::VOTES_PER_ACTION {
            // Logins are verified before the lock is taken, since that may fetch a provider's keys.
            let mut question = self.find_pending(action).await?;
            question.logins =
                self.context.verify_logins(&[&question.votes[..], std::slice::from_ref(signed)].concat()).await?;
            if let Some(decided) = self.try_to_cast(question, caller.clone(), signed.clone()).await? {
                self.decided.notify_one();
                return Ok(decided);
            }
        }
        Err(Status::aborted("too many people are voting on this action at once. Send it again"))
    }

    /// `None` if the votes are no longer those of `question`.
    async fn try_to_cast(
        &self,
        question: PendingAction,
        caller: AuthorizedCaller,
        signed: SignedByPerson,
    ) -> Result<Option<bool>, Status> {
        let action = question.waiting.action.clone();
        let query = ReadSet::default().waiting(&action).votes(&action).task_status(&question.lineage);
        let plan = Plan::alone().locking([Lock::Votes(action.clone())]).reading(query);
        let context = self.context.clone();
        let cast = self.ledger.transact(plan, move |ledger| {
            ledger.require_clock(context.now())?;
            let lineage = &question.lineage;
            let is_live = ledger.history(lineage)?.require_live(lineage, ledger.now()).is_ok();
            if !is_live || ledger.waiting(&action)?.is_none() || ledger.is_decided(&action)? {
                return Ok(Err(not_waiting(&action)));
            }
            if ledger.votes(&action)? != question.votes {
                return Ok(Ok(None));
            }
            let stopped = ledger.stop_for(lineage, Some(&question.waiting.summary.tool));
            let counted = match question.check_vote(&context, &caller, &signed, stopped, ledger.now()) {
                Ok(counted) => counted,
                Err(refusal) => return Ok(Err(refusal)),
            };
            ledger.save_vote(&counted.vote)?;
            if counted.decides {
                ledger.add_release(&action)?;
            }
            Ok(Ok(Some(counted.decides)))
        });
        cast.await.map_err(ledger_failed)?.into_inner()
    }
}

impl PendingAction {
    fn check_vote(
        &self,
        context: &ServiceContext,
        caller: &AuthorizedCaller,
        signed: &SignedByPerson,
        stopped: Option<StopSwitch>,
        now: Timestamp,
    ) -> Result<CountedVote, Status> {
        let ballot = self.ballot(context);
        let voter = self.voter(caller, context).ok_or_else(|| self.no_say_error(caller))?;
        let vote = ballot.verify(signed, now).map_err(uncounted)?;
        if vote.voter().name() != voter.name() || !ballot.is_current(&vote, now) {
            return Err(uncounted("it has lapsed, or somebody else signed it. Check this machine's clock"));
        }
        if !ballot.has_enough_proof(&vote) {
            return Err(uncounted("a login is not enough for this. Approve it with a passkey or an SSH key"));
        }
        if vote.vote().comment.as_ref().is_some_and(|comment| comment.len() > limits::REASON_BYTES) {
            return Err(uncounted(format!("its comment is over {} bytes. Say less", limits::REASON_BYTES)));
        }
        let (own, mut votes): (Vec<_>, Vec<_>) =
            ballot.admissible(&self.votes, now).into_iter().partition(|earlier| earlier.voter().is_same_as(&voter));
        if vote.vote().verdict == VoteVerdict::Approve {
            if own.iter().any(|earlier| ballot.is_fully_current(earlier, now)) {
                return Err(uncounted("you have approved this already, and it needs somebody else too"));
            }
            if let Some(switch) = stopped {
                return Err(uncounted(format!("an operator has stopped {switch}. Vote again once that is over")));
            }
        }
        votes.push(vote.clone());
        Ok(CountedVote {
            vote,
            decides: matches!(ballot.tally(&votes, now), VoteTally::Approved { .. } | VoteTally::Refused),
        })
    }
}

fn uncounted(problem: impl Display) -> Status {
    Status::failed_precondition(format!("the vote does not count: {problem}"))
}
