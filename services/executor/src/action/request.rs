//! What the executor has received, once the token has been verified.

use std::sync::Arc;

use remit_contract::decision::{Call, Proposal};
use remit_contract::task::lineage::Lineage;
use remit_evidence::person::SignedByPerson;
use remit_evidence::service::Service;
use remit_evidence::token::VerifiedChain;
use remit_service::context::ServiceContext;
use remit_types::digest::Digest;
use remit_types::names::WorkloadId;
use remit_types::outcome::Denial;
use remit_types::people::Logins;
use remit_types::policy_decision::Obligations;
use remit_types::time::Timestamp;

/// A proposal, with its contracts as the ledger has them.
#[derive(Debug)]
pub(crate) struct ActionRequest {
    pub(crate) lineage: Lineage,
    pub(crate) proposal: Proposal,
    pub(crate) proposer: WorkloadId,
    /// The stage that decides the proposal, as its receipt will say.
    pub(crate) stage: Service,
    pub(crate) votes: Vec<SignedByPerson>,
    /// The logins in `votes`, as the executor itself has verified them.
    pub(crate) logins: Logins,
}

/// What the stages before ask of the executor. All of it can only narrow what the executor decides.
#[derive(Debug)]
pub(crate) struct StageClaims {
    /// The action digest that the policy stage allowed.
    pub(crate) digest: Digest,
    pub(crate) obligations: Obligations,
    pub(crate) intent: Intent,
}

/// What the calling stage asks the executor to do with the action.
#[derive(Debug)]
pub(crate) enum Intent {
    /// Park it until it has its votes. This is the envelope that will then be released.
    Park(Vec<u8>),
    /// Run it now.
    Run(VerifiedCredential),
}

/// The broker's credential, with the verified token whose last block it is.
#[derive(Debug)]
pub(crate) struct VerifiedCredential {
    pub(crate) chain: Arc<VerifiedChain>,
    pub(crate) id: String,
    pub(crate) expires_at: Timestamp,
}

impl ActionRequest {
    /// Whether the proposer is the workload that the contract was issued to.
    pub(crate) fn is_by_contract_holder(&self) -> bool {
        self.proposer == self.lineage.task().workload
    }

    /// The call, if the executor's own bundle still has its tool.
    pub(crate) fn parse_call<'a>(&'a self, context: &'a ServiceContext) -> Result<Call<'a>, Denial> {
        Call::read(&self.lineage, &self.proposal, Some(&context.bundle.catalog))
    }

    /// The call as the task's terms alone define it. Repeats are recognised by this, so that they still are after a
    /// tool has left the bundle.
    pub(crate) fn parse_call_by_terms(&self) -> Option<Call<'_>> {
        Call::read(&self.lineage, &self.proposal, None).ok()
    }
}
