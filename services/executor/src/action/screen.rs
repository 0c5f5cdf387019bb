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
    let mut reads = ReadSet::default().task_status(&request.lineage).action_state(id);
    if let Some(call) = call {
        reads = reads.equal_calls(call);
    }
    // Only an action that has been waiting comes with votes.
    if !request.votes.is_empty() {
        reads = reads.action(id).waiting(id);
    }
    tenant_plan(&request.lineage).reading(reads)
}

impl TaskTransaction<'_, '_> {
    /// Answers whatever can be answered before any rule is applied. `call` is `None` if the proposal cannot be parsed
    /// as one.
    pub(super) fn screen(&mut self, request: &ActionRequest, call: Option<&Call<'_>>) -> Result<Screened> {
        self.require_clock()?;
        // Somebody who does not hold the contract must learn nothing of its tools, so their call is not looked at.
        let call = if request.is_by_contract_holder() { call } else { None };

        let mut record = if let Some(earlier) = self.ledger.action(&request.proposal.id)? {
            let is_same = earlier.task == self.lineage.task().id && earlier.proposal == request.proposal.digest();
            if !is_same || !request.is_by_contract_holder() {
                return Err(ExecutorError::Inconsistent("this action id is another proposal's"));
            }
            // An action that has been decided is never decided again, which makes its credential good for one use.
            if !earlier.is_waiting() {
                return Ok(Screened::Answered(earlier.replayed_outcome()));
            }
            ActionRecord::clone(&earlier)
        } else if self.ledger.is_erased_action(&request.proposal.id)? {
            // The id has been used, so it must not run again, and its outcome is gone.
            return Ok(Screened::Answered(Outcome::unrecorded(Denial::invalid_contract())));
        } else {
            self.new_record(request, call)
        };
        let is_new = !record.is_waiting();
        record.entry.stage = request.stage;

        // Votes are counted first, so that a refusal is recorded even if the task has ended since.
        if self.count_waiting_votes(&mut record, request)? == Some(VoteTally::Refused) {
            return self.deny(record, Denial::approval_refused()).map(Screened::Answered);
        }

        if let Err(denial) = self.ledger.history(self.lineage)?.require_live(self.lineage, self.now()) {
            // An erased task gets the same answer whether or not its contract is still remembered.
            let is_erased = self.ledger.task_status(self.lineage)?.ended == Some(EventKind::Erased);
            let denial =
                if request.is_by_contract_holder() && !is_erased { denial } else { Denial::invalid_contract() };
            // A new proposal to such a task is not recorded, so that retries cannot fill the ledger.
            if is_new {
                return Ok(Screened::Answered(Outcome::unrecorded(denial)));
            }
            return self.deny(record, denial).map(Screened::Answered);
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
            approved_until: None,
            retry_after_s: None,
            retry_at: None,
            credential: None,
            idempotency_key: None,
            external_reference: None,
            budgets: Vec::new(),
        };

        // The name of an unknown tool is the model's own text, so it goes in the payload, which can be erased.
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
