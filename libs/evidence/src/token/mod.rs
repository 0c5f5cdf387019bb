//! The token: a Biscuit whose authority block is the contract, and to which each stage appends one narrowing block.

mod block;
mod chain;
mod check;
mod claims;
mod permit;
mod signing;
#[cfg(test)]
mod tests;

pub use block::{Block, FactTerms};
pub use chain::{AuthorityCache, ChainError, VerifiedChain, from_text, to_text};
pub use check::Exercise;
pub use claims::{Authority, AuthorityBlock, Claim, Credential, Decided, Proposed, Resolved, Voted};
pub use permit::{ACTION_HEADER, CLOSED_HEADER, PERMIT_HEADER, Permit, WireRequest};
pub use signing::{issue, narrow};
