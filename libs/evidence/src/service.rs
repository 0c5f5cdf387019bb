//! Remit's seven services.

use serde::{Deserialize, Serialize};

/// One of Remit's services. They are ordered as they sign a token.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Service {
    /// Opens tasks, and signs their contracts.
    ContractIssuer,
    /// Takes proposals from agents.
    ProposerIntake,
    /// Reads the records and the ledger state that a decision needs.
    StateResolver,
    /// Decides by the contract's rules and the policies.
    PolicyEvaluator,
    /// Collects and counts votes.
    Approval,
    /// Narrows the token to one use of one tool.
    CredentialBroker,
    /// Checks everything again, acts once, and signs the receipt.
    Executor,
}

impl Service {
    /// In the order that they sign a token.
    pub const ALL: [Self; 7] = [
        Self::ContractIssuer,
        Self::ProposerIntake,
        Self::StateResolver,
        Self::PolicyEvaluator,
        Self::Approval,
        Self::CredentialBroker,
        Self::Executor,
    ];

    /// The service that signs before this one. `None` for the issuer.
    pub fn previous(self) -> Option<Self> {
        Self::ALL.into_iter().rfind(|service| *service < self)
    }

    /// The services that it calls: the next stage, and the executor for what ends early.
    pub fn peers(self) -> Vec<Self> {
        // The issuer is no stage of an action's path.
        if self == Self::ContractIssuer {
            return Vec::new();
        }
        match self.next() {
            None => Vec::new(),
            Some(Self::Executor) => vec![Self::Executor],
            Some(next) => vec![next, Self::Executor],
        }
    }

    /// The service that signs after this one. `None` for the executor.
    pub fn next(self) -> Option<Self> {
        Self::ALL.into_iter().find(|service| *service > self)
    }
}
