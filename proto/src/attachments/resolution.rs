//! What the resolver found in the ledger.

use remit_contract::budget::{Meter, Usage};
use remit_contract::decision::{History, Knowledge, Provenance, RefusedAction, Standing};
use remit_contract::{Facts, Timestamp};

use super::facts::{read_fact, write_fact};
use super::{read_all, read_digest, read_optional};
use crate::{Malformed, v1};

impl From<Knowledge> for v1::Resolution {
    fn from(Knowledge { at, history, facts, standing }: Knowledge) -> Self {
        Self {
            at: at.millis(),
            history: Some(history.into()),
            facts: facts.0.into_iter().map(write_fact).collect(),
            ledger: Some(standing.into()),
        }
    }
}

impl TryFrom<v1::Resolution> for Knowledge {
    type Error = Malformed;

    fn try_from(message: v1::Resolution) -> Result<Self, Malformed> {
        Ok(Self {
            at: Timestamp::from_millis(message.at),
            history: Malformed::require("history", message.history)?.try_into()?,
            facts: Facts(message.facts.into_iter().map(read_fact).collect::<Result<_, _>>()?),
            standing: Malformed::require("ledger", message.ledger)?.try_into()?,
        })
    }
}

impl From<History> for v1::TaskHistory {
    fn from(History { ended, quarantined, tainted, stopped, refused, given, progress }: History) -> Self {
        Self {
            ended,
            quarantined,
            tainted,
            stopped: stopped.map(Into::into),
            refused,
            given: given.into_iter().map(|Provenance(digest)| digest.0.to_vec()).collect(),
            progress: Some(progress.into()),
        }
    }
}

impl TryFrom<v1::TaskHistory> for History {
    type Error = Malformed;

    fn try_from(message: v1::TaskHistory) -> Result<Self, Malformed> {
        let given = message.given.iter().map(|bytes| read_digest("given", bytes).map(Provenance));
        Ok(Self {
            ended: message.ended,
            quarantined: message.quarantined,
            tainted: message.tainted,
            refused: message.refused,
            given: given.collect::<Result<_, _>>()?,
            stopped: read_optional(message.stopped)?,
            progress: Malformed::require("progress", message.progress)?.try_into()?,
        })
    }
}

impl From<Standing> for v1::LedgerState {
    fn from(state: Standing) -> Self {
        let Standing { identity_taken, already_followed, identity_refused, refusals, failed_attempts, usage } = state;
        Self {
            identity_taken,
            already_followed,
            identity_refused,
            refusals: refusals.into_iter().map(Into::into).collect(),
            failed_attempts,
            usage: Some(usage.into()),
        }
    }
}

impl TryFrom<v1::LedgerState> for Standing {
    type Error = Malformed;

    fn try_from(message: v1::LedgerState) -> Result<Self, Malformed> {
        Ok(Self {
            identity_taken: message.identity_taken,
            already_followed: message.already_followed,
            identity_refused: message.identity_refused,
            refusals: read_all(message.refusals)?,
            failed_attempts: message.failed_attempts,
            usage: Malformed::require("usage", message.usage)?.try_into()?,
        })
    }
}

impl From<Usage> for v1::Usage {
    fn from(Usage { used, counted }: Usage) -> Self {
        let counted = counted.into_iter();
        Self {
            used: used.into_iter().map(|(Meter(counter), amount)| (counter, amount)).collect(),
            counted: counted
                .map(|(Meter(counter), member)| v1::CountedMember { counter, member: member.0.to_vec() })
                .collect(),
        }
    }
}

impl TryFrom<v1::Usage> for Usage {
    type Error = Malformed;

    fn try_from(message: v1::Usage) -> Result<Self, Malformed> {
        let read_member = |v1::CountedMember { counter, member }| Ok((Meter(counter), read_digest("member", &member)?));
        Ok(Self {
            used: message.used.into_iter().map(|(counter, amount)| (Meter(counter), amount)).collect(),
            counted: message.counted.into_iter().map(read_member).collect::<Result<_, Malformed>>()?,
        })
    }
}

impl From<RefusedAction> for v1::RefusedAction {
    fn from(RefusedAction { action, cost, by, at, comment, approval }: RefusedAction) -> Self {
        Self {
            action: action.to_string(),
            cost: cost.map(|cost| cost.to_string()),
            by,
            at: at.map(Timestamp::millis),
            comment,
            approval: approval.map(Into::into),
        }
    }
}

impl TryFrom<v1::RefusedAction> for RefusedAction {
    type Error = Malformed;

    fn try_from(message: v1::RefusedAction) -> Result<Self, Malformed> {
        Ok(Self {
            action: Malformed::parse("action", &message.action)?,
            cost: Malformed::parse_optional("cost", message.cost)?,
            by: message.by,
            at: message.at.map(Timestamp::from_millis),
            comment: message.comment,
            approval: read_optional(message.approval)?,
        })
    }
}
