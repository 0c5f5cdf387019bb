//! Slowing down: what follows when a system answers 429.
//!
//! It is a setback, and pauses the tool for the whole task tree. An approved action goes back to waiting, and the approval
//! stage releases it again when the pause is over.

use std::sync::Arc;

use remit_ledger::action::ActionRecord;
use remit_types::names::ToolName;
use remit_types::outcome::{Outcome, Reason, ReasonCode, State, whole_seconds};
use remit_types::setbacks::SetbackKind;
use remit_types::time::{Period, Timestamp};

use crate::error::{ExecutorError, Result};
use crate::store::TaskTransaction;

impl TaskTransaction<'_, '_> {
    /// Charges a setback for `record`, and pauses its tool for at least `wait`. Returns when the pause ends.
    pub(super) fn slow_down(&mut self, record: &ActionRecord, tool: &ToolName, wait: Period) -> Result<Timestamp> {
        let kind = SetbackKind::of_tool(tool);
        self.charge_setback(kind, record)?;
        // The allowance does not hold an approved action back, and the pause does. So this bounds its receipts too.
        let wait_for_room = self.ledger.setbacks(self.lineage, kind)?.wait(self.now()).unwrap_or_default();
        Ok(self.ledger.pause_tool(self.lineage, tool, self.now() + wait.max(wait_for_room))?)
    }

    /// Answers an action that has passed its recheck while its tool is paused for `wait`. Nothing is reserved.
    pub(super) fn hold_back(
        &mut self,
        checked: ActionRecord,
        tool: &ToolName,
        approved_until: Timestamp,
        wait: Period,
    ) -> Result<Outcome> {
        let now = self.now();
        if !checked.is_waiting() {
            // It was under way when the pause began. Getting this far tells that its rules passed, so it is not free.
            let retry_at = self.slow_down(&checked, tool, wait)?;
            return Ok(Outcome::paused(tool, retry_at.since(now), self.lineage.task().expires_at.since(now)));
        }

        // The stored record says which once-key it holds, so that is the one to go on with.
        let stored = self.ledger.action(checked.id())?.ok_or(ExecutorError::UnknownAction)?;
        if stored.entry.retry_at == Some(now + wait) {
            // One receipt for each pause, however often it is released.
            return Ok(Outcome { retry_after_s: Some(whole_seconds(wait)), ..stored.outcome() });
        }
        let mut record = ActionRecord::clone(&stored);
        record.entry.stage = checked.entry.stage;
        record.entry.votes = checked.entry.votes;
        record.entry.approved_until = Some(approved_until);
        Ok(self.wait_again(record, now + wait)?.outcome())
    }

    /// Records an approved action as waiting until `retry_at`. It holds no reservation, and still has its place.
    pub(super) fn wait_again(&mut self, mut record: ActionRecord, retry_at: Timestamp) -> Result<Arc<ActionRecord>> {
        let expires_at = self.lineage.task().expires_at;
        let seconds = whole_seconds(retry_at.since(self.now()));
        let lapses_at = record.entry.approved_until.unwrap_or(expires_at);
        let next = if retry_at >= expires_at {
            "This task ends before then, so it will not run. Tell the person you act for."
        } else if retry_at >= lapses_at {
            "Its approval lapses before then, so it will not run. Tell the person you act for."
        } else {
            "Remit will try it again then, so do not propose it again."
        };
        let message = format!("This is approved, but its system has asked Remit to wait {seconds} s. {next}");
        let rule = format!("{}.call", record.entry.tool);
        record.entry.state = State::PendingApproval;
        record.entry.reason = Some(Reason::new(ReasonCode::SystemUnavailable, rule, message));
        record.entry.retry_after_s = Some(seconds);
        record.entry.retry_at = Some(retry_at);
        record.repeat_until = Some(Timestamp::never());
        self.record_action(record, Some(expires_at), None)
    }
}
