//! A token's outer forms: its text, and its list of signed blocks.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use biscuit_auth::error::Format;
use biscuit_auth::format::schema;
use biscuit_prost::Message;
use remit_types::limits;

use super::error::{ChainError, biscuit_error};

/// Writes a token as users pass it around, in Biscuit's own URL-safe base64.
pub fn to_text(token: &[u8]) -> String {
    BASE64_URL_SAFE.encode(token)
}

/// Undoes [`to_text`]. Text that is not base64 becomes a token that does not verify.
pub fn from_text(text: &str) -> Vec<u8> {
    BASE64_URL_SAFE.decode(text.trim()).unwrap_or_default()
}

/// Splits a token into its signed blocks, and parses none of them.
pub(super) fn decode(bytes: &[u8]) -> Result<schema::Biscuit, ChainError> {
    if bytes.len() > limits::TOKEN_BYTES {
        return Err(ChainError::TooLarge);
    }
    let token = schema::Biscuit::decode(bytes)
        .map_err(|error| biscuit_error(Format::DeserializationError(error.to_string())))?;
    // No bytes at all decode too.
    if token.proof.content.is_none() {
        return Err(biscuit_error(Format::DeserializationError("it has no proof".to_owned())));
    }
    Ok(token)
}
