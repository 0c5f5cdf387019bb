//! Runs the checks that each stage has put into the token.

use std::sync::Arc;

use remit_evidence::token::{RequestFacts, VerifiedChain};
use remit_ledger::action::ActionRecord;
use remit_types::time::Timestamp;

use super::failure::RecheckFailure;
use super::policy::PolicyChecked;
use crate::action::request::{ActionRequest, VerifiedCredential};
use crate::error::ExecutorError;
use crate::store::TaskTransaction;

/// Evidence that every block of the token allows this action now.
#[derive(Debug)]
pub struct TokenAllows {
    chain: Arc<VerifiedChain>,
}

impl TokenAllows {
    pub(in crate::action) fn check(
        transaction: &TaskTransaction<'_, '_>,
        request: &ActionRequest,
        credential: &VerifiedCredential,
        policy: &PolicyChecked<'_>,
    ) -> Result<Self, RecheckFailure> {
        let action = policy.action();
        let facts = RequestFacts {
            workload: &request.proposer,
            action: &request.proposal.id,
            proposal: request.proposal.digest(),
            call: policy.call().fingerprint(),
            action_digest: action.summary.digest(),
            cost: action.summary.cost,
            audience: &action.tool.call.system,
            tool: &action.tool.name,
            scope: action.rights.scope(),
            executor: transaction.context.identity.id(),
            now: transaction.now(),
        };
        if !credential.chain.permits(&facts) {
            return Err(RecheckFailure::state_changed("a block of the token does not allow it"));
        }
        Ok(Self { chain: credential.chain.clone() })
    }

    /// The token, which a permit for a guarded system is added to.
    pub(in crate::action) fn into_chain(self) -> Arc<VerifiedChain> {
        self.chain
    }
}

impl VerifiedCredential {
    /// Requires that the credential has not expired, and notes its id in `record`. The token's own check would catch
    /// this too, but as a denial, and Remit's slowness must not be charged to the agent.
    pub(in crate::action) fn require_unexpired(
        &self,
        now: Timestamp,
        record: &mut ActionRecord,
    ) -> Result<(), RecheckFailure> {
        if now >= self.expires_at {
            return Err(ExecutorError::CredentialExpired.into());
        }
        record.entry.credential = Some(self.id.clone());
        Ok(())
    }
}
