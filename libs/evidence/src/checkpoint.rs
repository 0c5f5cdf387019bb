//! A signed statement of the log's size and root. Kept elsewhere, it shows any later loss or rewrite.

use remit_types::digest::Digest;
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::keys::{PublicKey, Signed, SigningKey};

pub(crate) const PURPOSE: &str = "checkpoint";

/// The size and root of the log at one time. The executor signs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// See [`Self::FORMAT`].
    pub format: u32,
    /// The name of the deployment whose log it is.
    pub deployment: String,
    /// The executor's key that signs it.
    pub key: PublicKey,
    /// It rises each time that an operator accepts a restore which lost receipts.
    pub era: i64,
    /// How many receipts it covers.
    pub size: i64,
    /// The Merkle root over those receipts.
    pub root: Digest,
    /// A time at which the log had that size.
    pub at: Timestamp,
}

impl Checkpoint {
    /// The version of the format that is written.
    pub const FORMAT: u32 = 1;

    /// Serializes it, and signs those bytes.
    pub fn sign(&self, key: &SigningKey) -> serde_json::Result<Signed> {
        key.sign(PURPOSE, self)
    }

    /// A key to order checkpoints by, which is greater for a later one.
    pub fn rank(&self) -> (i64, i64) {
        (self.era, self.size)
    }
}
