//! Puts receipts in the order in which their actions were decided.
//!
//! A write takes its budget and its `once_per` key before it is sent, and gets its receipt only once its system has
//! answered. A denial that it caused meanwhile comes before it in the log.

use std::collections::{HashSet, VecDeque};

use remit_evidence::receipt::{ActionEntry, EventKind, Payload, Receipt};
use remit_evidence::vote::Vote;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::outcome::{Reason, ReasonCode, State};
use remit_types::time::{Period, Timestamp};

/// The longest from a proposal to the receipt of its call.
const IN_FLIGHT: Period = Period::from_millis(limits::SYSTEM_TIMEOUT.millis() + limits::CREDENTIAL_LIFETIME.millis());
/// How many receipts may come between a denial's reading of the ledger and its own receipt.
const RECEIPTS_DURING_A_DENIAL: usize = 256;

#[derive(Default)]
pub(super) struct Timeline {
    steps: VecDeque<TimelineStep>,
    /// Those that are `unknown` or `accepted`.
    open: HashSet<ActionId>,
    latest: Option<Timestamp>,
}

pub(super) struct TimelineStep {
    pub(super) receipt: Receipt,
    pub(super) payload: Option<Payload>,
    /// When it was decided.
    pub(super) at: Timestamp,
    /// It is a denial, for want of something that a call in flight held and then gave back.
    pub(super) was_crowded_out: bool,
    /// It says what became of an action that was sent earlier.
    is_settlement: bool,
}

impl Timeline {
    /// Receipts must come in the order of the log.
    pub(super) fn push(&mut self, receipt: Receipt, payload: Option<Payload>) {
        self.latest = self.latest.max(Some(receipt.at));
        let is_settlement = receipt.action.as_ref().is_some_and(|action| {
            let was_open = self.open.remove(&action.id);
            if action.state.is_unsettled() {
                self.open.insert(action.id.clone());
            }
            was_open || receipt.event.is_some()
        });
        let mut step = TimelineStep { at: receipt.at, receipt, payload, was_crowded_out: false, is_settlement };
        let began = step.began();
        self.mark_crowded_out(&mut step, began);

        // A read stays where it is: its taint and its provenance count only from its answer.
        let is_write = step.receipt.action.as_ref().is_some_and(|action| action.idempotency_key.is_some());
        if is_write || step.opens_a_task() {
            step.at = began;
        }
        let overtaken = self.steps.iter().rev().take_while(|other| other.at > step.at && !step.must_follow(other));
        let place = self.steps.len() - if step.at < step.receipt.at { overtaken.count() } else { 0 };
        self.steps.insert(place, step);
    }

    /// The next step, once no later receipt can come before it.
    pub(super) fn pop_ready(&mut self) -> Option<TimelineStep> {
        let horizon = self.latest? - IN_FLIGHT;
        self.steps.pop_front_if(|step| step.at < horizon)
    }

    pub(super) fn pop(&mut self) -> Option<TimelineStep> {
        self.steps.pop_front()
    }

    fn mark_crowded_out(&mut self, step: &mut TimelineStep, began: Timestamp) {
        let mut recent = self.steps.iter().rev().take(RECEIPTS_DURING_A_DENIAL);
        step.was_crowded_out = recent.any(|call| call.receipt.at > began && crowds_out(&call.receipt, &step.receipt));
        for denial in self.steps.iter_mut().rev().take_while(|other| other.at > began) {
            denial.was_crowded_out |= crowds_out(&step.receipt, &denial.receipt);
        }
    }
}

impl TimelineStep {
    /// When its task was opened, its action proposed, or its last vote cast.
    fn began(&self) -> Timestamp {
        let cast_at = |statement: &str| serde_json::from_str::<Vote>(statement).ok().map(|vote| vote.cast_at);
        if self.is_settlement {
            return self.receipt.at;
        }
        let began = match (&self.receipt.action, &self.receipt.event) {
            (Some(action), _) => {
                action.votes.iter().filter_map(|vote| cast_at(&vote.statement)).max().or(Some(action.id.created_at()))
            }
            (None, event) => event.as_ref().map(|event| event.at),
        };
        // Any other time comes from a clock that is wrong.
        began.filter(|began| (self.receipt.at - IN_FLIGHT..self.receipt.at).contains(began)).unwrap_or(self.receipt.at)
    }

    fn opens_a_task(&self) -> bool {
        self.receipt.event.as_ref().is_some_and(|event| event.kind.opens_task())
    }

    /// Whether it may have waited for `earlier`, or could not have happened without it.
    fn must_follow(&self, earlier: &Self) -> bool {
        let frees_something =
            |kind: EventKind| matches!(kind, EventKind::Released | EventKind::Replenished | EventKind::Resolved);
        if earlier.is_settlement || earlier.receipt.event.as_ref().is_some_and(|event| frees_something(event.kind)) {
            return earlier.receipt.tenant == self.receipt.tenant;
        }
        match (&self.receipt.action, &earlier.receipt.action) {
            (Some(own), Some(other)) if other.state != State::Denied => {
                let is_one_action = own.id == other.id || own.identity == other.identity;
                is_one_action || own.objects.iter().any(|object| other.objects.contains(object))
            }
            _ => earlier.opens_a_task() && earlier.receipt.chain() == self.receipt.chain(),
        }
    }
}

/// Whether `denial` may rest on what `call` held while it was in flight, and did not keep.
fn crowds_out(call: &Receipt, denial: &Receipt) -> bool {
    let (Some(sent), Some(denied)) = (&call.action, &denial.action) else { return false };
    let Some(reason) = denial_reason(denied) else { return false };
    if call.tenant != denial.tenant || matches!(sent.state, State::Denied | State::PendingApproval) {
        return false;
    }
    let has_failed = sent.state.is_failure();
    let is_same_tree = call.chain() == denial.chain();
    match reason.code {
        ReasonCode::DuplicateAction => has_failed && sent.tool == denied.tool,
        ReasonCode::RuleFailed => has_failed && is_same_tree && reason.rule.ends_with(".until"),
        ReasonCode::BudgetExhausted => {
            let is_shared = is_same_tree || reason.rule.starts_with("budgets.");
            let drew_on_it = is_shared && sent.budgets.iter().any(|reading| reading.budget == reason.rule);
            // A call reserves the most that it may return.
            let is_result_limit = reason.rule.ends_with(".rows") || reason.rule.ends_with(".bytes_read");
            drew_on_it && (has_failed || is_result_limit)
        }
        _ => false,
    }
}

/// `None` unless the action was denied. Other states may have a reason too.
pub(super) fn denial_reason(action: &ActionEntry) -> Option<&Reason> {
    if action.state == State::Denied { action.reason.as_ref() } else { None }
}
