//! The decision, in three steps. Each says what the next needs from the ledger or from systems.
//!
//! 1. [`Call::read`] finds the grant and types the arguments.
//! 2. [`Call::judge`] applies the rules and policies, given a [`History`] and [`Facts`], and yields an [`Action`].
//! 3. [`Action::admit`] fits the action into its budgets, given a [`Standing`].
//!
//! [`decide`] takes all three at once, for a caller that already knows everything.

mod action;
mod admission;
mod call;
mod cost;
mod findings;
mod history;
mod identity;
mod judgement;
mod ledger_keys;
mod lookup_bytes;
mod refusal;
pub(crate) mod spelling;
mod taint;

use serde::{Deserialize, Serialize};

pub use action::{Action, Summary};
pub use admission::{Admission, Phase, Standing};
pub use call::{Call, Proposal};
pub use history::{History, Provenance};
pub use identity::{Identity, Object};
pub use ledger_keys::LedgerKeys;
pub use refusal::RefusedAction;

use crate::{Denial, Facts, Lineage, Policies, Stop, Timestamp};

/// Everything outside a contract that one decision rests on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Knowledge {
    pub at: Timestamp,
    pub history: History,
    pub facts: Facts,
    pub standing: Standing,
}

/// The action that a proposal amounts to, if the contract allows it. It may still need approvals.
pub fn decide(
    lineage: &Lineage,
    proposal: &Proposal,
    known: &Knowledge,
    policies: Option<&dyn Policies>,
) -> Result<Action, Stop<Denial>> {
    known.history.require_live(lineage, known.at).map_err(Stop::Refuse)?;
    let call = Call { policies, ..Call::read(lineage, proposal, None).map_err(Stop::Refuse)? };
    let mut action = call.judge(&known.history, &known.facts, known.at)?;
    action.answer_to(&known.standing.refusals, &call);
    let phase = if action.approvals.is_empty() { Phase::Run } else { Phase::Wait };
    action
        .admit(&known.standing, phase)
        .map_err(|it| Stop::Refuse(Denial { records: action.records.clone(), ..it }))?;
    Ok(action)
}
