//! A vote: as it is signed, once it is verified, and as a receipt keeps it.

mod ballot;
mod quorum;

use remit_contract::{ActionId, Approval, Digest, Proof, Timestamp, Voter};
use serde::{Deserialize, Serialize};

pub use self::ballot::{Ballot, Tally};
use crate::{PersonError, PersonKey, SignedByPerson};

const NAMESPACE: &str = "remit-vote";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vote {
    pub deployment: String,
    pub action: ActionId,
    pub digest: Digest,
    pub verdict: Verdict,
    pub cast_at: Timestamp,
    pub expires_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Approve,
    Reject,
}

/// A vote on a ballot, signed by the voter named.
#[derive(Clone, Debug)]
pub struct VerifiedVote {
    voter: Voter,
    proof: Proof,
    vote: Vote,
    signed: SignedByPerson,
}

/// A vote as a receipt keeps it, so that anybody can check its signature later.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountedVote {
    /// A person's name, or a router's SPIFFE ID.
    pub voter: String,
    pub proof: Proof,
    pub verdict: Verdict,
    pub statement: String,
    pub signature: String,
}

impl Vote {
    pub fn sign(&self, key: &PersonKey) -> Result<SignedByPerson, PersonError> {
        key.sign(NAMESPACE, self)
    }
}

impl VerifiedVote {
    pub fn voter(&self) -> &Voter {
        &self.voter
    }

    pub fn vote(&self) -> &Vote {
        &self.vote
    }

    pub fn signed(&self) -> &SignedByPerson {
        &self.signed
    }

    pub fn counted(&self) -> CountedVote {
        // An ID token says too much of a person to be kept for ever.
        let SignedByPerson { statement, signature, login: _ } = self.signed.clone();
        CountedVote {
            voter: self.voter.name().to_owned(),
            proof: self.proof,
            verdict: self.vote.verdict,
            statement,
            signature,
        }
    }

    fn lapses_at(&self, approval: &Approval) -> Timestamp {
        self.vote.expires_at.min(self.vote.cast_at + approval.valid_for)
    }
}
