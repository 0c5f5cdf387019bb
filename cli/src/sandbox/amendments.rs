//! Changes to the throwaway ledger that only time or a system brings about, and that no caller can ask for.

use anyhow::{Context, Result};
use remit_contract::budget::{Account, Charge, Dimension, Reading};
use remit_contract::decision::Provenance;
use remit_contract::{ActionId, Denial, Disclosure, Json, Lineage, State};
use remit_ledger::{ActionRecord, Label, Lock, Locked};

use super::{Sandbox, Task};

impl Sandbox {
    /// Ends an action's wait as if its votes had lapsed. Unlike a refusal, that is not held against it later.
    pub(crate) async fn withdraw(&self, action: &ActionId) -> Result<()> {
        let (mut ledger, _, mut record) = self.lock_action(action).await?;
        if record.state() == State::PendingApproval {
            ledger.settle(&std::mem::take(&mut record.pending), &[], self.clock.now()).await?;
            ledger.remove_waiting(action).await?;
            record.repeat_until = None;
            record.entry.state = State::Denied;
            record.entry.reason = Some(Denial::approval_expired().reason);
            ledger.save_action(&record, None).await?;
        }
        Ok(ledger.commit().await?)
    }

    /// Gives a settled action what a reconcile query would have: its reference, result, taint, provenance and charges.
    pub(crate) async fn disclose(&self, action: &ActionId, reply: &Json) -> Result<()> {
        let (mut ledger, lineage, mut record) = self.lock_action(action).await?;
        let reserved = record.reserved.clone().context("this action was never sent")?;
        let grant = lineage.own().terms.grants.get(&reserved.tool).context("this action has no grant")?;
        if let Some(reference) = grant.tool.write.as_ref().and_then(|write| write.reference.get(reply)?.as_text()) {
            record.entry.external_reference = Some(reference.to_owned());
        }
        if let Some(disclosure) = Disclosure::of(reply, &grant.tool.returns, &reserved.room.after(reserved.spent)) {
            if disclosure.untrusted {
                ledger.add_label(&record.root, Label::Tainted).await?;
            }
            ledger.add_provenance(Provenance::established(&lineage, &reserved.tool, &disclosure)).await?;
            let charge = |held: &Charge| match held.gauge.dimension {
                Dimension::Rows => Some(Charge::of(held.gauge.clone(), disclosure.rows())),
                Dimension::BytesRead => Some(Charge::of(held.gauge.clone(), disclosure.bytes)),
                _ => None,
            };
            ledger.settle(&[], &Vec::from_iter(reserved.charges.iter().filter_map(charge)), self.clock.now()).await?;
            record.payload.result = Some(disclosure.result());
        }
        ledger.save_action(&record, None).await?;
        Ok(ledger.commit().await?)
    }

    /// Raises what `tool` has used of each `bytes_sent` to what `readings` say, for a call that is not sent here.
    pub(crate) async fn catch_up_bytes_sent(&self, task: &Task, tool: &str, readings: &[Reading]) -> Result<()> {
        let mut ledger = self.ledger.lock([Lock::Tree(task.opened.task.clone())]).await?;
        let lineage = ledger.lineage(&task.opened.task).await?.context("the ledger has no such task")?;
        let gauges = Account::gauges_of(&lineage, Some(tool), &self.bundle.catalog);
        for gauge in gauges.into_iter().filter(|gauge| gauge.dimension == Dimension::BytesSent) {
            let reading = readings.iter().find(|reading| reading.budget == gauge.place);
            let Some(really_used) = reading.and_then(|reading| gauge.parse(&reading.used)) else { continue };
            let used = ledger.usage(&[Charge::of(gauge.clone(), 0)], self.clock.now()).await?.of(&gauge);
            if really_used > used {
                ledger.settle(&[], &[Charge::of(gauge, really_used - used)], self.clock.now()).await?;
            }
        }
        Ok(ledger.commit().await?)
    }

    /// The ledger is SQLite, where any lock is every lock.
    async fn lock_action(&self, action: &ActionId) -> Result<(Locked, Lineage, ActionRecord)> {
        let mut ledger = self.ledger.lock([Lock::Votes(action.clone())]).await?;
        let record = ledger.action(action).await?.context("the ledger has no such action")?;
        let lineage = ledger.lineage(&record.task).await?.context("the ledger has no such task")?;
        Ok((ledger, lineage, record))
    }
}
