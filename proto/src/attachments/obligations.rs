//! What the policy stage tells the later ones.

use remit_contract::{Approval, Approver, OutsideDecision, Period, Provisos, Timestamp};

use super::read_all;
use crate::{Malformed, v1};

impl From<Provisos> for v1::Obligations {
    fn from(Provisos { approvals, outside }: Provisos) -> Self {
        Self { approvals: approvals.into_iter().map(Into::into).collect(), outside: outside.map(Into::into) }
    }
}

impl TryFrom<v1::Obligations> for Provisos {
    type Error = Malformed;

    fn try_from(message: v1::Obligations) -> Result<Self, Malformed> {
        Ok(Self { approvals: read_all(message.approvals)?, outside: message.outside.map(Into::into) })
    }
}

impl From<Approval> for v1::RequiredApproval {
    fn from(Approval { by, quorum, valid_for, proof }: Approval) -> Self {
        let role = match by {
            Approver::Role(role) => Some(role.to_string()),
            Approver::Principal => None,
        };
        Self { role, quorum, valid_for: valid_for.millis(), proof: proof.to_string() }
    }
}

impl TryFrom<v1::RequiredApproval> for Approval {
    type Error = Malformed;

    fn try_from(message: v1::RequiredApproval) -> Result<Self, Malformed> {
        Ok(Self {
            by: Malformed::parse_optional("role", message.role)?.map_or(Approver::Principal, Approver::Role),
            quorum: message.quorum,
            valid_for: Period::from_millis(message.valid_for),
            proof: Malformed::parse("proof", &message.proof)?,
        })
    }
}

/// On whose word a decision is recorded is for the executor to say, so `reported_by` does not travel.
impl From<OutsideDecision> for v1::OutsideDecision {
    fn from(OutsideDecision { allowed, at, id, as_of, cached_from, reported_by: _ }: OutsideDecision) -> Self {
        Self {
            allowed,
            at: at.millis(),
            id,
            as_of: as_of.map(Timestamp::millis),
            cached_from: cached_from.map(Timestamp::millis),
        }
    }
}

impl From<v1::OutsideDecision> for OutsideDecision {
    fn from(message: v1::OutsideDecision) -> Self {
        Self {
            allowed: message.allowed,
            at: Timestamp::from_millis(message.at),
            id: message.id,
            as_of: message.as_of.map(Timestamp::from_millis),
            cached_from: message.cached_from.map(Timestamp::from_millis),
            reported_by: None,
        }
    }
}
