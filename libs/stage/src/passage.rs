//! An envelope at one stage. If its token has been verified, an attachment is handed out only if the token covers it.

use std::fmt::Display;
use std::sync::Arc;

use prost::Message;
use remit_contract::decision::{Knowledge, Proposal};
use remit_contract::{ContractText, Digest, Lineage, Provisos, WorkloadId, limits};
use remit_evidence::token::VerifiedChain;
use remit_evidence::{Keyring, Service, SignedByPerson};
use remit_proto::{Malformed, v1};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tonic::Status;

use crate::{Memo, OrUnavailable};

#[derive(Debug)]
pub struct Passage {
    /// `None` at a stage that only narrows.
    chain: Option<Arc<VerifiedChain>>,
    proposal: Proposal,
    proposer: WorkloadId,
    pub(crate) envelope: v1::Envelope,
}

impl Passage {
    /// `last` is the service that should have signed last.
    pub fn open(envelope: Option<v1::Envelope>, keyring: &Keyring, last: Service) -> Result<Self, Status> {
        let passage = Self::unverified(envelope)?;
        let chain = VerifiedChain::verify(&passage.envelope.token, keyring, last).map_err(broken)?;
        let covered = (&passage.proposal.id, passage.proposal.digest(), &passage.proposer);
        if chain.proposed().is_some_and(|claim| (&claim.action, claim.proposal, &claim.proposer) != covered) {
            return Err(broken("the proposal is not the one that the intake signed"));
        }
        Ok(Self { chain: Some(chain.into()), ..passage })
    }

    /// With a bare contract, which is the same for each action of a task. `verified` holds those that `keyring` took.
    pub fn begin(
        envelope: v1::Envelope,
        keyring: &Keyring,
        verified: &Memo<Arc<VerifiedChain>>,
    ) -> Result<Self, Status> {
        let digest = Digest::of("token", [&envelope.token]);
        let chain = match verified.recall(&digest) {
            Some(chain) => chain,
            None => {
                let chain = VerifiedChain::verify(&envelope.token, keyring, Service::ContractIssuer).map_err(broken)?;
                verified.remember(digest, chain.into(), envelope.token.len())
            }
        };
        Ok(Self { chain: Some(chain), ..Self::unverified(Some(envelope))? })
    }

    /// On the word of the stage before, which mutual TLS has identified.
    pub(crate) fn unverified(envelope: Option<v1::Envelope>) -> Result<Self, Status> {
        let envelope = Malformed::require("envelope", envelope)?;
        let sent = Malformed::require("proposal", envelope.proposal.clone())?;
        let (id, proposer) = (Malformed::parse("action", &sent.action)?, Malformed::parse("proposer", &sent.proposer)?);
        let proposal = Proposal { id, tool: sent.tool, arguments: sent.arguments_json, why: sent.why };
        Ok(Self { chain: None, proposal, proposer, envelope })
    }

    /// Opens what [`Self::to_parked`] stored.
    pub fn reopen(bytes: &[u8], keyring: &Keyring, last: Service) -> Result<Self, Status> {
        Self::open(Some(v1::Envelope::decode(bytes).map_err(broken)?), keyring, last)
    }

    /// What is kept while the action waits: only what the token covers, so that no stage can pad it.
    pub fn to_parked(&self) -> Result<Vec<u8>, Status> {
        let mut texts: Vec<ContractText> = serde_json::from_slice(&self.envelope.contracts).map_err(broken)?;
        texts.truncate(self.own_lineage(&texts)?.contracts().count());
        let mut envelope = v1::Envelope { knowledge: Vec::new(), votes: Vec::new(), ..self.envelope.clone() };
        attach(&mut envelope.contracts, &texts)?;
        Ok(envelope.encode_to_vec())
    }

    pub fn chain(&self) -> Result<&VerifiedChain, Status> {
        self.chain.as_deref().ok_or_else(|| Status::internal("this stage has not verified the token"))
    }

    pub fn proposal(&self) -> &Proposal {
        &self.proposal
    }

    pub fn proposer(&self) -> &WorkloadId {
        &self.proposer
    }

    /// Replaces the proposal by one that is small enough to record. Only an action that is being denied can do without.
    pub fn strip_proposal(&mut self) {
        if let Some(sent) = &mut self.envelope.proposal {
            sent.tool.truncate(sent.tool.floor_char_boundary(limits::NAME_BYTES));
            (sent.arguments_json, sent.why) = Default::default();
        }
    }

    pub fn attach_contracts(&mut self, texts: &[ContractText]) -> Result<(), Status> {
        attach(&mut self.envelope.contracts, &texts).map(drop)
    }

    pub fn lineage(&self) -> Result<Lineage, Status> {
        let texts: Vec<ContractText> = serde_json::from_slice(&self.envelope.contracts).map_err(broken)?;
        self.own_lineage(&texts)
    }

    /// Parses `texts`, and requires that they are the contracts that the token was issued for.
    pub fn own_lineage(&self, texts: &[ContractText]) -> Result<Lineage, Status> {
        let lineage = Lineage::parse(texts).map_err(broken)?;
        if self.chain.as_ref().is_none_or(|chain| lineage.digest() == chain.authority().contract) {
            Ok(lineage)
        } else {
            Err(broken("it is for another contract"))
        }
    }

    pub fn attach_knowledge(&mut self, knowledge: &Knowledge) -> Result<Digest, Status> {
        attach(&mut self.envelope.knowledge, knowledge)
    }

    /// No later stage has a use for records, so they go no further.
    pub fn take_knowledge(&mut self) -> Result<Knowledge, Status> {
        let knowledge = std::mem::take(&mut self.envelope.knowledge);
        self.read(&knowledge, |chain| Some(chain.resolved()?.resolution))
    }

    pub fn attach_provisos(&mut self, provisos: &Provisos) -> Result<Digest, Status> {
        attach(&mut self.envelope.provisos, provisos)
    }

    pub fn provisos(&self) -> Result<Provisos, Status> {
        Malformed::bounded("provisos", self.envelope.provisos.len(), limits::RULING_BYTES)?;
        self.read(&self.envelope.provisos, |chain| Some(chain.decided()?.provisos))
    }

    pub fn attach_votes(&mut self, votes: &[SignedByPerson]) -> Result<Digest, Status> {
        attach(&mut self.envelope.votes, &votes)
    }

    /// Each vote carries its own signature, so those that come with a refusal need no block to cover them.
    pub fn votes(&self) -> Result<Vec<SignedByPerson>, Status> {
        Malformed::bounded("votes", self.envelope.votes.len(), limits::VOTES_BYTES)?;
        let votes: Vec<SignedByPerson> = match self.chain()?.voted() {
            None if self.envelope.votes.is_empty() => Vec::new(),
            None => serde_json::from_slice(&self.envelope.votes).map_err(broken)?,
            Some(claim) => self.read(&self.envelope.votes, |_| Some(claim.votes))?,
        };
        if votes.len() > limits::VOTES_PER_ACTION {
            return Err(broken(format!("it has more than {} votes", limits::VOTES_PER_ACTION)));
        }
        Ok(votes)
    }

    /// For a claim that the chain must hold by now.
    pub fn require<T>(claim: Option<T>) -> Result<T, Status> {
        claim.ok_or_else(|| broken("an earlier stage has not signed it"))
    }

    fn read<T: DeserializeOwned>(
        &self,
        field: &[u8],
        covered: impl Fn(&VerifiedChain) -> Option<Digest>,
    ) -> Result<T, Status> {
        if self.chain.as_ref().is_some_and(|chain| covered(chain) != Some(Digest::of("attachment", [field]))) {
            return Err(broken("an attachment is not the one that was signed"));
        }
        serde_json::from_slice(field).map_err(broken)
    }
}

fn attach(field: &mut Vec<u8>, attachment: &impl Serialize) -> Result<Digest, Status> {
    *field = serde_json::to_vec(attachment).or_unavailable("pass this action on")?;
    Ok(Digest::of("attachment", [field]))
}

/// No honest stage sends this.
fn broken(problem: impl Display) -> Status {
    Status::failed_precondition(format!("the envelope was refused: {problem}"))
}
