//! What each block says. A block holds one fact, its claim, and the checks that confine the token to that claim.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use remit_contract::{ActionId, Digest, Money, Principal, SystemName, TaskId, Tenant, Timestamp, ToolName, WorkloadId};

use super::block::{AUTHORITY_VERSION, Term};
use super::check::Check;
use super::{Block, ChainError, FactTerms};
use crate::Service;

/// The block of one stage. It displays as what it narrows the token to.
pub trait Claim: Sized + fmt::Display {
    /// The stage that makes this claim.
    const SIGNER: Service;

    /// The one block that may hold it.
    fn block(&self) -> Block<'_>;

    /// Reads the terms that [`Self::block`] writes.
    fn read(terms: &mut FactTerms) -> Option<Self>;
}

/// The issuer's claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authority {
    pub task: TaskId,
    pub tenant: Tenant,
    pub workload: WorkloadId,
    pub principal: Principal,
    pub expires_at: Timestamp,
    /// The salted digest of the terms and bindings.
    pub contract: Digest,
}

/// The issuer's whole block, parsed.
#[derive(Debug)]
pub struct AuthorityBlock {
    /// Of the block's bytes.
    digest: Digest,
    claim: Authority,
    tools: BTreeSet<ToolName>,
}

/// The intake's claim: this workload sent this proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposed {
    pub action: ActionId,
    pub proposal: Digest,
    pub proposer: WorkloadId,
}

/// The resolver's claim: the proposal is this call, and these were the facts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// The fingerprint of the tool and its canonical arguments.
    pub call: Digest,
    pub resolution: Digest,
}

/// The policy stage's claim: the call is this action, at this cost, with these obligations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decided {
    pub action: Digest,
    pub cost: Option<Money>,
    pub provisos: Digest,
}

/// The approval stage's claim: these votes count until this time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Voted {
    pub votes: Digest,
    pub until: Timestamp,
}

/// The broker's claim: one use of one tool on one system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credential {
    pub id: String,
    pub audience: SystemName,
    pub tool: ToolName,
    /// For an OAuth token. Empty where the system takes none.
    pub scope: String,
    pub executor: WorkloadId,
    pub expires_at: Timestamp,
}

impl Authority {
    pub(super) fn block<'a>(&'a self, tools: &'a BTreeSet<ToolName>) -> Block<'a> {
        Block {
            name: "contract",
            terms: vec![
                Term::text(&self.task),
                Term::text(&self.tenant),
                Term::text(&self.workload),
                Term::text(&self.principal),
                Term::Time(self.expires_at),
                Term::text(self.contract),
            ],
            checks: vec![Check::Workload(&self.workload), Check::ToolIn(tools), Check::Before(self.expires_at)],
        }
    }

    fn read(terms: &mut FactTerms) -> Option<Self> {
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
        let mut terms = FactTerms::of(bytes).ok_or_else(refused)?;
        let claim = Authority::read(&mut terms).ok_or_else(refused)?;
        let tools = terms.tools().ok_or_else(refused)?;
        if claim.block(&tools).encode(AUTHORITY_VERSION) != bytes {
            return Err(refused());
        }
        Ok(Arc::new(Self { digest: Self::digest_of(bytes), claim, tools }))
    }

    pub(super) fn digest(&self) -> Digest {
        self.digest
    }

    pub(super) fn claim(&self) -> &Authority {
        &self.claim
    }

    pub(super) fn block(&self) -> Block<'_> {
        self.claim.block(&self.tools)
    }
}

impl Claim for Proposed {
    const SIGNER: Service = Service::ProposerIntake;

    fn block(&self) -> Block<'_> {
        Block {
            name: "proposed",
            terms: vec![Term::text(&self.action), Term::text(self.proposal), Term::text(&self.proposer)],
            checks: vec![Check::Action(&self.action), Check::Proposal(self.proposal), Check::Workload(&self.proposer)],
        }
    }

    fn read(terms: &mut FactTerms) -> Option<Self> {
        Some(Self { action: terms.parse()?, proposal: terms.parse()?, proposer: terms.parse()? })
    }
}

impl Claim for Resolved {
    const SIGNER: Service = Service::StateResolver;

    fn block(&self) -> Block<'_> {
        Block {
            name: "resolved",
            terms: vec![Term::text(self.call), Term::text(self.resolution)],
            checks: vec![Check::Call(self.call)],
        }
    }

    fn read(terms: &mut FactTerms) -> Option<Self> {
        Some(Self { call: terms.parse()?, resolution: terms.parse()? })
    }
}

impl Claim for Decided {
    const SIGNER: Service = Service::PolicyEvaluator;

    fn block(&self) -> Block<'_> {
        let cost = self.cost.map(|cost| cost.to_string()).unwrap_or_default();
        Block {
            name: "decided",
            terms: vec![Term::text(self.action), Term::Text(cost), Term::text(self.provisos)],
            checks: vec![Check::ActionDigest(self.action), Check::CostAtMost(self.cost)],
        }
    }

    fn read(terms: &mut FactTerms) -> Option<Self> {
        let action = terms.parse()?;
        let cost = match terms.text()? {
            "" => None,
            cost => Some(cost.parse().ok()?),
        };
        Some(Self { action, cost, provisos: terms.parse()? })
    }
}

impl Claim for Voted {
    const SIGNER: Service = Service::Approval;

    fn block(&self) -> Block<'_> {
        Block {
            name: "voted",
            terms: vec![Term::text(self.votes), Term::Time(self.until)],
            checks: vec![Check::Before(self.until)],
        }
    }

    fn read(terms: &mut FactTerms) -> Option<Self> {
        Some(Self { votes: terms.parse()?, until: terms.time()? })
    }
}

impl Claim for Credential {
    const SIGNER: Service = Service::CredentialBroker;

    fn block(&self) -> Block<'_> {
        Block {
            name: "credential",
            terms: vec![
                Term::text(&self.id),
                Term::text(&self.audience),
                Term::text(&self.tool),
                Term::text(&self.scope),
                Term::text(&self.executor),
                Term::Time(self.expires_at),
            ],
            checks: vec![
                Check::Audience(&self.audience),
                Check::Tool(&self.tool),
                Check::Scope(&self.scope),
                Check::Executor(&self.executor),
                Check::Before(self.expires_at),
            ],
        }
    }

    fn read(terms: &mut FactTerms) -> Option<Self> {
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

impl fmt::Display for Proposed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "this proposal, from {}", self.proposer)
    }
}

impl fmt::Display for Resolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call {:.8}, with facts {:.8}", self.call, self.resolution)
    }
}

impl fmt::Display for Decided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "action {:.8}", self.action)?;
        self.cost.map_or(Ok(()), |cost| write!(f, ", costing at most {cost}"))
    }
}

impl fmt::Display for Voted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.until == Timestamp::never() {
            true => f.write_str("no votes, as none are needed"),
            false => write!(f, "votes {:.8}, until {}", self.votes, self.until),
        }
    }
}

impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "one use of {} on {}, until {}", self.tool, self.audience, self.expires_at)
    }
}
