//! The checks that each stage has put into the token.

use std::sync::Arc;

use remit_contract::Timestamp;
use remit_evidence::token::{Exercise, VerifiedChain};
use remit_ledger::ActionRecord;

use super::{Failed, PolicyChecked};
use crate::action::{ActionRequest, Credential};
use crate::{ExecutorError, TaskTransaction};

/// Evidence that every block of the token allows this action now.
#[derive(Debug)]
pub struct TokenAllows {
    chain: Arc<VerifiedChain>,
}

impl TokenAllows {
    pub(in crate::action) fn check(
        transaction: &TaskTransaction<'_, '_>,
        request: &ActionRequest,
        credential: &Credential,
        policy: &PolicyChecked<'_>,
    ) -> Result<Self, Failed> {
        let exercise = Exercise {
            workload: &request.proposer,
            proposal: &request.proposal,
            fingerprint: policy.call().fingerprint(),
            action: policy.action(),
            executor: transaction.context.identity.id(),
            now: transaction.now(),
        };
        if !credential.chain.permits(&exercise) {
            return Err(Failed::changed("a block of the token does not allow it"));
        }
        Ok(Self { chain: credential.chain.clone() })
    }

    /// The token, which a permit for a guarded system is added to.
    pub(in crate::action) fn into_chain(self) -> Arc<VerifiedChain> {
        self.chain
    }
}

impl Credential {
    /// The token would refuse one that has run out too. But that is Remit's own slowness, and no denial of the agent's.
    pub(in crate::action) fn require_current(&self, now: Timestamp, record: &mut ActionRecord) -> Result<(), Failed> {
        if now >= self.expires_at {
            return Err(ExecutorError::CredentialExpired.into());
        }
        record.entry.credential = Some(self.id.clone());
        Ok(())
    }
}
