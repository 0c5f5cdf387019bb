//! What the resolver found in the ledger.

use remit_contract::budget::limit::{BudgetUsage, CounterKey};
use remit_contract::decision::{DecisionInputs, History, LedgerState, Provenance};
use remit_contract::task::facts::Facts;
use remit_types::refused_action::RefusedAction;
use remit_types::time::Timestamp;

use super::facts::{read_fact, write_fact};
use super::{read_all, read_digest, read_optional};
use crate::convert::InvalidField;
use crate::v1;

impl From<DecisionInputs> for v1::Resolution {
    fn from(DecisionInputs { at, history, facts, ledger_state: standing }: DecisionInputs) -> Self {
        Self {
            at: at.millis(),
            history: Some(history.into()),
            facts: facts.0.into_iter().map(write_fact).collect(),
            ledger: Some(standing.into()),
        }
    }
}

impl TryFrom<v1::Resolution> for DecisionInputs {
    type Error = InvalidField;

    fn try_from(message: v1::Resolution) -> Result<Self, InvalidField> {
        Ok(Self {
            at: Timestamp::from_millis(message.at),
            history: InvalidField::require("history", message.history)?.try_into()?,
            facts: Facts(message.facts.into_iter().map(read_fact).collect::<Result<_, _>>()?),
            ledger_state: InvalidField::require("ledger", message.ledger)?.try_into()?,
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
    type Error = InvalidField;

    fn try_from(message: v1::TaskHistory) -> Result<Self, InvalidField> {
        let given = message.given.iter().map(|bytes| read_digest("given", bytes).map(Provenance));
        Ok(Self {
            ended: message.ended,
            quarantined: message.quarantined,
            tainted: message.tainted,
            refused: message.refused,
            given: given.collect::<Result<_, _>>()?,
            stopped: read_optional(message.stopped)?,
            progress: InvalidField::require("progress", message.progress)?.try_into()?,
        })
    }
}

impl From<LedgerState> for v1::LedgerState {
    fn from(state: LedgerState) -> Self {
        let LedgerState {
            once_key_taken: identity_taken,
            already_followed,
            once_key_refused: identity_refused,
            refusals,
            failed_attempts,
            usage,
        } = state;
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

impl TryFrom<v1::LedgerState> for LedgerState {
    type Error = InvalidField;

    fn try_from(message: v1::LedgerState) -> Result<Self, InvalidField> {
        Ok(Self {
            once_key_taken: message.identity_taken,
            already_followed: message.already_followed,
            once_key_refused: message.identity_refused,
            refusals: read_all(message.refusals)?,
            failed_attempts: message.failed_attempts,
            usage: InvalidField::require("usage", message.usage)?.try_into()?,
        })
    }
}

impl From<BudgetUsage> for v1::Usage {
    fn from(BudgetUsage { used, counted }: BudgetUsage) -> Self {
        let counted = counted.into_iter();
        Self {
            used: used.into_iter().map(|(CounterKey(counter), amount)| (counter, amount)).collect(),
            counted: counted
                .map(|(CounterKey(counter), member)| v1::CountedMember { counter, member: member.0.to_vec() })
                .collect(),
        }
    }
}

impl TryFrom<v1::Usage> for BudgetUsage {
    type Error = InvalidField;

    fn try_from(message: v1::Usage) -> Result<Self, InvalidField> {
        let read_member =
            |v1::CountedMember { counter, member }| Ok((CounterKey(counter), read_digest("member", &member)?));
        Ok(Self {
            used: message.used.into_iter().map(|(counter, amount)| (CounterKey(counter), amount)).collect(),
            counted: message.counted.into_iter().map(read_member).collect::<Result<_, InvalidField>>()?,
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
    type Error = InvalidField;

    fn try_from(message: v1::RefusedAction) -> Result<Self, InvalidField> {
        Ok(Self {
            action: InvalidField::parse("action", &message.action)?,
            cost: InvalidField::parse_optional("cost", message.cost)?,
            by: message.by,
            at: message.at.map(Timestamp::from_millis),
            comment: message.comment,
            approval: read_optional(message.approval)?,
        })
    }
}
