//! The decision, in three steps. Each says what the next needs from the ledger or from systems.
//!
//! 1. [`Call::read`] finds the grant and types the arguments.
//! 2. [`Call::judge`] applies the rules and policies, given a [`History`] and [`Facts`], and yields an [`Action`].
//! 3. [`Action::admit`] fits the action into its budgets, given a [`LedgerState`].
//!
//! [`decide`] takes all three at once, for a caller that already knows everything.

mod action;
mod admission;
mod build_action;
mod call;
mod checks;
mod cost;
mod evaluator;
mod filtered_result;
mod history;
mod judge;
mod ledger_keys;
mod lookup_bytes;
mod once_key;
mod policies;
mod recipients;
mod reconcile_query;
mod refusal;
mod reply_excerpt;
mod rules;
mod taint;

use remit_types::outcome::Denial;
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::action::Action;
pub use self::admission::{Admission, AdmissionPhase, LedgerState};
pub use self::call::{Call, Proposal};
pub use self::filtered_result::{FilteredResult, ResultLimits};
pub use self::history::{History, Provenance};
pub use self::ledger_keys::LedgerKeys;
pub use self::once_key::{Object, OnceKey};
pub use self::policies::Policies;
pub use self::reconcile_query::{ReconcileAnswer, ReconcileQuery};
pub use self::refusal::refusal_subject;
pub use self::reply_excerpt::ReplyExcerpt;
use crate::task::facts::{Facts, Incomplete};
use crate::task::lineage::Lineage;

/// Everything outside a contract that one decision rests on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DecisionInputs {
    /// The time of the decision.
    pub at: Timestamp,
    /// What the task has done so far.
    pub history: History,
    /// The records that its rules asked for.
    pub facts: Facts,
    /// What the ledger says of the action's once key and budgets.
    pub ledger_state: LedgerState,
}

/// The action that a proposal amounts to, if the contract allows it. It may still need approvals.
pub fn decide(
    lineage: &Lineage,
    proposal: &Proposal,
    inputs: &DecisionInputs,
    policies: Option<&dyn Policies>,
) -> Result<Action, Incomplete<Denial>> {
    inputs.history.require_live(lineage, inputs.at).map_err(Incomplete::Denied)?;
    let call = Call { policies, ..Call::read(lineage, proposal, None).map_err(Incomplete::Denied)? };
    let mut action = call.judge(&inputs.history, &inputs.facts, inputs.at)?;
    action.apply_refusals(&inputs.ledger_state.refusals, &call);
    let phase = if action.approvals.is_empty() { AdmissionPhase::Run } else { AdmissionPhase::Wait };
    action
        .admit(&inputs.ledger_state, phase)
        .map_err(|denial| Incomplete::Denied(Denial { records: action.records.clone(), ..denial }))?;
    Ok(action)
}
