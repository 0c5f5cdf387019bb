//! The outbox. Releasing an action twice is safe: the executor answers the second time with the first outcome.

use remit_contract::{ActionId, Lineage, Logins, Period, limits};
use remit_evidence::token::Voted;
use remit_evidence::{Ballot, Service, SignedByPerson};
use remit_ledger::{LedgerError, Lock, Plan, Purpose, Query};
use remit_stage::{Backlog, Envelope, Verdict, Verified};
use tonic::Status;

use crate::{Approval, ledger_failed};

const RETRY_AFTER: Period = Period::seconds(2);

impl Backlog for Approval {
    type Item = ActionId;
    /// A release waits for its action's system, which only the executor knows, so each is a group of its own.
    type Group = ActionId;

    const NAME: &str = "releases";

    async fn due(&self, _: usize) -> Result<Vec<ActionId>, Status> {
        self.ledger.for_purpose(Purpose::Jobs).due_releases(limits::PAGE_ROWS).await.map_err(ledger_failed)
    }

    fn identify(action: &ActionId) -> (ActionId, ActionId) {
        (action.clone(), action.clone())
    }

    async fn handle(&self, action: ActionId) -> Result<(), Status> {
        let Some((envelope, votes)) = self.claim(&action).await.map_err(ledger_failed)? else { return Ok(()) };
        if let Some(envelope) = envelope {
            self.release(&envelope, &votes).await?;
        }
        self.finish(&action).await.map_err(ledger_failed)
    }
}

impl Approval {
    /// `None` if another replica has it. No envelope if the action no longer waits.
    async fn claim(&self, action: &ActionId) -> remit_ledger::Result<Option<(Option<Vec<u8>>, Vec<SignedByPerson>)>> {
        let plan = plan_for(action).reading(Query::default().votes(action).waiting_envelope(action));
        let action = action.clone();
        let ledger = self.ledger.for_purpose(Purpose::Jobs);
        let claimed = ledger.transact(plan, move |ledger| {
            if !ledger.put_off_release(&action, ledger.now() + RETRY_AFTER)? {
                return Ok(None);
            }
            Ok::<_, LedgerError>(Some((ledger.waiting_envelope(&action)?, ledger.votes(&action)?.to_vec())))
        });
        Ok(claimed.await?.into_inner())
    }

    /// A parked envelope holds no contracts, so they come from the ledger.
    async fn release(&self, parked: &[u8], votes: &[SignedByPerson]) -> Result<(), Status> {
        let mut envelope = Envelope::reopen(parked, &self.context.keyring, Service::PolicyEvaluator)?;
        let authority = envelope.chain().authority();
        let lineage = self.ledger.lineage(Some(&authority.tenant), &authority.task).await.map_err(ledger_failed)?;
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
        let (plan, action) = (plan_for(action), action.clone());
        self.ledger
            .for_purpose(Purpose::Jobs)
            .transact(plan, move |ledger| ledger.finish_release(&action))
            .await
            .map(drop)
    }

    /// An action can stop waiting with no release, as when its task ends. Its votes may hold ID tokens.
    pub(crate) async fn remove_spent_votes(&self) -> remit_ledger::Result<()> {
        let ledger = self.ledger.for_purpose(Purpose::Jobs);
        if ledger.has_spent_votes().await? {
            let remove = ledger.transact(Plan::alone().despite_hold(), |ledger| {
                ledger.remove_spent_votes();
                Ok::<_, LedgerError>(())
            });
            remove.await?;
        }
        Ok(())
    }
}

fn plan_for(action: &ActionId) -> Plan {
    Plan::alone().locking([Lock::Votes(action.clone())])
}
