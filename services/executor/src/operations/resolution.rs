//! Settling an action by what an operator has found in its system.

use std::sync::Arc;

use remit_connectors::reply::RawReply;
use remit_evidence::receipt::EventKind;
use remit_ledger::action::ActionRecord;
use remit_ledger::transaction::plan::Plan;
use remit_types::json::Json;
use remit_types::names::ActionId;
use remit_types::outcome::{Outcome, State};
use remit_types::time::Period;

use crate::action::{SystemReply, is_allowed_transition, settlement_plan};
use crate::error::{ExecutorError, Result};
use crate::operator_request::{Attribution, OperatorRequest};
use crate::store::{ExecutorStore, TaskTransaction};

const FINAL_STATES: [State; 4] = [State::Committed, State::Partial, State::Rejected, State::FailedBeforeEffect];

/// What an operator has found in the action's system.
struct OperatorResolution {
    attribution: Attribution,
    state: State,
    reference: Option<String>,
}

impl ExecutorStore {
    /// Settles a write in the `state` that an operator has found it to be in.
    pub(crate) async fn resolve(
        &self,
        operator: &OperatorRequest<'_>,
        action: &ActionId,
        state: State,
        reference: Option<&str>,
    ) -> Result<Outcome> {
        let known = self.ledger.action(action).await?.ok_or_else(|| ExecutorError::not_found(action))?;
        // An action of another tenant gets the same answer as one that does not exist.
        if !operator.person.covers(Some(&known.tenant)) {
            return Err(ExecutorError::not_found(action));
        }
        let lineage = self.lineage_visible_to(operator.person, &known.task).await?;
        let plan = settlement_plan(Plan::alone(), &self.context, &lineage, &known);
        let resolution =
            OperatorResolution { attribution: operator.attribution(), state, reference: reference.map(str::to_owned) };
        let resolved =
            self.transact(&lineage, plan, move |transaction| transaction.resolve(&known, &resolution)).await?;
        let outcome = resolved.into_inner().outcome();
        self.notifier.notify(action, outcome.state);
        Ok(outcome)
    }
}

impl TaskTransaction<'_, '_> {
    fn resolve(&mut self, known: &Arc<ActionRecord>, resolution: &OperatorResolution) -> Result<Arc<ActionRecord>> {
        let OperatorResolution { attribution, state, reference } = resolution;
        let refuse = |problem: String| Err(ExecutorError::InvalidOperation(problem));
        let mut record = ActionRecord::clone(&*self.current_record(known)?);
        let action = known.id();
        let from = record.state();
        let never_sent =
            || ExecutorError::InvalidOperation(format!("{action} is {from}, and no write was sent for it"));
        let reserved = record.reserved.as_ref().ok_or_else(never_sent)?;
        let tool = &self.lineage.own().terms.grants.get(record.entry.tool.as_str()).ok_or_else(never_sent)?.tool;
        let write = tool.write.as_ref().ok_or_else(never_sent)?;

        if let Some(known) = &record.entry.external_reference
            && let Some(given) = reference
            && known != given
        {
            return refuse(format!(
                "its system gave {action} the reference `{known}`. Check that this is the right action"
            ));
        }

        let event = attribution.event(EventKind::Resolved, self.now()).with_detail(format!("it was {from}"));
        // Resolving a final action again in the same state only adds the reference that it lacked.
        if from == *state && state.had_effect() && record.entry.external_reference.is_none() && reference.is_some() {
            record.entry.external_reference = reference.clone();
            return self.record_action(record, None, Some(event));
        }
        if let Some(advice) = resolution_obstacle(from, *state) {
            return refuse(format!("{action} is {from}, and cannot be resolved as {state}. {advice}"));
        }
        if *state == State::FailedBeforeEffect && self.now() < reserved.absent_by() {
            let until = reserved.absent_by();
            return refuse(format!(
                "its system may still apply it until {until}. If it has refused, resolve it as rejected"
            ));
        }

        let body = write
            .reference
            .body_path()
            .zip(reference.as_deref())
            .map(|(path, reference)| path.wrap(Json::from(reference)));
        let reply = RawReply { body, ..RawReply::new(*state, "an operator has checked") };
        let result_limits = reserved.result_limits.remaining_after(reserved.spent);
        let mut reply = SystemReply::classify(reply, None, tool, &result_limits, Period::default());
        reply.external_reference = reference.clone();
        self.settle(record, &reply, Some(event))
    }
}

/// Why an operator may not move an action from one state to the other, as advice. `None` if they may.
fn resolution_obstacle(from: State, to: State) -> Option<String> {
    if from == State::Executing {
        return Some("Wait for its timeout".to_owned());
    }
    let choices = Vec::from_iter(FINAL_STATES.into_iter().filter(|state| is_allowed_transition(from, *state)));
    if choices.contains(&to) {
        return None;
    }
    if choices.is_empty() {
        return Some("That is final".to_owned());
    }
    Some(format!("It can be: {}", Vec::from_iter(choices.iter().map(<&str>::from)).join(", ")))
}
