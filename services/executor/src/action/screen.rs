//! What comes before any rule: whose contract it is, whether its task is live, and whether it is a repeat.

use remit_contract::decision::Call;
use remit_contract::{ActionId, Denial, Digest, Json, Outcome, State};
use remit_evidence::{ActionEntry, EventKind, Payload, Tally};
use remit_ledger::{ActionRecord, Plan, Query};
use remit_stage::fresh_bytes;

use super::ActionRequest;
use crate::error::Result;
use crate::store::queued;
use crate::{ExecutorError, TaskTransaction};

pub(super) enum Screened {
    Answered(Outcome),
    /// That action's result may be large, so it is read once the locks are given up.
    Repeats(ActionId),
    /// Still to be decided: a new action, or one that has been waiting.
    Open(Box<ActionRecord>),
}

/// What [`TaskTransaction::screen`] reads.
pub(super) fn plan_to_screen(request: &ActionRequest, call: Option<&Call<'_>>) -> Plan {
    let id = &request.proposal.id;
    let query = Query::default().task_status(&request.lineage).action_state(id);
    let query = call.into_iter().fold(query, Query::equal_calls);
    let has_waited = !request.votes.is_empty();
    queued(&request.lineage).reading(if has_waited { query.action(id).waiting(id) } else { query })
}

impl TaskTransaction<'_, '_> {
    /// `call` is `None` if the proposal cannot be read as one.
    pub(super) fn screen(&mut self, request: &ActionRequest, call: Option<&Call<'_>>) -> Result<Screened> {
        self.require_clock()?;
        let call = if request.is_own() { call } else { None };
        let mut record = match self.ledger.action(&request.proposal.id)? {
            // Its id is spent, and nothing is left to answer with.
            None if self.ledger.is_erased_action(&request.proposal.id)? => {
                return Ok(Screened::Answered(Outcome::unrecorded(Denial::invalid_contract())));
            }
            None => self.draft(request, call),
            Some(earlier) => {
                let is_same = earlier.task == self.lineage.task().id && earlier.proposal == request.proposal.digest();
                if !is_same || !request.is_own() {
                    return Err(ExecutorError::Inconsistent("this action id is another proposal's"));
                }
                // This is what makes a credential good for one use.
                if !earlier.is_waiting() {
                    return Ok(Screened::Answered(earlier.outcome(true)));
                }
                ActionRecord::clone(&earlier)
            }
        };
        let is_new = !record.is_waiting();
        record.entry.stage = request.stage;
        // Before anything else can deny it, so that a refusal is kept even if its task has ended since.
        if self.count_waiting_votes(&mut record, request)? == Some(Tally::Refused) {
            return self.deny(record, Denial::approval_refused()).map(Screened::Answered);
        }
        if let Err(denial) = self.ledger.history(self.lineage)?.require_live(self.lineage, self.now()) {
            // An erased task gets the same answer whether or not its contract is still remembered.
            let is_erased = self.ledger.task_status(self.lineage)?.ended == Some(EventKind::Erased);
            let denial = if request.is_own() && !is_erased { denial } else { Denial::invalid_contract() };
            // A task that has stopped gains no rows, however much it is asked.
            return Ok(Screened::Answered(if is_new {
                Outcome::unrecorded(denial)
            } else {
                self.deny(record, denial)?
            }));
        }
        if !request.is_own() {
            return self.deny(record, Denial::invalid_contract()).map(Screened::Answered);
        }
        if is_new
            && let Some(call) = call
            && let Some(first) = self.ledger.repeated_action(call)?
        {
            return Ok(Screened::Repeats(first));
        }
        Ok(Screened::Open(Box::new(record)))
    }

    /// A new action, which is denied until something decides otherwise.
    fn draft(&self, request: &ActionRequest, call: Option<&Call<'_>>) -> ActionRecord {
        let proposal = &request.proposal;
        let is_a_write = call.is_some_and(|call| call.tool().write.is_some());
        let follows = call.and_then(Call::follows);
        let entry = ActionEntry {
            id: proposal.id.clone(),
            state: State::Denied,
            tool: proposal.tool.clone(),
            version: call.map(|call| call.tool().version.clone()),
            proposer: request.proposer.clone(),
            stage: request.stage,
            reason: None,
            digest: None,
            identity: None,
            origin: is_a_write.then(|| follows.map_or(&proposal.id, |earlier| &earlier.origin).clone()),
            follows: follows.map(|earlier| earlier.action.clone()),
            objects: Vec::new(),
            cost: None,
            policies: None,
            votes: Vec::new(),
            credential: None,
            idempotency_key: None,
            external_reference: None,
            budgets: Vec::new(),
        };
        let tool = proposal.tool.as_str();
        let is_known =
            self.lineage.own().terms.grants.contains_key(tool) || self.context.bundle.catalog.tools.contains_key(tool);
        let payload = Payload {
            tool: (!is_known).then(|| tool.to_owned()),
            arguments: Some(call.map_or_else(|| Json::from(proposal.arguments.as_str()), Call::arguments)),
            why: Some(proposal.why.clone()).filter(|why| !why.is_empty()),
            ..Payload::empty(Digest(fresh_bytes()))
        };
        ActionRecord {
            task: self.lineage.task().id.clone(),
            root: self.lineage.root().task.id.clone(),
            tenant: self.lineage.task().tenant.clone(),
            proposed_at: self.now(),
            proposal: proposal.digest(),
            tree_fingerprint: call.map(Call::tree_fingerprint),
            entry,
            payload,
            repeat_until: None,
            refused: false,
            pending: Vec::new(),
            reserved: None,
        }
    }
}
