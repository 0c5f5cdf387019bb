//! The form in which a system takes an idempotency key.

use remit_types::digest::Digest;
use serde::{Deserialize, Serialize};

/// How an action's idempotency key is written. Every form is made from the same digest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyForm {
    /// All 64 hexadecimal digits.
    #[default]
    Digest,
    /// A version 4 UUID, with hyphens.
    Uuid,
    /// At most so many of the digits.
    MaxChars(u32),
}

impl KeyForm {
    pub(crate) fn write(self, digest: Digest) -> String {
        match self {
            Self::Digest => digest.to_string(),
            Self::Uuid => {
                let bytes = digest.0.first_chunk().copied().unwrap_or_default();
                uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
            }
            Self::MaxChars(most) => digest.to_string().chars().take(most as usize).collect(),
        }
    }

    pub(super) fn is_default(&self) -> bool {
        *self == Self::Digest
    }
}
