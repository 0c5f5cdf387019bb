//! What comes before any rule: whose contract it is, whether its task is live, and whether it is a repeat.

use remit_contract::decision::Call;
use remit_evidence::receipt::{ActionEntry, EventKind, Payload};
use remit_evidence::vote::ballot::VoteTally;
use remit_ledger::action::ActionRecord;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::random::random_bytes;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, Outcome, State};

use super::request::ActionRequest;
use crate::error::{ExecutorError, Result};
use crate::store::{TaskTransaction, tenant_plan};

/// What screening found out about a proposal.
pub(super) enum Screened {
    /// It needs no rule: it is denied, or has been here before.
    Answered(Outcome),
    /// It repeats this action. That action's result may be large, so it is read after the locks are released.
    Repeats(ActionId),
    /// Still to be decided: a new action, or one that has been waiting.
    Open(Box<ActionRecord>),
}

/// What [`TaskTransaction::screen`] reads.
pub(super) fn screening_plan(request: &ActionRequest, call: Option<&Call<'_>>) -> Plan {
    let id = &request.proposal.id;
    let query = ReadSet::default().task_status(&request.lineage).action_state(id);
    let query = call.into_iter().fold(query, ReadSet::equal_calls);
    let has_waited = !request.votes.is_empty();
    tenant_plan(&request.lineage).reading(if has_waited { query.action(id).waiting(id) } else { query })
}

impl TaskTransaction<'_, '_> {
    /// Answers whatever can be answered before any rule is applied. `call` is `None` if the proposal cannot be parsed
    /// as one.
    pub(super) fn screen(&mut self, request: &ActionRequest, call: Option<&Call<'_>>) -> Result<Screened> {
        self.require_clock()?;
        let call = if request.is_by_contract_holder() { call } else { None };
        let mut record = match self.ledger.action(&request.proposal.id)? {
            // Its id is spent, and nothing is left to answer with.
            None if self.ledger.is_erased_action(&request.proposal.id)? => {
                return Ok(Screened::Answered(Outcome::unrecorded(Denial::invalid_contract())));
            }
            None => self.new_record(request, call),
            Some(earlier) => {
                let is_same = earlier.task == self.lineage.task().id && earlier.proposal == request.proposal.digest();
                if !is_same || !request.is_by_contract_holder() {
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
        if self.count_waiting_votes(&mut record, request)? == Some(VoteTally::Refused) {
            return self.deny(record, Denial::approval_refused()).map(Screened::Answered);
        }
        if let Err(denial) = self.ledger.history(self.lineage)?.require_live(self.lineage, self.now()) {
            // An erased task gets the same answer whether or not its contract is still remembered.
            let is_erased = self.ledger.task_status(self.lineage)?.ended == Some(EventKind::Erased);
            let denial =
                if request.is_by_contract_holder() && !is_erased { denial } else { Denial::invalid_contract() };
            // A task that has stopped gains no rows, however much it is asked.
            return Ok(Screened::Answered(if is_new {
                Outcome::unrecorded(denial)
            } else {
                self.deny(record, denial)?
            }));
        }
        if !request.is_by_contract_holder() {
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

    /// The record of a new action. It starts as denied, so that a path which forgets to decide fails closed.
    fn new_record(&self, request: &ActionRequest, call: Option<&Call<'_>>) -> ActionRecord {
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
            ..Payload::empty(Digest(random_bytes()))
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
