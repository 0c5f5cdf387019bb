//! The executor's own count of an action's votes, whatever the approval stage made of them.

use std::collections::BTreeSet;

use remit_contract::decision::Summary;
use remit_contract::{Approval, Timestamp};
use remit_evidence::{Ballot, Tally, VerifiedVote};
use remit_ledger::ActionRecord;

use super::{Failed, PolicyChecked};
use crate::TaskTransaction;
use crate::action::ActionRequest;
use crate::error::Result;

/// Evidence that the action has every approval that it needs now, which may be none.
#[derive(Debug)]
pub struct Approved {
    _until: Timestamp,
}

impl Approved {
    pub(in crate::action) fn check(
        transaction: &mut TaskTransaction<'_, '_>,
        request: &ActionRequest,
        policy: &PolicyChecked<'_>,
        record: &mut ActionRecord,
    ) -> Result<Self, Failed> {
        let action = policy.action();
        let tally = transaction.count_votes(record, request, &action.summary, &action.approvals)?;
        Ok(Self { _until: tally.into_result()? })
    }
}

impl TaskTransaction<'_, '_> {
    /// Against what its approvers were asked. `None` if the action is not waiting.
    pub(in crate::action) fn count_waiting_votes(
        &mut self,
        record: &mut ActionRecord,
        request: &ActionRequest,
    ) -> Result<Option<Tally>> {
        if !record.is_waiting() {
            return Ok(None);
        }
        let waiting = self.ledger.waiting(record.id())?;
        waiting.map(|waiting| self.count_votes(record, request, &waiting.summary, &waiting.approvals)).transpose()
    }

    /// Also keeps who voted and what they signed, however the action ends. Only here is a refusal ever recorded.
    fn count_votes(
        &mut self,
        record: &mut ActionRecord,
        request: &ActionRequest,
        summary: &Summary,
        approvals: &BTreeSet<Approval>,
    ) -> Result<Tally> {
        let ballot = Ballot {
            deployment: self.context.keyring.deployment(),
            action: &request.proposal.id,
            digest: summary.digest(),
            approvals,
            electorate: self.context.electorate(self.lineage, &request.logins),
        };
        let votes = ballot.admissible(&request.votes, self.now());
        if !votes.is_empty() {
            record.entry.votes = votes.iter().map(VerifiedVote::counted).collect();
            record.payload.summary = Some(Box::new(summary.clone()));
        }
        if let Some(refusal) = ballot.refusal(&votes, summary.cost) {
            record.refused = true;
            self.ledger.add_refusal(record, refusal)?;
        }
        Ok(ballot.tally(&votes, self.now()))
    }
}
