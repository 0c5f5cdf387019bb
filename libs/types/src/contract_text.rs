//! A contract in its stored form, which can be passed on and digested without the rule language.

use serde::{Deserialize, Serialize};

use crate::digest::Digest;

/// A contract as it is stored. Digests cover these exact bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContractText {
    /// The terms as JSON.
    pub terms: String,
    /// What was fixed when the task opened, as JSON.
    pub task: String,
}

impl ContractText {
    /// The length of both texts together.
    pub fn bytes(&self) -> usize {
        self.terms.len() + self.task.len()
    }

    /// The digest that the task's token carries.
    pub fn digest(&self) -> Digest {
        Self::digest_of_task(&self.task)
    }

    /// The digest by which the task names its terms.
    pub fn terms_digest(&self) -> Digest {
        Self::digest_of_terms(&self.terms)
    }

    /// The digest of a contract, from its task's text. That text holds the digests of its terms and of its parent.
    pub fn digest_of_task(text: &str) -> Digest {
        Digest::of("contract", [text])
    }

    /// The digest by which a task names the terms with this text.
    pub fn digest_of_terms(text: &str) -> Digest {
        Digest::of("terms", [text])
    }
}
