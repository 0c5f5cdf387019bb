//! Changes to the throwaway ledger that only time or a system brings about, and that no caller can ask for.

use std::sync::Arc;

use anyhow::{Context, Result};
use remit_contract::budget::charge::Charge;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::decision::FilteredResult;
use remit_contract::decision::Provenance;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::allowance::Dimension;
use remit_contract::terms::reply::Reply;
use remit_ledger::action::ActionRecord;
use remit_ledger::tables::tasks::TaskLabel;
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_types::budget_reading::BudgetReading;
use remit_types::json::Json;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, State};

use super::{Harness, HarnessTask};

impl Harness {
    /// Ends an action's wait as if its votes had lapsed. Unlike a refusal, that is not held against it later.
    pub(crate) async fn withdraw(&self, action: &ActionId) -> Result<()> {
        let withdrawn = self.edit_action(action, |ledger, lineage, mut record| {
            if record.is_waiting() {
                ledger.unreserve(lineage, &std::mem::take(&mut record.pending))?;
                ledger.remove_waiting(lineage, record.id())?;
                record.repeat_until = None;
                record.entry.state = State::Denied;
                record.entry.reason = Some(Denial::approval_expired().reason);
                ledger.save_action(Arc::new(record), None)?;
            }
            Ok(())
        });
        withdrawn.await
    }

    /// Gives a settled action what a reconcile query would have: its reference, result, taint, provenance and charges.
    pub(crate) async fn record_reply(&self, action: &ActionId, reply: &Json) -> Result<()> {
        let reply = reply.clone();
        self.edit_action(action, move |ledger, lineage, record| record_reply(ledger, lineage, record, &reply)).await
    }

    /// Raises what `tool` has used of each `bytes_sent` to what `readings` say, for a call that is not sent here.
    pub(crate) async fn catch_up_bytes_sent(
        &self,
        task: &HarnessTask,
        tool: &str,
        readings: &[BudgetReading],
    ) -> Result<()> {
        let lineage = self.lineage(&task.opened.task).await?;
        let mut really_used = Vec::new();
        for limit in BudgetScope::limits_of(&lineage, Some(tool), &self.bundle.catalog) {
            let reading = readings.iter().find(|reading| reading.budget == limit.place);
            if limit.dimension == Dimension::BytesSent
                && let Some(amount) = reading.and_then(|reading| limit.parse(&reading.used))
            {
                really_used.push(Charge::of(limit, amount));
            }
        }
        let caught_up = self.ledger.transact(Plan::alone().locking([Lock::tree(&lineage)]), move |ledger| {
            let usage = ledger.usage(&really_used)?;
            let rest = |real: &Charge| {
                Charge::of(real.budget_limit.clone(), (real.amount - usage.used_of(&real.budget_limit)).max(0))
            };
            ledger.spend(&lineage, &Vec::from_iter(really_used.iter().map(rest)))
        });
        Ok(caught_up.await.map(drop)?)
    }

    async fn edit_action(
        &self,
        action: &ActionId,
        change: impl Fn(&mut Transaction<'_>, &Lineage, ActionRecord) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        const UNKNOWN: &str = "the ledger has no such action";
        let lineage = self.lineage(&self.ledger.action(action).await?.context(UNKNOWN)?.task).await?;
        let action = action.clone();
        let edited = self.ledger.transact(Plan::alone().locking([Lock::tree(&lineage)]), move |ledger| {
            let record = ledger.action(&action)?.context(UNKNOWN)?;
            change(ledger, &lineage, Arc::unwrap_or_clone(record))
        });
        edited.await.map(drop)
    }
}

fn record_reply(ledger: &mut Transaction<'_>, lineage: &Lineage, mut record: ActionRecord, reply: &Json) -> Result<()> {
    let reserved = record.reserved.clone().context("this action was never sent")?;
    let grant = lineage.own().terms.grants.get(&reserved.tool).context("this action has no grant")?;
    let reply = Reply::of_body(reply);
    if let Some(reference) = grant.tool.write.as_ref().and_then(|write| write.reference.read(reply)) {
        record.entry.external_reference = Some(reference.to_plain_text());
    }
    if let Some(filtered) =
        FilteredResult::of(reply, &grant.tool.returns, &reserved.result_limits.remaining_after(reserved.spent))
    {
        if filtered.untrusted {
            ledger.add_label(lineage, &record.root, TaskLabel::Tainted)?;
        }
        ledger.add_provenance(lineage, Provenance::from_result(lineage, &reserved.tool, &filtered));
        let charge = |held: &Charge| match held.budget_limit.dimension {
            Dimension::Rows => Some(Charge::of(held.budget_limit.clone(), filtered.rows())),
            Dimension::BytesRead => Some(Charge::of(held.budget_limit.clone(), filtered.bytes)),
            _ => None,
        };
        ledger.spend(lineage, &Vec::from_iter(reserved.charges.iter().filter_map(charge)))?;
        record.payload.result = Some(filtered.result());
    }
    Ok(ledger.save_action(Arc::new(record), None)?)
}
