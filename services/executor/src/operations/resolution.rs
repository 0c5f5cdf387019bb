//! Settling an action on an operator's word.

use std::sync::Arc;

use remit_connectors::Reply;
use remit_contract::{ActionId, Json, Outcome, Period, State};
use remit_evidence::EventKind;
use remit_ledger::{ActionRecord, Plan};

use super::{Author, Mandate};
use crate::action::{SystemReply, may_become, plan_to_settle};
use crate::error::Result;
use crate::store::Store;
use crate::{ExecutorError, TaskTransaction};

const FINAL_STATES: [State; 4] = [State::Committed, State::Partial, State::Rejected, State::FailedBeforeEffect];

/// What an operator has found in the action's system.
struct Resolution {
    author: Author,
    state: State,
    reference: Option<String>,
}

impl Store {
    pub(crate) async fn resolve(
        &self,
        mandate: &Mandate<'_>,
        action: &ActionId,
        state: State,
        reference: Option<&str>,
    ) -> Result<Outcome> {
        let known = self.ledger.action(action).await?.filter(|known| mandate.person.covers(Some(&known.tenant)));
        let known = known.ok_or_else(|| ExecutorError::not_found(action))?;
        let lineage = self.lineage_for(mandate.person, &known.task).await?;
        let plan = plan_to_settle(Plan::alone(), &self.context, &lineage, &known);
        let resolution = Resolution { author: mandate.author(), state, reference: reference.map(str::to_owned) };
        let resolved =
            self.transact(&lineage, plan, move |transaction| transaction.resolve(&known, &resolution)).await?;
        let outcome = resolved.into_inner().outcome(false);
        self.settlements.announce(action, outcome.state);
        Ok(outcome)
    }
}

impl TaskTransaction<'_, '_> {
    fn resolve(&mut self, known: &Arc<ActionRecord>, resolution: &Resolution) -> Result<Arc<ActionRecord>> {
        let Resolution { author, state, reference } = resolution;
        let refuse = |problem: String| Err(ExecutorError::Refused(problem));
        let mut record = ActionRecord::clone(&*self.current(known)?);
        let (action, from) = (known.id(), record.state());
        let tool = self.lineage.own().terms.grants.get(record.entry.tool.as_str()).map(|grant| &grant.tool);
        let (Some(reserved), Some(tool), Some(write)) =
            (&record.reserved, tool, tool.and_then(|tool| tool.write.as_ref()))
        else {
            return refuse(format!("{action} is {from}, and no write was sent for it"));
        };
        if let (Some(known), Some(given)) = (&record.entry.external_reference, reference)
            && known != given
        {
            return refuse(format!(
                "its system gave {action} the reference `{known}`. Check that this is the right action"
            ));
        }
        let event = author.event(EventKind::Resolved, self.now()).about(format!("it was {from}"));
        if from == *state && state.had_effect() && record.entry.external_reference.is_none() && reference.is_some() {
            record.entry.external_reference = reference.clone();
            return self.record(record, None, Some(event));
        }
        if let Some(advice) = advice_against(from, *state) {
            return refuse(format!("{action} is {from}, and cannot be resolved as {state}. {advice}"));
        }
        if *state == State::FailedBeforeEffect && self.now() < reserved.absent_by() {
            let until = reserved.absent_by();
            return refuse(format!(
                "its system may still apply it until {until}. If it has refused, resolve it as rejected"
            ));
        }
        let body = reference.as_deref().map(|reference| write.reference.holding(Json::from(reference)));
        let reply = Reply { body, ..Reply::new(*state, "an operator has checked") };
        let mut reply = SystemReply::of(reply, None, tool, &reserved.room.after(reserved.spent), Period::default());
        reply.external_reference = reference.clone();
        self.settle(record, &reply, Some(event))
    }
}

/// `None` if an operator may move an action from one state to the other.
fn advice_against(from: State, to: State) -> Option<String> {
    if from == State::Executing {
        return Some("Wait for its timeout".to_owned());
    }
    let choices = Vec::from_iter(FINAL_STATES.into_iter().filter(|state| may_become(from, *state)));
    match choices.as_slice() {
        choices if choices.contains(&to) => None,
        [] => Some("That is final".to_owned()),
        choices => Some(format!("It can be: {}", Vec::from_iter(choices.iter().map(<&str>::from)).join(", "))),
    }
}
