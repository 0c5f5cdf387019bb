//! Why a token is refused.

use remit_types::limits;

use crate::service::Service;

/// Why a token is refused.
#[derive(Debug, thiserror::Error)]
pub enum ChainError {
    /// It is larger than any token that Remit makes, and was not parsed.
    #[error("the token takes more than {} bytes", limits::TOKEN_BYTES)]
    TooLarge,
    /// Its blocks are not one from each service up to this one, in order.
    #[error(
        "the token is not signed by exactly the services up to {0}, in order. Check that all have the same keyring"
    )]
    Signers(Service),
    /// It has the executor's block, and could still be appended to.
    #[error("the token is not sealed")]
    Unsealed,
    /// This service's block is not, byte for byte, the one that its claim calls for.
    #[error("the block of {0} does not hold exactly one claim and its checks")]
    Claim(Service),
    /// It cannot be decoded, or a signature is wrong.
    #[error("the token does not verify: {0}")]
    Biscuit(#[from] Box<biscuit_auth::error::Token>),
}

pub(super) fn biscuit_error(error: impl Into<biscuit_auth::error::Token>) -> ChainError {
    Box::new(error.into()).into()
}
