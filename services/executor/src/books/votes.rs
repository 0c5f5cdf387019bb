//! The executor's own count of an action's votes, whatever the approval stage made of them.

use std::collections::BTreeSet;

use remit_contract::Approval;
use remit_contract::decision::Summary;
use remit_evidence::{Ballot, Tally, VerifiedVote};
use remit_ledger::ActionRecord;

use super::page::Page;
use crate::Case;
use crate::error::Result;

impl Page<'_> {
    /// Against what its approvers were asked. `None` if the action is not waiting.
    pub(super) async fn count_waiting_votes(
        &mut self,
        record: &mut ActionRecord,
        case: &Case,
    ) -> Result<Option<Tally>> {
        if !record.is_waiting() {
            return Ok(None);
        }
        match self.ledger.waiting(record.id()).await? {
            Some(waiting) => self.count_votes(record, case, &waiting.summary, &waiting.approvals).await.map(Some),
            None => Ok(None),
        }
    }

    /// Also keeps who voted and what they signed, however the action ends. Only here is a refusal ever recorded.
    pub(super) async fn count_votes(
        &mut self,
        record: &mut ActionRecord,
        case: &Case,
        summary: &Summary,
        approvals: &BTreeSet<Approval>,
    ) -> Result<Tally> {
        let ballot = Ballot {
            deployment: self.books.deployment(),
            action: &case.proposal.id,
            digest: summary.digest(),
            approvals,
            electorate: self.books.context.electorate(self.lineage, &case.logins),
        };
        let votes = ballot.admissible(&case.votes, self.now);
        if !votes.is_empty() {
            record.entry.votes = votes.iter().map(VerifiedVote::counted).collect();
            record.payload.summary = Some(Box::new(summary.clone()));
        }
        if let Some(refusal) = ballot.refusal(&votes, summary.cost) {
            record.refused = true;
            self.ledger.add_refusal(record, &refusal).await?;
        }
        Ok(ballot.tally(&votes, self.now))
    }
}
