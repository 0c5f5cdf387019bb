//! A waiting action that votes can still decide, and who has a say in it.

use std::sync::Arc;

use remit_contract::{ActionId, Lineage, Logins, Voter};
use remit_evidence::{Ballot, SignedByPerson};
use remit_identity::Caller;
use remit_ledger::{Query, Transaction, Waiting};
use remit_stage::Context;
use tonic::Status;

use crate::{Approval, ledger_failed};

pub(crate) struct Question {
    pub(crate) waiting: Arc<Waiting>,
    pub(crate) lineage: Lineage,
    pub(crate) votes: Vec<SignedByPerson>,
    pub(crate) logins: Logins,
}

impl Approval {
    pub(crate) async fn find(&self, action: &ActionId) -> Result<Question, Status> {
        let id = action.clone();
        let found = self.ledger.view(None, Query::default().waiting(action).votes(action), move |view| {
            view.waiting(&id)?.map_or(Ok(None), |waiting| Question::of(view, waiting))
        });
        let question = found.await.map_err(ledger_failed)?.ok_or_else(|| not_waiting(action))?;
        Ok(question.with_logins(&self.context).await)
    }
}

impl Question {
    /// `None` if it has been decided, or its task is not live. It has no logins yet.
    pub(crate) fn of(ledger: &Transaction<'_>, waiting: Arc<Waiting>) -> remit_ledger::Result<Option<Self>> {
        let Some(lineage) = ledger.lineage(&waiting.summary.task)? else { return Ok(None) };
        let is_live = ledger.history(&lineage)?.require_live(&lineage, ledger.now()).is_ok();
        if !is_live || ledger.is_decided(&waiting.action)? {
            return Ok(None);
        }
        let votes = ledger.votes(&waiting.action)?.to_vec();
        Ok(Some(Self { waiting, lineage, votes, logins: Logins::new() }))
    }

    /// While the provider is down, what is waiting can still be seen.
    pub(crate) async fn with_logins(self, context: &Context) -> Self {
        Self { logins: context.logins(&self.votes).await.unwrap_or_default(), ..self }
    }

    pub(crate) fn ballot<'a>(&'a self, context: &'a Context) -> Ballot<'a> {
        Ballot {
            deployment: context.keyring.deployment(),
            action: &self.waiting.action,
            digest: self.waiting.summary.digest(),
            approvals: &self.waiting.approvals,
            electorate: context.electorate(&self.lineage, &self.logins),
        }
    }

    pub(crate) fn no_say(&self, caller: &Caller) -> Status {
        // Not even that it exists is told to somebody of another tenant.
        if matches!(caller, Caller::Person(person) if !person.covers(Some(&self.lineage.task().tenant))) {
            return not_waiting(&self.waiting.action);
        }
        let needs: Vec<_> = self.waiting.approvals.iter().map(ToString::to_string).collect();
        Status::permission_denied(format!(
            "{caller} has no say: it needs {} in its tenant, and nobody approves what they asked for or prepared",
            needs.join(", and ")
        ))
    }

    /// The caller as a voter, if they have a say.
    pub(crate) fn voter(&self, caller: &Caller, context: &Context) -> Option<Voter> {
        let voter = match caller {
            Caller::Person(person) => Voter::Person(person.member().clone()),
            Caller::Workload(router) => Voter::Router(router.clone()),
            Caller::Stage(_) => return None,
        };
        self.ballot(context).has_a_say(&voter).then_some(voter)
    }
}

pub(crate) fn not_waiting(action: &ActionId) -> Status {
    Status::not_found(format!(
        "the action {action} is not waiting for you: you have no say in it, it has been decided, its task has ended, or \
         its id is mistyped"
    ))
}
