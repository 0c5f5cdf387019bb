//! The token: a Biscuit whose authority block is the contract, and to which each stage appends one narrowing block.

mod block;
mod chain;
mod check;
mod claims;
mod encoding;
mod error;
mod permit;
mod signing;
#[cfg(test)]
mod tests;

pub use self::block::{FactReader, TokenBlock};
pub use self::chain::{AuthorityCache, VerifiedChain};
pub use self::check::RequestFacts;
pub use self::claims::{
    AuthorityBlock, AuthorityClaim, Claim, CredentialClaim, DecidedClaim, ProposedClaim, ResolvedClaim, VotedClaim,
};
pub use self::encoding::{from_text, to_text};
pub use self::error::ChainError;
pub use self::permit::{ACTION_HEADER, CLOSED_HEADER, PERMIT_HEADER, Permit, WireRequest};
pub use self::signing::{issue, narrow};
