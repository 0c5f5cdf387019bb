//! What an agent should do about an action that has just been settled. It is told to wait, or to try again, only where
//! that can help.

use remit_contract::budget::charge::Charge;
use remit_contract::budget::limit::BudgetLimit;
use remit_contract::terms::allowance::Dimension;
use remit_ledger::action::{ActionRecord, ReservationRecord};
use remit_types::limits::defaults;
use remit_types::outcome::{Reason, State, advice_to_wait};

use super::reason::Retry;
use crate::error::Result;
use crate::store::{TaskTransaction, limits_in_receipt};

const ASK_LATER: &str = "Ask for this action's outcome later.";
const NEEDS_OPERATOR: &str = "Only an operator can find out how it ends. Do not wait; tell the person you act for.";
const PROPOSE_AGAIN: &str = "You may propose this again.";

impl TaskTransaction<'_, '_> {
    /// Ends the reason of `record` with what to do next. Its budgets must have been settled.
    pub(super) fn add_advice(&self, record: &mut ActionRecord, retry: Retry) -> Result<()> {
        if let Some(advice) = self.advice(record, retry)? {
            let with_advice = |reason: Reason| Reason::new(reason.code, reason.rule, reason.message + " " + &advice);
            record.entry.reason = record.entry.reason.take().map(with_advice);
        }
        Ok(())
    }

    /// `None` where the reason says it all.
    fn advice(&self, record: &ActionRecord, retry: Retry) -> Result<Option<String>> {
        let Some(reserved) = &record.reserved else { return Ok(None) };
        if record.state().is_unsettled() {
            return Ok(Some(if reserved.can_reconcile() { ASK_LATER } else { NEEDS_OPERATOR }.to_owned()));
        }
        if record.state() != State::FailedBeforeEffect || retry == Retry::CannotHelp {
            return Ok(None);
        }
        if let Some(obstacle) = self.obstacle_to_retry(record, reserved)? {
            return Ok(Some(format!("Do not propose it again, since {obstacle}. Tell the person you act for.")));
        }
        let time_left = self.lineage.task().expires_at.since(self.now());
        Ok(Some(match record.entry.retry_at {
            Some(retry_at) => advice_to_wait(retry_at.since(self.now()), time_left),
            None => PROPOSE_AGAIN.to_owned(),
        }))
    }

    /// Why the same call would now be denied, if the ledger shows that. It names no more than that denial would.
    fn obstacle_to_retry(&self, record: &ActionRecord, reserved: &ReservationRecord) -> Result<Option<String>> {
        if !self.is_live()? {
            return Ok(Some("this task can no longer act".to_owned()));
        }
        if self.ledger.stop_for(self.lineage, Some(&reserved.tool)).is_some() {
            return Ok(Some("an operator has stopped this for now".to_owned()));
        }

        let failed_attempts = match reserved.once_key {
            Some(once_key) => self.ledger.failed_attempts(self.lineage, once_key.digest)?,
            None => 0,
        };
        if failed_attempts > defaults::RETRIES_PER_ACTION && self.has_default_retries(reserved) {
            return Ok(Some("it has failed too often".to_owned()));
        }

        let limits = limits_in_receipt(self.context, self.lineage, record);
        let usage = self.ledger.usage_of(&limits)?;
        let is_too_low = |limit: &&BudgetLimit| {
            usage.left_of(limit).is_some_and(|left| left < needed_again(limit, reserved, failed_attempts))
        };
        Ok(limits.iter().find(is_too_low).map(|limit| format!("the `{}` budget has no room for it", limit.dimension)))
    }

    /// Whether the task and its ancestors have neither ended nor been quarantined.
    pub(super) fn is_live(&self) -> Result<bool> {
        Ok(self.ledger.history(self.lineage)?.require_live(self.lineage, self.now()).is_ok())
    }

    fn has_default_retries(&self, reserved: &ReservationRecord) -> bool {
        self.lineage.contracts().any(|contract| {
            let grant = contract.terms.grants.get(&reserved.tool);
            !contract.terms.budget.limits_retries() && !grant.is_some_and(|grant| grant.budget.limits_retries())
        })
    }
}

/// The least that must be left of `limit` for the same call to be admitted again.
fn needed_again(limit: &BudgetLimit, reserved: &ReservationRecord, failed_attempts: i64) -> i64 {
    let is_of_limit = |charge: &&Charge| charge.budget_limit.counter == limit.counter;
    let amount = reserved.charges.iter().find(is_of_limit).map_or(0, |charge| charge.amount);
    let is_write = reserved.once_key.is_some();
    match limit.dimension {
        Dimension::Failures | Dimension::Denials => 1,
        Dimension::Retries => (failed_attempts > 0).into(),
        // A write goes ahead with no room for its result, and a read is cut to what is left.
        Dimension::Rows | Dimension::BytesRead if is_write => 0,
        Dimension::Rows | Dimension::BytesRead | Dimension::ComputeS if !is_write => amount.min(1),
        _ => amount,
    }
}
