//! What the policy stage tells the later ones.

use remit_types::approval::{Approval, Approver};
use remit_types::policy_decision::{ExternalDecision, Obligations};
use remit_types::time::{Period, Timestamp};

use super::read_all;
use crate::convert::InvalidField;
use crate::v1;

impl From<Obligations> for v1::Obligations {
    fn from(Obligations { approvals, external: outside }: Obligations) -> Self {
        Self { approvals: approvals.into_iter().map(Into::into).collect(), outside: outside.map(Into::into) }
    }
}

impl TryFrom<v1::Obligations> for Obligations {
    type Error = InvalidField;

    fn try_from(message: v1::Obligations) -> Result<Self, InvalidField> {
        Ok(Self { approvals: read_all(message.approvals)?, external: message.outside.map(Into::into) })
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
    type Error = InvalidField;

    fn try_from(message: v1::RequiredApproval) -> Result<Self, InvalidField> {
        Ok(Self {
            by: InvalidField::parse_optional("role", message.role)?.map_or(Approver::Principal, Approver::Role),
            quorum: message.quorum,
            valid_for: Period::from_millis(message.valid_for),
            proof: InvalidField::parse("proof", &message.proof)?,
        })
    }
}

/// On whose word a decision is recorded is for the executor to say, so `reported_by` does not travel.
impl From<ExternalDecision> for v1::OutsideDecision {
    fn from(ExternalDecision { allowed, at, id, as_of, cached_from, reported_by: _ }: ExternalDecision) -> Self {
        Self {
            allowed,
            at: at.millis(),
            id,
            as_of: as_of.map(Timestamp::millis),
            cached_from: cached_from.map(Timestamp::millis),
        }
    }
}

impl From<v1::OutsideDecision> for ExternalDecision {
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
