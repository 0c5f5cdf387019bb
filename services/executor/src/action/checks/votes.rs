//! Counts the action's votes again, whatever the approval stage made of them.

use std::collections::BTreeSet;

use remit_evidence::vote::VerifiedVote;
use remit_evidence::vote::ballot::{Ballot, VoteTally};
use remit_ledger::action::ActionRecord;
use remit_types::action_summary::ActionSummary;
use remit_types::approval::Approval;
use remit_types::time::Timestamp;

use super::failure::RecheckFailure;
use super::policy::PolicyChecked;
use crate::action::request::ActionRequest;
use crate::error::Result;
use crate::store::TaskTransaction;

/// Evidence that the action has every approval that it needs now, which may be none.
#[derive(Debug)]
pub struct Approved {
    until: Timestamp,
}

impl Approved {
    pub(in crate::action) fn check(
        transaction: &mut TaskTransaction<'_, '_>,
        request: &ActionRequest,
        policy: &PolicyChecked<'_>,
        record: &mut ActionRecord,
    ) -> Result<Self, RecheckFailure> {
        let action = policy.action();
        let tally = transaction.count_votes(record, request, &action.summary, &action.approvals)?;
        Ok(Self { until: tally.into_result()? })
    }

    /// When its votes lapse.
    pub(in crate::action) fn until(&self) -> Timestamp {
        self.until
    }
}

impl TaskTransaction<'_, '_> {
    /// Counts the votes against the summary that the approvers were shown. `None` if the action is not waiting.
    pub(in crate::action) fn count_waiting_votes(
        &mut self,
        record: &mut ActionRecord,
        request: &ActionRequest,
    ) -> Result<Option<VoteTally>> {
        if !record.is_waiting() {
            return Ok(None);
        }
        let waiting = self.ledger.waiting(record.id())?;
        waiting.map(|waiting| self.count_votes(record, request, &waiting.summary, &waiting.approvals)).transpose()
    }

    /// Counts the votes, and keeps in `record` who voted and what they signed, however the action ends. This is the
    /// only place that records a refusal.
    fn count_votes(
        &mut self,
        record: &mut ActionRecord,
        request: &ActionRequest,
        summary: &ActionSummary,
        approvals: &BTreeSet<Approval>,
    ) -> Result<VoteTally> {
        let ballot = Ballot {
            deployment: self.context.keyring.deployment(),
            action: &request.proposal.id,
            digest: summary.digest(),
            approvals,
            eligible_voters: self.context.eligible_voters(self.lineage, &request.logins),
        };
        let votes = ballot.admissible(&request.votes, self.now());
        if !votes.is_empty() {
            record.entry.votes = votes.iter().map(VerifiedVote::to_counted).collect();
            record.payload.summary = Some(Box::new(summary.clone()));
        }
        if let Some(refusal) = ballot.refusal(&votes, summary.cost) {
            record.refused = true;
            self.ledger.add_refusal(record, refusal)?;
        }
        Ok(ballot.tally(&votes, self.now()))
    }
}
