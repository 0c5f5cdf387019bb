//! Stage 4. Passes on what needs no approval, and holds the rest until the right people decide.
//!
//! The executor parks a waiting action in the ledger. This service keeps the votes, and an outbox of decided actions
//! that it releases until the executor has heard.

mod api;
mod inbox;
mod question;
mod release;
mod voting;

use std::sync::Arc;
use std::time::Duration;

use remit_contract::{Timestamp, limits};
use remit_evidence::token::Voted;
use remit_ledger::{Ledger, LedgerError};
use remit_proto::v1::approval_service_server::ApprovalServiceServer;
use remit_stage::{Context, Envelope, Hold, Job, JobError, Stage, Unverified, Verdict, unavailable};
use tokio::sync::Notify;
use tonic::Status;
use tonic::service::Routes;

const SPENT_VOTES: Job =
    Job { name: "spent_votes", interval: Duration::from_secs(5), deadline: Duration::from_secs(30) };

/// Also starts the outbox.
pub fn routes(context: Arc<Context>, ledger: Ledger) -> Routes {
    let approval = Arc::new(Approval { context: context.clone(), ledger, decided: Arc::default() });
    context.work_through(approval.clone(), approval.decided.clone());
    let sweeping = approval.clone();
    context.run_optional_job(SPENT_VOTES, move || {
        let approval = sweeping.clone();
        async move { approval.remove_spent_votes().await.map_err(JobError::failed) }
    });
    Routes::new(ApprovalServiceServer::from_arc(approval).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
}

struct Approval {
    context: Arc<Context>,
    ledger: Ledger,
    decided: Arc<Notify>,
}

impl Stage for Approval {
    type Claim = Voted;
    type Token = Unverified;

    async fn examine(&self, envelope: &mut Envelope<Unverified>) -> Result<Verdict<Voted>, Status> {
        if !envelope.provisos()?.approvals.is_empty() {
            return Ok(Verdict::Hold(Hold::ForApproval));
        }
        Ok(Verdict::Narrow(Voted { votes: envelope.attach_votes(&[]), until: Timestamp::never() }))
    }
}

fn ledger_failed(error: LedgerError) -> Status {
    unavailable(error.what_failed(), error)
}
