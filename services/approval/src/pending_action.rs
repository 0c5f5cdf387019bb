//! A waiting action that votes can still decide, and who has a say in it.

use std::sync::Arc;

use remit_contract::task::lineage::Lineage;
use remit_evidence::person::SignedByPerson;
use remit_evidence::vote::ballot::Ballot;
use remit_identity::access::AuthorizedCaller;
use remit_ledger::documents::WaitingApproval;
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::context::ServiceContext;
use remit_types::names::ActionId;
use remit_types::people::{Logins, Voter};

use crate::error::{ApprovalError, Result};
use crate::stage::ApprovalStage;

/// A waiting action that is undecided and whose task is live, with the votes so far.
pub(crate) struct PendingAction {
    pub(crate) waiting: Arc<WaitingApproval>,
    pub(crate) lineage: Lineage,
    pub(crate) votes: Vec<SignedByPerson>,
    pub(crate) logins: Logins,
}

impl ApprovalStage {
    /// Loads one action, whoever asks. The caller must check that they may see it.
    pub(crate) async fn find_pending(&self, action: &ActionId) -> Result<PendingAction> {
        let id = action.clone();
        let found = self.ledger.view(None, ReadSet::default().waiting(action).votes(action), move |view| {
            view.waiting(&id)?.map_or(Ok(None), |waiting| PendingAction::load(view, waiting))
        });
        let pending = found.await?.ok_or_else(|| ApprovalError::NotWaiting(action.clone()))?;
        Ok(pending.with_logins(&self.context).await)
    }
}

impl PendingAction {
    /// `None` if it has been decided, or its task is not live. It has no logins yet.
    pub(crate) fn load(ledger: &Transaction<'_>, waiting: Arc<WaitingApproval>) -> Result<Option<Self>> {
        let Some(lineage) = ledger.lineage(&waiting.summary.task)? else { return Ok(None) };
        let is_live = ledger.history(&lineage)?.require_live(&lineage, ledger.now()).is_ok();
        if !is_live || ledger.is_decided(&waiting.action)? {
            return Ok(None);
        }
        let votes = ledger.votes(&waiting.action)?.to_vec();
        Ok(Some(Self { waiting, lineage, votes, logins: Logins::new() }))
    }

    /// Verifies the logins in its votes. If the provider is down they are left out, so that the action can still be
    /// seen.
    pub(crate) async fn with_logins(self, context: &ServiceContext) -> Self {
        Self { logins: context.verify_logins(&self.votes).await.unwrap_or_default(), ..self }
    }

    pub(crate) fn ballot<'a>(&'a self, context: &'a ServiceContext) -> Ballot<'a> {
        Ballot {
            deployment: context.keyring.deployment(),
            action: &self.waiting.action,
            digest: self.waiting.summary.digest(),
            approvals: &self.waiting.approvals,
            eligible_voters: context.eligible_voters(&self.lineage, &self.logins),
        }
    }

    /// The error for a caller who may not vote on it.
    pub(crate) fn no_say_error(&self, caller: &AuthorizedCaller) -> ApprovalError {
        // Somebody of another tenant is not even told that it exists.
        if let AuthorizedCaller::Person(person) = caller
            && !person.covers(Some(&self.lineage.task().tenant))
        {
            return ApprovalError::NotWaiting(self.waiting.action.clone());
        }
        let needs: Vec<_> = self.waiting.approvals.iter().map(ToString::to_string).collect();
        ApprovalError::NoSay { caller: caller.to_string(), needs: needs.join(", and ") }
    }

    /// The caller as a voter, if they have a say.
    pub(crate) fn voter(&self, caller: &AuthorizedCaller, context: &ServiceContext) -> Option<Voter> {
        let voter = match caller {
            AuthorizedCaller::Person(person) => Voter::Person(person.member().clone()),
            AuthorizedCaller::Workload(router) => Voter::Router(router.clone()),
            AuthorizedCaller::Stage(_) => return None,
        };
        if !self.ballot(context).is_eligible(&voter) {
            return None;
        }
        Some(voter)
    }
}
