//! An action at one stage. Once its token is verified, an attachment is handed out only if the token covers it.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};

use prost::Message;
use prost::bytes::Bytes;
use remit_contract::decision::{DecisionInputs, Proposal};
use remit_contract::task::contract::ContractError;
use remit_contract::task::lineage::Lineage;
use remit_evidence::keyring::Keyring;
use remit_evidence::person::SignedByPerson;
use remit_evidence::service::Service;
use remit_evidence::token::{AuthorityCache, VerifiedChain};
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_service::contract_cache::ContractCache;
use remit_types::cache::Cache;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::{SystemName, WorkloadId};
use remit_types::policy_decision::Obligations;
use tonic::Status;

/// What each attachment's digest is made for, so that none can pass for another.
const RESOLUTION: &str = "resolution";
const OBLIGATIONS: &str = "obligations";
const OBLIGATIONS_JSON: &str = "attachment";
const VOTES: &str = "votes";

/// It holds only what bytes parse to, so it serves every keyring.
static AUTHORITY_BLOCKS: LazyLock<AuthorityCache> = LazyLock::new(Cache::for_tasks);

/// A proposal, its token, and what the stages so far have attached. `V` says whether the token has been verified.
#[derive(Debug)]
pub struct Envelope<V> {
    verification: V,
    proposal: Proposal,
    proposer: WorkloadId,
    /// The contracts that this stage has attached, whose terms the next may ask for.
    pub(crate) attached_lineage: Option<Lineage>,
    pub(crate) message: v1::Envelope,
}

/// The token is signed by exactly the services before this one, and covers the proposal.
#[derive(Debug)]
pub struct Verified(Arc<VerifiedChain>);

/// Taken on the word of the stage before, which mutual TLS has identified. That is enough for a stage that only narrows:
/// the executor verifies the whole chain before it runs, parks or records anything.
#[derive(Debug)]
pub struct Unverified(());

/// [`Verified`] or [`Unverified`].
pub trait Verification: Sized + Send + Sync {
    /// Verifies the token if this type says so. `last` is the service that should have signed last.
    fn open(envelope: Envelope<Unverified>, keyring: &Keyring, last: Service) -> Result<Envelope<Self>, Status>;

    /// The chain that attachments are held against, if there is one.
    fn chain(&self) -> Option<&VerifiedChain>;
}

impl Envelope<Unverified> {
    /// Reads the proposal, and checks nothing else.
    pub fn read(message: Option<v1::Envelope>) -> Result<Self, Status> {
        let message = InvalidField::require("envelope", message)?;
        let sent = InvalidField::require("proposal", message.proposal.clone())?;
        let id = InvalidField::parse("action", &sent.action)?;
        let proposer = InvalidField::parse("proposer", &sent.proposer)?;
        let proposal = Proposal { id, tool: sent.tool, arguments: sent.arguments_json, why: sent.why };
        Ok(Self { verification: Unverified(()), proposal, proposer, attached_lineage: None, message })
    }

    /// `last` is the service that should have signed last.
    pub fn verify(self, keyring: &Keyring, last: Service) -> Result<Envelope<Verified>, Status> {
        let chain = VerifiedChain::verify_cached(&self.message.token, keyring, last, &AUTHORITY_BLOCKS)
            .map_err(invalid_envelope)?;
        if let Some(claim) = chain.proposed()
            && (claim.action != self.proposal.id
                || claim.proposal != self.proposal.digest()
                || claim.proposer != self.proposer)
        {
            return Err(invalid_envelope("the proposal is not the one that the intake signed"));
        }
        Ok(self.with_chain(Arc::new(chain)))
    }

    fn with_chain(self, chain: Arc<VerifiedChain>) -> Envelope<Verified> {
        let Self { proposal, proposer, attached_lineage, message, .. } = self;
        Envelope { verification: Verified(chain), proposal, proposer, attached_lineage, message }
    }
}

impl Envelope<Verified> {
    /// Reads and verifies. `last` is the service that should have signed last.
    pub fn open(message: Option<v1::Envelope>, keyring: &Keyring, last: Service) -> Result<Self, Status> {
        Envelope::read(message)?.verify(keyring, last)
    }

    /// Verifies an envelope whose token is a bare contract, as the intake gets it. That token is the same for each
    /// action of a task, so `verified` caches those that `keyring` has accepted.
    pub fn from_contract_token(
        message: v1::Envelope,
        keyring: &Keyring,
        verified: &Cache<Digest, Arc<VerifiedChain>>,
    ) -> Result<Self, Status> {
        let bytes = message.token.len();
        let digest = Digest::of("token", [&message.token]);
        let envelope = Envelope::read(Some(message))?;
        if let Some(chain) = verified.get(&digest) {
            return Ok(envelope.with_chain(chain));
        }
        let envelope = envelope.verify(keyring, Service::ContractIssuer)?;
        verified.insert(digest, envelope.verification.0.clone(), bytes);
        Ok(envelope)
    }

    /// Opens what [`Self::to_parked`] stored, in this version or an earlier one.
    pub fn from_parked(bytes: &[u8], keyring: &Keyring, last: Service) -> Result<Self, Status> {
        let mut envelope = Self::open(Some(v1::Envelope::decode(bytes).map_err(invalid_envelope)?), keyring, last)?;
        envelope.message.contract = digest_bytes(envelope.chain().authority().contract);
        Ok(envelope)
    }

    /// What is kept while the action waits: only what the token covers, so that no stage can pad it.
    pub fn to_parked(&self) -> Result<Vec<u8>, Status> {
        self.obligations()?;
        let parked = v1::Envelope {
            token: self.message.token.clone(),
            proposal: self.message.proposal.clone(),
            obligations: self.message.obligations.clone(),
            obligations_json: self.message.obligations_json.clone(),
            ..v1::Envelope::default()
        };
        Ok(parked.encode_to_vec())
    }

    /// The token's claims.
    pub fn chain(&self) -> &VerifiedChain {
        &self.verification.0
    }

    /// The token's claims, for a holder that outlives the envelope.
    pub fn shared_chain(&self) -> Arc<VerifiedChain> {
        self.verification.0.clone()
    }

    /// Unwraps a claim that an earlier stage must have signed by now.
    pub fn require_claim<T>(claim: Option<T>) -> Result<T, Status> {
        claim.ok_or_else(|| invalid_envelope("an earlier stage has not signed it"))
    }

    /// Requires that the resolver gave the policy stage the contract that the token was issued for.
    pub fn require_own_contract(&self) -> Result<(), Status> {
        if self.contract_digest()? != self.chain().authority().contract {
            return Err(invalid_envelope("it is for another contract"));
        }
        Ok(())
    }

    /// Each vote carries its own signature, so those that come with a refusal need no block to cover them.
    pub fn votes(&self) -> Result<Vec<SignedByPerson>, Status> {
        let bytes = &self.message.votes;
        InvalidField::check_size("votes", bytes.len(), limits::VOTES_BYTES)?;
        if self.chain().voted().is_some() {
            self.require_covered(VOTES, bytes, |chain| Some(chain.voted()?.votes))?;
        }
        let v1::Votes { votes } = decode(bytes)?;
        if votes.len() > limits::VOTES_PER_ACTION {
            return Err(invalid_envelope(format!("it has more than {} votes", limits::VOTES_PER_ACTION)));
        }
        let read = |v1::SignedStatement { statement, signature, login }| SignedByPerson { statement, signature, login };
        Ok(votes.into_iter().map(read).collect())
    }
}

impl<V: Verification> Envelope<V> {
    /// What the agent sent.
    pub fn proposal(&self) -> &Proposal {
        &self.proposal
    }

    /// The workload that sent it.
    pub fn proposer(&self) -> &WorkloadId {
        &self.proposer
    }

    /// Replaces the proposal by one that is small enough to record. Only an action that is being denied can do without.
    pub fn strip_proposal(&mut self) {
        if let Some(sent) = &mut self.message.proposal {
            sent.tool.truncate(sent.tool.floor_char_boundary(limits::NAME_BYTES));
            sent.arguments_json.clear();
            sent.why.clear();
        }
    }

    /// Attaches the tasks, which name their terms by digest. The terms follow only if the next stage asks.
    pub fn attach_lineage(&mut self, lineage: &Lineage) {
        self.message.contract = digest_bytes(lineage.digest());
        self.message.tasks = lineage.task_texts().map(text_bytes).collect();
        self.message.terms.clear();
        self.attached_lineage = Some(lineage.clone());
    }

    /// The attached contracts, which go no further. `None` if their terms are neither in `known` nor attached.
    pub fn take_lineage(&mut self, known: &ContractCache) -> Result<Option<Lineage>, Status> {
        let digest = self.contract_digest()?;
        let tasks = std::mem::take(&mut self.message.tasks);
        let terms = std::mem::take(&mut self.message.terms);
        if let Some(lineage) = known.get(&digest) {
            return Ok(Some(lineage));
        }
        match known.insert_tasks(&texts(&tasks)?, &texts(&terms)?) {
            Ok(lineage) if lineage.digest() == digest => Ok(Some(lineage)),
            Err(ContractError::MissingTerms(_)) if terms.is_empty() => Ok(None),
            Ok(_) | Err(ContractError::MissingTerms(_)) => Err(invalid_envelope(ContractError::Mismatch)),
            Err(error) => Err(invalid_envelope(error)),
        }
    }

    /// Attaches what the resolver found. Returns the digest for the resolver's claim.
    pub fn attach_decision_inputs(&mut self, inputs: DecisionInputs) -> Digest {
        attach(RESOLUTION, &mut self.message.resolution, &v1::Resolution::from(inputs))
    }

    /// Removes what the resolver attached. No later stage has a use for records, so they go no further.
    pub fn take_decision_inputs(&mut self) -> Result<DecisionInputs, Status> {
        let bytes = std::mem::take(&mut self.message.resolution);
        self.require_covered(RESOLUTION, &bytes, |chain| Some(chain.resolved()?.resolution))?;
        Ok(decode::<v1::Resolution>(&bytes)?.try_into()?)
    }

    /// Attaches what the policy stage requires. Returns the digest for that stage's claim.
    pub fn attach_obligations(&mut self, obligations: Obligations) -> Digest {
        self.message.obligations_json.clear();
        attach(OBLIGATIONS, &mut self.message.obligations, &v1::Obligations::from(obligations))
    }

    /// What the policy stage attached.
    pub fn obligations(&self) -> Result<Obligations, Status> {
        let v1::Envelope { obligations, obligations_json, .. } = &self.message;
        let covered = |chain: &VerifiedChain| Some(chain.decided()?.obligations);
        InvalidField::check_size(
            "obligations",
            obligations.len() + obligations_json.len(),
            limits::POLICY_DECISION_BYTES,
        )?;
        if obligations_json.is_empty() {
            self.require_covered(OBLIGATIONS, obligations, covered)?;
            return Ok(decode::<v1::Obligations>(obligations)?.try_into()?);
        }
        if !obligations.is_empty() {
            return Err(invalid_envelope("it has its obligations twice"));
        }
        // The token of an action that version 0.1 parked covers these bytes, so they cannot be converted.
        self.require_covered(OBLIGATIONS_JSON, obligations_json, covered)?;
        serde_json::from_slice(obligations_json).map_err(invalid_envelope)
    }

    /// Attaches the votes. Returns the digest for the approval stage's claim.
    pub fn attach_votes(&mut self, votes: &[SignedByPerson]) -> Digest {
        let write =
            |SignedByPerson { statement, signature, login }| v1::SignedStatement { statement, signature, login };
        attach(VOTES, &mut self.message.votes, &v1::Votes { votes: votes.iter().cloned().map(write).collect() })
    }

    /// Attaches what the broker needs of the proposal's grant.
    pub fn attach_access(&mut self, lineage: &Lineage) -> Result<(), Status> {
        let grant = InvalidField::require("tool", lineage.own().terms.grants.get(self.proposal.tool.as_str()))?;
        let system = grant.tool.call.system.to_string();
        self.message.access = Some(v1::GrantedAccess { system, scope: grant.rights.scope() });
        Ok(())
    }

    /// The system that the proposal's tool calls, and the scope of its grant.
    pub fn access(&self) -> Result<(SystemName, &str), Status> {
        let access = InvalidField::require("access", self.message.access.as_ref())?;
        Ok((InvalidField::parse("access.system", &access.system)?, &access.scope))
    }

    /// The message, as it would be passed on.
    pub fn into_message(self) -> v1::Envelope {
        self.message
    }

    fn contract_digest(&self) -> Result<Digest, Status> {
        self.message.contract[..].try_into().map(Digest).map_err(|_| invalid_envelope("it names no contract"))
    }

    /// On a verified envelope, requires that `bytes` are the attachment whose digest the token holds.
    fn require_covered(
        &self,
        purpose: &str,
        bytes: &[u8],
        covered: impl Fn(&VerifiedChain) -> Option<Digest>,
    ) -> Result<(), Status> {
        if let Some(chain) = self.verification.chain()
            && covered(chain) != Some(Digest::of(purpose, [bytes]))
        {
            return Err(invalid_envelope("an attachment is not the one that was signed"));
        }
        Ok(())
    }
}

impl Verification for Verified {
    fn open(envelope: Envelope<Unverified>, keyring: &Keyring, last: Service) -> Result<Envelope<Self>, Status> {
        envelope.verify(keyring, last)
    }

    fn chain(&self) -> Option<&VerifiedChain> {
        Some(&self.0)
    }
}

impl Verification for Unverified {
    fn open(envelope: Envelope<Unverified>, _: &Keyring, _: Service) -> Result<Envelope<Self>, Status> {
        Ok(envelope)
    }

    fn chain(&self) -> Option<&VerifiedChain> {
        None
    }
}

fn attach(purpose: &str, field: &mut Bytes, attachment: &impl Message) -> Digest {
    *field = attachment.encode_to_vec().into();
    Digest::of(purpose, [field])
}

fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M, Status> {
    M::decode(bytes).map_err(invalid_envelope)
}

fn digest_bytes(digest: Digest) -> Bytes {
    Bytes::copy_from_slice(&digest.0)
}

pub(crate) fn text_bytes(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

fn texts(fields: &[Bytes]) -> Result<Vec<&str>, Status> {
    fields.iter().map(|bytes| str::from_utf8(bytes).map_err(invalid_envelope)).collect()
}

/// The status for an envelope that no honest stage would send.
fn invalid_envelope(problem: impl Display) -> Status {
    Status::failed_precondition(format!("the envelope was refused: {problem}"))
}
