//! A vote: as it is signed, once it is verified, and as a receipt keeps it.

pub mod ballot;

mod quorum;

use remit_types::approval::{Approval, Proof};
use remit_types::digest::Digest;
use remit_types::names::ActionId;
use remit_types::people::Voter;
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::person::{PersonError, PersonKey, SignedByPerson};

const NAMESPACE: &str = "remit-vote";

/// The statement that a voter signs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vote {
    /// The deployment's name, so that the vote counts in no other.
    pub deployment: String,
    /// The action that is voted on.
    pub action: ActionId,
    /// The digest of the summary that the voter was shown, so that the vote counts for no other values.
    pub digest: Digest,
    /// For or against.
    pub verdict: VoteVerdict,
    /// When it was signed, by the voter's clock.
    pub cast_at: Timestamp,
    /// When it lapses, unless the approval's `valid_for` ends it sooner.
    pub expires_at: Timestamp,
    /// The voter's own words, which a receipt keeps for good.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

/// Which way a vote goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum VoteVerdict {
    /// It counts toward the quorums that its voter is eligible for.
    Approve,
    /// One such vote by an eligible voter denies the action.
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
    /// How the signing key was tied to the voter.
    pub proof: Proof,
    /// Repeats what the statement says.
    pub verdict: VoteVerdict,
    /// The [`Vote`], as the exact JSON that was signed.
    pub statement: String,
    /// An armoured SSH signature, or a passkey's in JSON.
    pub signature: String,
}

impl Vote {
    /// Signs it in a namespace of its own, so that it cannot pass for anything else that the key signs.
    pub fn sign(&self, key: &PersonKey) -> Result<SignedByPerson, PersonError> {
        key.sign(NAMESPACE, self)
    }
}

impl VerifiedVote {
    /// Who signed it. That does not make them eligible.
    pub fn voter(&self) -> &Voter {
        &self.voter
    }

    /// What they signed.
    pub fn vote(&self) -> &Vote {
        &self.vote
    }

    /// The vote as it was received.
    pub fn signed(&self) -> &SignedByPerson {
        &self.signed
    }

    /// The form that a receipt keeps, which leaves out the ID token.
    pub fn to_counted(&self) -> CountedVote {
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
