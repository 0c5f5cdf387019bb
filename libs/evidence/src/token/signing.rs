//! Issuing a token, and appending to one.

use biscuit_auth::format::convert::proto_block_to_token_block;
use biscuit_auth::format::{SerializedBiscuit, schema};
use biscuit_auth::{KeyPair, UnverifiedBiscuit};
use biscuit_prost::Message;
use remit_types::names::ToolName;

use super::block::{AUTHORITY_VERSION, THIRD_PARTY_VERSION};
use super::claims::{AuthorityClaim, Claim};
use super::encoding::decode;
use super::error::{ChainError, biscuit_error};
use crate::keys::SigningKey;
use crate::service::Service;

/// Biscuit's format for a third party's signature.
const SIGNATURE_VERSION: u32 = 1;

/// Issues the token that a workload is given as its contract.
pub fn issue<'a>(
    key: &SigningKey,
    authority: &AuthorityClaim,
    tools: impl IntoIterator<Item = &'a ToolName>,
) -> Result<Vec<u8>, ChainError> {
    let block = authority.block(&tools.into_iter().cloned().collect()).to_message(AUTHORITY_VERSION);
    let block = proto_block_to_token_block(&block, None).map_err(biscuit_error)?;
    let root = key.for_biscuit().map_err(biscuit_error)?;
    let token =
        SerializedBiscuit::new(Some(key.public().short_id()), &root, &KeyPair::new(), &block).map_err(biscuit_error)?;
    token.to_vec().map_err(biscuit_error)
}

/// `token` with `claim` appended, signed by `key`. It verifies nothing: a block counts only after the very blocks that
/// it was signed on, and whoever relies on the token verifies them all.
pub fn narrow<C: Claim>(token: &[u8], key: &SigningKey, claim: &C) -> Result<Vec<u8>, ChainError> {
    let token = decode(token)?;
    let end = append_to_end(&token, key, claim)?;
    join(token, &end)
}

/// Like [`narrow`], and nothing more can be appended.
pub(super) fn narrow_and_seal<C: Claim>(token: &[u8], key: &SigningKey, claim: &C) -> Result<Vec<u8>, ChainError> {
    let token = decode(token)?;
    let end = append_to_end(&token, key, claim)?.seal().map_err(biscuit_error)?;
    join(token, &end)
}

/// Appending takes only the last signature and the token's secret. So the library gets a token with just those, and
/// does not parse every earlier block and key again.
fn append_to_end<C: Claim>(
    token: &schema::Biscuit,
    key: &SigningKey,
    claim: &C,
) -> Result<UnverifiedBiscuit, ChainError> {
    if Service::ALL.get(1 + token.blocks.len()) != Some(&C::SIGNER) {
        return Err(ChainError::Signers(C::SIGNER));
    }
    let last = token.blocks.last().unwrap_or(&token.authority);
    let authority = schema::SignedBlock {
        next_key: last.next_key.clone(),
        signature: last.signature.clone(),
        ..schema::SignedBlock::default()
    };
    let end = schema::Biscuit { root_key_id: None, authority, blocks: Vec::new(), proof: token.proof.clone() };
    let block = third_party_block(key, claim.block().encode(THIRD_PARTY_VERSION), &last.signature);
    UnverifiedBiscuit::from(end.encode_to_vec()).and_then(|end| end.append_third_party(&block)).map_err(biscuit_error)
}

/// What a third party hands to a token's holder. The library's `create_block` gives the same bytes, but derives the
/// signer's public key again each time.
fn third_party_block(key: &SigningKey, payload: Vec<u8>, previous_signature: &[u8]) -> Vec<u8> {
    let version = SIGNATURE_VERSION.to_le_bytes();
    let signed =
        [b"\0EXTERNAL\0\0VERSION\0", &version[..], b"\0PAYLOAD\0", &payload, b"\0PREVSIG\0", previous_signature];
    let external_signature = schema::ExternalSignature {
        signature: key.sign_bytes(&signed.concat()).to_vec(),
        public_key: schema::PublicKey {
            algorithm: schema::public_key::Algorithm::Ed25519.into(),
            key: key.public().as_bytes().to_vec(),
        },
    };
    schema::ThirdPartyBlockContents { payload, external_signature }.encode_to_vec()
}

/// `token`, with what was appended to its `end`.
fn join(mut token: schema::Biscuit, end: &UnverifiedBiscuit) -> Result<Vec<u8>, ChainError> {
    let end = decode(&end.to_vec().map_err(biscuit_error)?)?;
    token.blocks.extend(end.blocks);
    token.proof = end.proof;
    Ok(token.encode_to_vec())
}
