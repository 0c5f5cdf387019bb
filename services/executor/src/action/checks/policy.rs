//! The contract's rules, Cedar, the stop switches, and people's earlier refusals.

use remit_contract::decision::{Action, Call, Standing};
use remit_contract::{Denial, Json, Ruling, Stop};
use remit_ledger::{ActionRecord, Lock};

use super::Failed;
use crate::TaskTransaction;
use crate::action::Stale;
use crate::action::recheck::Inputs;

/// Evidence that the rules and Cedar allow this action now, and that it is the one which the policy stage allowed.
#[derive(Debug)]
pub struct PolicyChecked<'a> {
    call: Call<'a>,
    action: Action,
    standing: Standing,
}

impl<'a> PolicyChecked<'a> {
    pub(in crate::action) fn check(
        transaction: &TaskTransaction<'_, '_>,
        inputs: &'a Inputs,
        call: Call<'a>,
        record: &mut ActionRecord,
    ) -> Result<Self, Failed> {
        let Inputs { claims, observation, cedar, .. } = inputs;
        let ledger = &transaction.ledger;
        let call = call.under(&**cedar);
        let history = ledger.history_for(&call)?;
        let mut action = match call.judge(&history, observation.facts(), ledger.now()) {
            Ok(action) => action,
            Err(Stop::Ask(_)) => return Err(Failed::Stale(Stale::History(Box::new(history)))),
            Err(Stop::Refuse(denial)) => return Err(denial.at_recheck().into()),
        };
        action.approvals.extend(claims.provisos.approvals.iter().cloned());
        action.ruling.outside = observation.outside().or(claims.provisos.outside.as_ref()).cloned();

        // What is read without its lock could change before the commit.
        let keys = call.keys_of(&action);
        ledger.require_locks(Lock::for_action(transaction.lineage, &keys).into_iter().chain([Lock::StopsAsTheyAre]))?;
        let standing = ledger.standing(&call, &keys)?;
        action.answer_to(&standing.refusals, &call);
        let shown = record.payload.summary.as_ref().map(|summary| summary.refusals()).unwrap_or_default();
        let has_a_new_refusal = shown != action.summary.refusals();
        let digest = action.summary.digest();
        record.entry.digest = Some(digest);
        describe(record, &action);

        // A refusal in its own task says more than that something has changed.
        if standing.identity_refused {
            return Err(Denial::approval_refused().into());
        }
        if digest != claims.digest {
            return Err(Failed::changed(if has_a_new_refusal {
                "a person has since refused an action with its identity, or on its object"
            } else {
                "the action digest is not the one that was checked"
            }));
        }
        Ok(Self { call, action, standing })
    }

    pub(in crate::action) fn call(&self) -> &Call<'a> {
        &self.call
    }

    pub(in crate::action) fn action(&self) -> &Action {
        &self.action
    }

    /// What the ledger says of the action's identity and budgets, under their locks.
    pub(in crate::action) fn standing(&self) -> &Standing {
        &self.standing
    }
}

fn describe(record: &mut ActionRecord, action: &Action) {
    record.entry.identity = action.identity.map(|identity| identity.digest);
    record.entry.objects = action.objects.iter().map(|object| object.name.clone()).collect();
    record.entry.cost = action.summary.cost;
    record.entry.policies = Some(action.ruling.clone()).filter(|ruling| *ruling != Ruling::default());
    record.payload.keep_records(action.records.clone());
    record.payload.arguments = Some(Json::Object(action.summary.arguments.clone()));
}
