//! The stage's one decision: whether an action goes on now, or waits for votes.

use std::sync::Arc;

use remit_evidence::token::VotedClaim;
use remit_ledger::Ledger;
use remit_service::context::ServiceContext;
use remit_stage::envelope::{Envelope, Unverified};
use remit_stage::pipeline::{Stage, Verdict};
use remit_types::time::Timestamp;
use tokio::sync::Notify;
use tonic::Status;

/// The state that the stage, its API and its outbox share.
pub(crate) struct ApprovalStage {
    pub(crate) context: Arc<ServiceContext>,
    pub(crate) ledger: Ledger,
    /// Wakes the outbox when a vote has been taken.
    pub(crate) decided: Arc<Notify>,
}

impl Stage for ApprovalStage {
    type Claim = VotedClaim;
    type Token = Unverified;

    /// Holds an action that needs approval. The outbox sends it on once its votes have decided it.
    async fn examine(&self, envelope: &mut Envelope<Unverified>) -> Result<Verdict<VotedClaim>, Status> {
        if !envelope.obligations()?.approvals.is_empty() {
            return Ok(Verdict::Park);
        }
        Ok(Verdict::Narrow(VotedClaim { votes: envelope.attach_votes(&[]), until: Timestamp::never() }))
    }
}
