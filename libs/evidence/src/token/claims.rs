//! What each block says. A block holds one fact, its claim, and the checks that confine the token to that claim.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use remit_types::digest::Digest;
use remit_types::money::Money;
use remit_types::names::{ActionId, Principal, SystemName, TaskId, Tenant, ToolName, WorkloadId};
use remit_types::time::Timestamp;

use super::block::{AUTHORITY_VERSION, FactReader, FactTerm, TokenBlock};
use super::check::TokenCheck;
use super::error::ChainError;
use crate::service::Service;

/// The block of one stage. It displays as what it narrows the token to.
pub trait Claim: Sized + fmt::Display {
    /// The stage that makes this claim.
    const SIGNER: Service;

    /// The one block that may hold it.
    fn block(&self) -> TokenBlock<'_>;

    /// Reads the terms that [`Self::block`] writes.
    fn read(terms: &mut FactReader) -> Option<Self>;
}

/// The issuer's claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthorityClaim {
    /// The task that the contract is for.
    pub task: TaskId,
    /// The task's tenant.
    pub tenant: Tenant,
    /// The only workload that may use the token.
    pub workload: WorkloadId,
    /// Whom the task acts for.
    pub principal: Principal,
    /// From this time on, the token allows nothing.
    pub expires_at: Timestamp,
    /// The salted digest of the terms and bindings.
    pub contract: Digest,
}

/// The issuer's whole block, parsed.
#[derive(Debug)]
pub struct AuthorityBlock {
    /// Of the block's bytes.
    digest: Digest,
    claim: AuthorityClaim,
    tools: BTreeSet<ToolName>,
}

/// The intake's claim: this workload sent this proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProposedClaim {
    /// The id that the intake gave the action.
    pub action: ActionId,
    /// The digest of the proposal.
    pub proposal: Digest,
    /// The workload that the intake authenticated.
    pub proposer: WorkloadId,
}

/// The resolver's claim: the proposal is this call, and these were the facts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedClaim {
    /// The fingerprint of the tool and its canonical arguments.
    pub call: Digest,
    /// The digest of the facts that the resolver attached.
    pub resolution: Digest,
}

/// The policy stage's claim: the call is this action, at this cost, with these obligations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecidedClaim {
    /// The action's digest, which votes sign.
    pub action: Digest,
    /// `None` if it has no cost in money.
    pub cost: Option<Money>,
    /// The digest of the obligations that the stage attached. `docs/token.md` calls it `provisos_digest`.
    pub obligations: Digest,
}

/// The approval stage's claim: these votes count until this time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VotedClaim {
    /// The digest of the votes that the stage attached.
    pub votes: Digest,
    /// When too few of them will be left. It is [`Timestamp::never`] if none is needed.
    pub until: Timestamp,
}

/// The broker's claim: one use of one tool on one system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CredentialClaim {
    /// Names this credential in the action's receipt.
    pub id: String,
    /// The only system that it is for.
    pub audience: SystemName,
    /// The only tool that it is for.
    pub tool: ToolName,
    /// For an OAuth token. Empty where the system takes none.
    pub scope: String,
    /// The only workload that may use it.
    pub executor: WorkloadId,
    /// From this time on, no action can be reserved with it.
    pub expires_at: Timestamp,
}

impl AuthorityClaim {
    pub(super) fn block<'a>(&'a self, tools: &'a BTreeSet<ToolName>) -> TokenBlock<'a> {
        TokenBlock {
            name: "contract",
            terms: vec![
                FactTerm::text(&self.task),
                FactTerm::text(&self.tenant),
                FactTerm::text(&self.workload),
                FactTerm::text(&self.principal),
                FactTerm::Time(self.expires_at),
                FactTerm::text(self.contract),
            ],
            checks: vec![
                TokenCheck::Workload(&self.workload),
                TokenCheck::ToolIn(tools),
                TokenCheck::Before(self.expires_at),
            ],
        }
    }

    fn read(terms: &mut FactReader) -> Option<Self> {
        Some(Self {
            task: terms.parse()?,
            tenant: terms.parse()?,
            workload: terms.parse()?,
            principal: terms.parse()?,
            expires_at: terms.time()?,
            contract: terms.parse()?,
        })
    }
}

impl AuthorityBlock {
    pub(super) fn digest_of(bytes: &[u8]) -> Digest {
        Digest::of("authority", [bytes])
    }

    pub(super) fn read(bytes: &[u8]) -> Result<Arc<Self>, ChainError> {
        let refused = || ChainError::Claim(Service::ContractIssuer);
        let mut terms = FactReader::of(bytes).ok_or_else(refused)?;
        let claim = AuthorityClaim::read(&mut terms).ok_or_else(refused)?;
        let tools = terms.tools().ok_or_else(refused)?;
        if claim.block(&tools).encode(AUTHORITY_VERSION) != bytes {
            return Err(refused());
        }
        Ok(Arc::new(Self { digest: Self::digest_of(bytes), claim, tools }))
    }

    pub(super) fn digest(&self) -> Digest {
        self.digest
    }

    pub(super) fn claim(&self) -> &AuthorityClaim {
        &self.claim
    }

    pub(super) fn block(&self) -> TokenBlock<'_> {
        self.claim.block(&self.tools)
    }
}

impl Claim for ProposedClaim {
    const SIGNER: Service = Service::ProposerIntake;

    fn block(&self) -> TokenBlock<'_> {
        TokenBlock {
            name: "proposed",
            terms: vec![FactTerm::text(&self.action), FactTerm::text(self.proposal), FactTerm::text(&self.proposer)],
            checks: vec![
                TokenCheck::Action(&self.action),
                TokenCheck::Proposal(self.proposal),
                TokenCheck::Workload(&self.proposer),
            ],
        }
    }

    fn read(terms: &mut FactReader) -> Option<Self> {
        Some(Self { action: terms.parse()?, proposal: terms.parse()?, proposer: terms.parse()? })
    }
}

impl Claim for ResolvedClaim {
    const SIGNER: Service = Service::StateResolver;

    fn block(&self) -> TokenBlock<'_> {
        TokenBlock {
            name: "resolved",
            terms: vec![FactTerm::text(self.call), FactTerm::text(self.resolution)],
            checks: vec![TokenCheck::Call(self.call)],
        }
    }

    fn read(terms: &mut FactReader) -> Option<Self> {
        Some(Self { call: terms.parse()?, resolution: terms.parse()? })
    }
}

impl Claim for DecidedClaim {
    const SIGNER: Service = Service::PolicyEvaluator;

    fn block(&self) -> TokenBlock<'_> {
        let cost = self.cost.map(|cost| cost.to_string()).unwrap_or_default();
        TokenBlock {
            name: "decided",
            terms: vec![FactTerm::text(self.action), FactTerm::Text(cost), FactTerm::text(self.obligations)],
            checks: vec![TokenCheck::ActionDigest(self.action), TokenCheck::CostAtMost(self.cost)],
        }
    }

    fn read(terms: &mut FactReader) -> Option<Self> {
        let action = terms.parse()?;
        let cost = match terms.text()? {
            "" => None,
            cost => Some(cost.parse().ok()?),
        };
        Some(Self { action, cost, obligations: terms.parse()? })
    }
}

impl Claim for VotedClaim {
    const SIGNER: Service = Service::Approval;

    fn block(&self) -> TokenBlock<'_> {
        TokenBlock {
            name: "voted",
            terms: vec![FactTerm::text(self.votes), FactTerm::Time(self.until)],
            checks: vec![TokenCheck::Before(self.until)],
        }
    }

    fn read(terms: &mut FactReader) -> Option<Self> {
        Some(Self { votes: terms.parse()?, until: terms.time()? })
    }
}

impl Claim for CredentialClaim {
    const SIGNER: Service = Service::CredentialBroker;

    fn block(&self) -> TokenBlock<'_> {
        TokenBlock {
            name: "credential",
            terms: vec![
                FactTerm::text(&self.id),
                FactTerm::text(&self.audience),
                FactTerm::text(&self.tool),
                FactTerm::text(&self.scope),
                FactTerm::text(&self.executor),
                FactTerm::Time(self.expires_at),
            ],
            checks: vec![
                TokenCheck::Audience(&self.audience),
                TokenCheck::Tool(&self.tool),
                TokenCheck::Scope(&self.scope),
                TokenCheck::Executor(&self.executor),
                TokenCheck::Before(self.expires_at),
            ],
        }
    }

    fn read(terms: &mut FactReader) -> Option<Self> {
        Some(Self {
            id: terms.parse()?,
            audience: terms.parse()?,
            tool: terms.parse()?,
            scope: terms.parse()?,
            executor: terms.parse()?,
            expires_at: terms.time()?,
        })
    }
}

impl fmt::Display for ProposedClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "this proposal, from {}", self.proposer)
    }
}

impl fmt::Display for ResolvedClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call {:.8}, with facts {:.8}", self.call, self.resolution)
    }
}

impl fmt::Display for DecidedClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "action {:.8}", self.action)?;
        if let Some(cost) = self.cost {
            write!(f, ", costing at most {cost}")?;
        }
        Ok(())
    }
}

impl fmt::Display for VotedClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.until == Timestamp::never() {
            return f.write_str("no votes, as none are needed");
        }
        write!(f, "votes {:.8}, until {}", self.votes, self.until)
    }
}

impl fmt::Display for CredentialClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "one use of {} on {}, until {}", self.tool, self.audience, self.expires_at)
    }
}
