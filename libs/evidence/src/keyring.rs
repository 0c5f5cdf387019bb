//! The public keys of one deployment, each tied to one service.

use serde::{Deserialize, Serialize};

use crate::keys::PublicKey;
use crate::service::Service;

const FORMAT: u32 = 1;

/// The public keys of a deployment. A service may have several, so that they can overlap during a rotation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keyring {
    format: u32,
    deployment: String,
    keys: Vec<KeyringEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyringEntry {
    service: Service,
    key: PublicKey,
}

/// Why a keyring is refused.
#[derive(Debug, thiserror::Error)]
pub enum KeyringError {
    /// It is not JSON of the right shape.
    #[error("it is not a keyring: {0}")]
    Malformed(#[from] serde_json::Error),
    /// It has this format number, which is not the one that is read.
    #[error("it has format {0}, and this version of Remit reads format {FORMAT}")]
    UnknownFormat(u32),
    /// This key is listed twice, so one service could sign as another.
    #[error("it lists {0} twice. Give each service a key of its own")]
    DuplicateKey(String),
}

impl Keyring {
    /// Fails if a key is given twice.
    pub fn new(deployment: String, keys: impl IntoIterator<Item = (Service, PublicKey)>) -> Result<Self, KeyringError> {
        let keys = keys.into_iter().map(|(service, key)| KeyringEntry { service, key }).collect();
        Self { format: FORMAT, deployment, keys }.validated()
    }

    /// Reads the text of `keyring.json`. A byte order mark is allowed.
    pub fn parse(json: &str) -> Result<Self, KeyringError> {
        serde_json::from_str::<Self>(json.trim_start_matches('\u{feff}'))?.validated()
    }

    /// The name that votes and receipts carry, so that none made for one deployment counts in another.
    pub fn deployment(&self) -> &str {
        &self.deployment
    }

    /// Every key that `service` may sign with.
    pub fn keys_of(&self, service: Service) -> impl Iterator<Item = &PublicKey> {
        self.keys.iter().filter(move |entry| entry.service == service).map(|entry| &entry.key)
    }

    /// Whether `key` is one of the keys of `service`.
    pub fn lists(&self, service: Service, key: &PublicKey) -> bool {
        self.keys_of(service).any(|listed| listed == key)
    }

    /// Adds a key. Fails if it is listed already, for any service.
    pub fn with_key(mut self, service: Service, key: PublicKey) -> Result<Self, KeyringError> {
        self.keys.push(KeyringEntry { service, key });
        self.validated()
    }

    /// Leaves `service` only the keys that are `kept`. The executor keeps all of its own, because old receipts must
    /// still verify.
    pub fn retaining(mut self, service: Service, kept: &[PublicKey]) -> Self {
        if service != Service::Executor {
            self.keys.retain(|entry| entry.service != service || kept.contains(&entry.key));
        }
        self
    }

    fn validated(self) -> Result<Self, KeyringError> {
        if self.format != FORMAT {
            return Err(KeyringError::UnknownFormat(self.format));
        }
        // A service that shared a key with another could sign that one's block.
        for entry in &self.keys {
            if self.keys.iter().filter(|other| other.key == entry.key).count() > 1 {
                return Err(KeyringError::DuplicateKey(entry.key.to_string()));
            }
        }
        Ok(self)
    }
}
