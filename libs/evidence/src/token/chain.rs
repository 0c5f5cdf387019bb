//! Verifying a token.

use std::sync::Arc;

use biscuit_auth::format::{SerializedBiscuit, schema};
use remit_types::cache::Cache;
use remit_types::digest::Digest;

use super::block::{FactReader, THIRD_PARTY_VERSION};
use super::check::RequestFacts;
use super::claims::{
    AuthorityBlock, AuthorityClaim, Claim, CredentialClaim, DecidedClaim, ProposedClaim, ResolvedClaim, VotedClaim,
};
use super::encoding::{decode, to_text};
use super::error::{ChainError, biscuit_error};
use super::permit::Permit;
use super::signing::narrow_and_seal;
use crate::keyring::Keyring;
use crate::keys::{PublicKey, SigningKey};
use crate::service::Service;

/// A token signed by exactly the issuer and the stages up to one, in order.
#[derive(Clone, Debug)]
pub struct VerifiedChain {
    bytes: Vec<u8>,
    last: Service,
    authority: Arc<AuthorityBlock>,
    proposed: Option<ProposedClaim>,
    resolved: Option<ResolvedClaim>,
    decided: Option<DecidedClaim>,
    voted: Option<VotedClaim>,
    credential: Option<CredentialClaim>,
    permit: Option<Permit>,
}

/// Keeps issuers' blocks once they are parsed. One names every tool of its task, and comes again with each action.
pub type AuthorityCache = Cache<Digest, Arc<AuthorityBlock>>;

impl VerifiedChain {
    /// Checks the size, the signers and every signature, and only then reads the blocks. Expiry is not checked: an
    /// ended task's token still says whose it is.
    pub fn verify(bytes: &[u8], keyring: &Keyring, last: Service) -> Result<Self, ChainError> {
        let token = verify_signatures(bytes, keyring, last)?;
        Self::read(bytes, &token, last, AuthorityBlock::read(&token.authority.block)?)
    }

    /// Like [`Self::verify`]. The `cache` saves parsing the issuer's block, and every signature is still checked.
    pub fn verify_cached(
        bytes: &[u8],
        keyring: &Keyring,
        last: Service,
        cache: &AuthorityCache,
    ) -> Result<Self, ChainError> {
        let token = verify_signatures(bytes, keyring, last)?;
        let block = &token.authority.block;
        let digest = AuthorityBlock::digest_of(block);
        // The digest is compared again, so that a faulty cache cannot put another block in place of the signed one.
        if let Some(authority) = cache.get(&digest)
            && authority.digest() == digest
        {
            return Self::read(bytes, &token, last, authority);
        }
        let authority = AuthorityBlock::read(block)?;
        cache.insert(digest, authority.clone(), block.len());
        Self::read(bytes, &token, last, authority)
    }

    fn read(
        bytes: &[u8],
        token: &schema::Biscuit,
        last: Service,
        authority: Arc<AuthorityBlock>,
    ) -> Result<Self, ChainError> {
        Ok(Self {
            bytes: bytes.to_vec(),
            last,
            authority,
            proposed: read_claim(token)?,
            resolved: read_claim(token)?,
            decided: read_claim(token)?,
            voted: read_claim(token)?,
            credential: read_claim(token)?,
            permit: read_claim(token)?,
        })
    }

    /// The finished token as text, to which nothing can be added.
    pub fn seal(&self, key: &SigningKey, permit: &Permit) -> Result<String, ChainError> {
        Ok(to_text(&narrow_and_seal(&self.bytes, key, permit)?))
    }

    /// Whether the checks of every block allow `request`, and the facts that a guard will read are true of it.
    pub fn permits(&self, request: &RequestFacts<'_>) -> bool {
        // A token that has the executor's block has been used.
        if self.permit.is_some() {
            return false;
        }
        // Every stage must have signed.
        let Some(proposed) = &self.proposed else { return false };
        let Some(resolved) = &self.resolved else { return false };
        let Some(decided) = &self.decided else { return false };
        let Some(voted) = &self.voted else { return false };
        let Some(credential) = &self.credential else { return false };

        // The check is only a ceiling, and a guard takes the claim for what has been charged.
        if decided.cost != request.cost {
            return false;
        }

        let blocks = [
            self.authority.block(),
            proposed.block(),
            resolved.block(),
            decided.block(),
            voted.block(),
            credential.block(),
        ];
        blocks.iter().flat_map(|block| &block.checks).all(|check| check.allows(request))
    }

    /// The last service that signed.
    pub fn last(&self) -> Service {
        self.last
    }

    /// The issuer's claim.
    pub fn authority(&self) -> &AuthorityClaim {
        self.authority.claim()
    }

    /// The intake's claim, if the chain reaches it.
    pub fn proposed(&self) -> Option<&ProposedClaim> {
        self.proposed.as_ref()
    }

    /// The resolver's claim, if the chain reaches it.
    pub fn resolved(&self) -> Option<&ResolvedClaim> {
        self.resolved.as_ref()
    }

    /// The policy stage's claim, if the chain reaches it.
    pub fn decided(&self) -> Option<&DecidedClaim> {
        self.decided.as_ref()
    }

    /// The approval stage's claim, if the chain reaches it.
    pub fn voted(&self) -> Option<&VotedClaim> {
        self.voted.as_ref()
    }

    /// The broker's claim, if the chain reaches it.
    pub fn credential(&self) -> Option<&CredentialClaim> {
        self.credential.as_ref()
    }

    /// The executor's claim, if the chain reaches it.
    pub fn permit(&self) -> Option<&Permit> {
        self.permit.as_ref()
    }
}

/// Gives the token's blocks once they are known to be signed by exactly the services up to `last`, in order.
fn verify_signatures(bytes: &[u8], keyring: &Keyring, last: Service) -> Result<schema::Biscuit, ChainError> {
    let token = decode(bytes)?;
    let stages = || Service::ALL.into_iter().skip(1).filter(|stage| *stage <= last);
    if token.blocks.len() != stages().count() {
        return Err(ChainError::Signers(last));
    }
    // Biscuit checks that each block is signed by the key that it names, and not whose key that is or in what order.
    for (block, stage) in token.blocks.iter().zip(stages()) {
        if !keyring.keys_of(stage).any(|key| names_signer(block, key)) {
            return Err(ChainError::Signers(last));
        }
    }

    let root = keyring.keys_of(Service::ContractIssuer).find(|key| Some(key.short_id()) == token.root_key_id);
    let root = root.ok_or(ChainError::Signers(last))?.for_biscuit().map_err(biscuit_error)?;
    let verified = SerializedBiscuit::from_slice(bytes, root).map_err(biscuit_error)?;
    if last == Service::Executor && !verified.proof.is_sealed() {
        return Err(ChainError::Unsealed);
    }
    Ok(token)
}

fn names_signer(block: &schema::SignedBlock, key: &PublicKey) -> bool {
    let Some(schema::ExternalSignature { public_key, .. }) = &block.external_signature else { return false };
    public_key.algorithm == i32::from(schema::public_key::Algorithm::Ed25519) && public_key.key == key.as_bytes()
}

/// `None` if the chain does not reach the claim's stage.
fn read_claim<C: Claim>(token: &schema::Biscuit) -> Result<Option<C>, ChainError> {
    let mut blocks = token.blocks.iter().zip(Service::ALL.into_iter().skip(1));
    let Some((signed, _)) = blocks.find(|(_, stage)| *stage == C::SIGNER) else { return Ok(None) };
    let claim =
        FactReader::of(&signed.block).and_then(|mut terms| C::read(&mut terms)).ok_or(ChainError::Claim(C::SIGNER))?;
    // Equal bytes leave no room for a second fact, a rule, or a check that is missing.
    if claim.block().encode(THIRD_PARTY_VERSION) != signed.block {
        return Err(ChainError::Claim(C::SIGNER));
    }
    Ok(Some(claim))
}
