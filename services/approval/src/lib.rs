//! Stage 4. Passes on what needs no approval, and holds the rest until the right people decide.
//!
//! The executor parks a waiting action in the ledger. This service keeps the votes, and an outbox of decided actions
//! that it releases until the executor has heard.

mod api;
mod inbox;
mod pending_action;
mod release;
mod voting;

use std::sync::Arc;
use std::time::Duration;

use remit_evidence::token::VotedClaim;
use remit_ledger::Ledger;
use remit_ledger::error::LedgerError;
use remit_proto::v1::approval_service_server::ApprovalServiceServer;
use remit_service::context::ServiceContext;
use remit_service::jobs::{Job, JobError};
use remit_service::status::unavailable;
use remit_stage::envelope::{Envelope, Unverified};
use remit_stage::pipeline::{HoldReason, Stage, Verdict};
use remit_types::limits;
use remit_types::time::Timestamp;
use tokio::sync::Notify;
use tonic::Status;
use tonic::service::Routes;

const SPENT_VOTES: Job =
    Job { name: "spent_votes", interval: Duration::from_secs(5), deadline: Duration::from_secs(30) };

/// Builds the approval stage's gRPC service, and starts its outbox.
pub fn routes(context: Arc<ServiceContext>, ledger: Ledger) -> Routes {
    let approval = Arc::new(ApprovalStage { context: context.clone(), ledger, decided: Arc::default() });
    context.run_backlog(approval.clone(), approval.decided.clone());
    let sweeping = approval.clone();
    context.run_optional_job(SPENT_VOTES, move || {
        let approval = sweeping.clone();
        async move { approval.remove_spent_votes().await.map_err(JobError::failed) }
    });
    Routes::new(ApprovalServiceServer::from_arc(approval).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
}

/// The state that the stage, its API and its outbox share.
struct ApprovalStage {
    context: Arc<ServiceContext>,
    ledger: Ledger,
    /// Wakes the outbox when a vote has been taken.
    decided: Arc<Notify>,
}

impl Stage for ApprovalStage {
    type Claim = VotedClaim;
    type Token = Unverified;

    async fn examine(&self, envelope: &mut Envelope<Unverified>) -> Result<Verdict<VotedClaim>, Status> {
        if !envelope.obligations()?.approvals.is_empty() {
            return Ok(Verdict::Hold(HoldReason::ForApproval));
        }
        Ok(Verdict::Narrow(VotedClaim { votes: envelope.attach_votes(&[]), until: Timestamp::never() }))
    }
}

fn ledger_failed(error: LedgerError) -> Status {
    unavailable(error.what_failed(), error)
}
