//! Checks the contract's rules, Cedar, the stop switches, and people's earlier refusals.

use remit_contract::decision::{Action, Call, LedgerState};
use remit_contract::task::facts::Incomplete;
use remit_ledger::action::ActionRecord;
use remit_types::json::Json;
use remit_types::outcome::Denial;
use remit_types::policy_decision::PolicyDecision;

use super::failure::{RecheckFailure, Stale};
use super::inputs::RecheckInputs;
use crate::action::locks;
use crate::store::TaskTransaction;

/// Evidence that the rules and Cedar allow this action now, and that it is the one which the policy stage allowed.
#[derive(Debug)]
pub struct PolicyChecked<'a> {
    call: Call<'a>,
    action: Action,
    ledger_state: LedgerState,
}

impl<'a> PolicyChecked<'a> {
    pub(in crate::action) fn check(
        transaction: &TaskTransaction<'_, '_>,
        inputs: &'a RecheckInputs,
        call: Call<'a>,
        record: &mut ActionRecord,
    ) -> Result<Self, RecheckFailure> {
        let RecheckInputs { claims, observation, cedar, .. } = inputs;
        let ledger = &transaction.ledger;
        let call = call.with_policies(&**cedar);
        let history = ledger.history_for(&call)?;
        let mut action = match call.judge(&history, observation.facts(), ledger.now()) {
            Ok(action) => action,
            Err(Incomplete::NeedsFacts(_)) => return Err(RecheckFailure::Stale(Stale::History(Box::new(history)))),
            Err(Incomplete::Denied(denial)) => return Err(denial.at_recheck().into()),
        };
        action.approvals.extend(claims.obligations.approvals.iter().cloned());
        action.policy_decision.external =
            observation.decision_point_answer().or(claims.obligations.external.as_ref()).cloned();

        // The keys may differ from those that were observed, and what is read without its lock could change.
        let keys = call.keys_of(&action);
        ledger.require_locks(locks::for_recheck(&transaction.lineage.task().tenant, &keys))?;
        let ledger_state = ledger.ledger_state(&call, &keys)?;
        action.apply_refusals(&ledger_state.refusals, &call);
        let shown = record.payload.summary.as_ref().map(|summary| summary.refusals()).unwrap_or_default();
        let has_a_new_refusal = shown != action.summary.refusals();
        let digest = action.summary.digest();
        record.entry.digest = Some(digest);
        copy_to_record(record, &action);

        // A refusal in its own task also changes the digest, and is the more useful reason to give.
        if ledger_state.once_key_refused {
            return Err(Denial::approval_refused().into());
        }
        if digest != claims.digest {
            return Err(RecheckFailure::state_changed(if has_a_new_refusal {
                "a person has since refused an action with its identity, or on its object"
            } else {
                "the action digest is not the one that was checked"
            }));
        }
        Ok(Self { call, action, ledger_state })
    }

    pub(in crate::action) fn call(&self) -> &Call<'a> {
        &self.call
    }

    pub(in crate::action) fn action(&self) -> &Action {
        &self.action
    }

    /// What the ledger says of the action's once-key and budgets, under their locks.
    pub(in crate::action) fn ledger_state(&self) -> &LedgerState {
        &self.ledger_state
    }
}

/// Copies what the rules worked out about `action` into its record, for the receipt.
fn copy_to_record(record: &mut ActionRecord, action: &Action) {
    record.entry.identity = action.once_key.map(|once_key| once_key.digest);
    record.entry.objects = action.objects.iter().map(|object| object.name.clone()).collect();
    record.entry.cost = action.summary.cost;
    let has_policy_decision = action.policy_decision != PolicyDecision::default();
    record.entry.policies = has_policy_decision.then(|| action.policy_decision.clone());
    record.payload.set_records(action.records.clone());
    record.payload.arguments = Some(Json::Object(action.summary.arguments.clone()));
}
