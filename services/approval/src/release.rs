//! The outbox. Releasing an action twice is safe: the executor answers the second time with the first outcome.

use remit_contract::{ActionId, Lineage, Logins, Period};
use remit_evidence::token::Voted;
use remit_evidence::{Ballot, Service, SignedByPerson};
use remit_ledger::Lock;
use remit_stage::{Backlog, Envelope, Verdict, Verified};
use tonic::Status;

use crate::{Approval, ledger_failed};

const RETRY_AFTER: Period = Period::seconds(2);

impl Backlog for Approval {
    async fn due(&self, most: usize) -> Result<Vec<ActionId>, Status> {
        let mut ledger = self.ledger.read().await.map_err(ledger_failed)?;
        ledger.due_releases(self.context.now(), most).await.map_err(ledger_failed)
    }

    async fn handle(&self, action: &ActionId) -> Result<(), Status> {
        let Some((envelope, votes)) = self.claim(action).await.map_err(ledger_failed)? else { return Ok(()) };
        if let Some(envelope) = envelope {
            self.release(&envelope, &votes).await?;
        }
        self.finish(action).await.map_err(ledger_failed)
    }
}

impl Approval {
    /// `None` if another replica has it. No envelope if the action no longer waits.
    async fn claim(&self, action: &ActionId) -> remit_ledger::Result<Option<(Option<Vec<u8>>, Vec<SignedByPerson>)>> {
        let (mut ledger, now) = (self.ledger.lock([Lock::Votes(action.clone())]).await?, self.context.now());
        if !ledger.claim_release(action, now, now + RETRY_AFTER).await? {
            return Ok(None);
        }
        // In this order, since votes may be dropped as soon as the action stops waiting.
        let (votes, envelope) = (ledger.votes(action).await?, ledger.waiting_envelope(action).await?);
        ledger.commit().await?;
        Ok(Some((envelope, votes)))
    }

    /// A parked envelope holds no contracts, so they come from the ledger.
    async fn release(&self, parked: &[u8], votes: &[SignedByPerson]) -> Result<(), Status> {
        let mut envelope = Envelope::reopen(parked, &self.context.keyring, Service::PolicyEvaluator)?;
        let task = &envelope.chain().authority().task;
        let lineage = self.ledger.read().await.map_err(ledger_failed)?.lineage(task).await.map_err(ledger_failed)?;
        // Its task has been erased since, so nothing is left to run.
        let Some(lineage) = lineage else { return Ok(()) };
        let verdict = self.count(&mut envelope, &lineage, votes, &self.context.logins(votes).await?)?;
        self.context.act_on(verdict, envelope).await.map(drop)
    }

    fn count(
        &self,
        envelope: &mut Envelope<Verified>,
        lineage: &Lineage,
        votes: &[SignedByPerson],
        logins: &Logins,
    ) -> Result<Verdict<Voted>, Status> {
        envelope.attach_access(lineage)?;
        let digest = envelope.attach_votes(votes);
        let now = self.context.now();
        let ballot = Ballot {
            deployment: self.context.keyring.deployment(),
            action: &envelope.proposal().id,
            digest: Envelope::require(envelope.chain().decided())?.action,
            approvals: &envelope.provisos()?.approvals,
            electorate: self.context.electorate(lineage, logins),
        };
        Ok(match ballot.tally(&ballot.admissible(votes, now), now).into_result() {
            Ok(until) => Verdict::Narrow(Voted { votes: digest, until }),
            Err(denial) => Verdict::Deny(denial),
        })
    }

    async fn finish(&self, action: &ActionId) -> remit_ledger::Result<()> {
        let mut ledger = self.ledger.lock([Lock::Votes(action.clone())]).await?;
        ledger.finish_release(action).await?;
        ledger.commit().await
    }
}
