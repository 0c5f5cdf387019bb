//! What the executor has received, once the token has been verified.

use std::sync::Arc;

use remit_contract::decision::{Call, Proposal};
use remit_contract::{Denial, Digest, Lineage, Logins, Provisos, Timestamp, WorkloadId};
use remit_evidence::token::VerifiedChain;
use remit_evidence::{Service, SignedByPerson};
use remit_stage::Context;

/// A proposal, with its contracts as the ledger has them.
#[derive(Debug)]
pub(crate) struct ActionRequest {
    pub(crate) lineage: Lineage,
    pub(crate) proposal: Proposal,
    pub(crate) proposer: WorkloadId,
    /// The stage that has the last word on it.
    pub(crate) stage: Service,
    pub(crate) votes: Vec<SignedByPerson>,
    /// Those in `votes`, as the executor itself has verified them.
    pub(crate) logins: Logins,
}

/// What the stages before ask of the executor. All of it can only narrow what the executor decides.
#[derive(Debug)]
pub(crate) struct StageClaims {
    /// The action digest that the policy stage allowed.
    pub(crate) digest: Digest,
    pub(crate) provisos: Provisos,
    pub(crate) intent: Intent,
}

#[derive(Debug)]
pub(crate) enum Intent {
    /// Park it, with the envelope that will be released.
    Wait(Vec<u8>),
    Run(Credential),
}

/// The broker's claim, with the token that it ends.
#[derive(Debug)]
pub(crate) struct Credential {
    pub(crate) chain: Arc<VerifiedChain>,
    pub(crate) id: String,
    pub(crate) expires_at: Timestamp,
}

impl ActionRequest {
    /// Whether the contract is the proposer's own.
    pub(crate) fn is_own(&self) -> bool {
        self.proposer == self.lineage.task().workload
    }

    /// The call, if the executor's own bundle still has its tool.
    pub(crate) fn read<'a>(&'a self, context: &'a Context) -> Result<Call<'a>, Denial> {
        Call::read(&self.lineage, &self.proposal, Some(&context.bundle.catalog))
    }

    /// The call as its task's terms alone have it. A repeat is known by this, whatever has become of its tool.
    pub(crate) fn read_by_terms(&self) -> Option<Call<'_>> {
        Call::read(&self.lineage, &self.proposal, None).ok()
    }
}
