//! Stage 4. Passes on what needs no approval, and holds the rest until the right people decide.
//!
//! The executor parks a waiting action in the ledger. This service keeps the votes, and an outbox of decided actions
//! that it releases until the executor is done with them.

mod api;
mod error;
mod inbox;
mod pending_action;
mod release;
mod stage;
mod voting;

use std::sync::Arc;
use std::time::Duration;

use remit_ledger::Ledger;
use remit_proto::v1::approval_service_server::ApprovalServiceServer;
use remit_service::context::ServiceContext;
use remit_service::jobs::{Job, JobError};
use remit_types::limits;
use tonic::service::Routes;

use self::stage::ApprovalStage;

const SPENT_VOTES: Job =
    Job { name: "spent_votes", interval: Duration::from_secs(5), deadline: Duration::from_secs(30) };

/// Builds the approval stage's gRPC service, and starts its outbox.
pub fn routes(context: Arc<ServiceContext>, ledger: Ledger) -> Routes {
    let approval = Arc::new(ApprovalStage { context: context.clone(), ledger, decided: Arc::default() });
    context.run_backlog(approval.clone(), approval.decided.clone());
    context.run_optional_job(SPENT_VOTES, {
        let approval = approval.clone();
        move || {
            let approval = approval.clone();
            async move { approval.remove_spent_votes().await.map_err(JobError::failed) }
        }
    });
    Routes::new(ApprovalServiceServer::from_arc(approval).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
}
