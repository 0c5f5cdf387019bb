//! Actions that nobody is attending to: overdue, open, or waiting in a task that has ended.
//!
//! No timer ever frees a write. Only its reconcile query does, or an operator.

mod reconcile;

use std::sync::Arc;

use remit_connectors::reply::RawReply;
use remit_contract::task::lineage::Lineage;
use remit_ledger::action::{ActionRecord, ReservationRecord};
use remit_ledger::database::pool::ConnectionPurpose;
use remit_ledger::reports::DueAction;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::backlog::Backlog;
use remit_types::limits;
use remit_types::names::{ActionId, SystemName, Tenant};
use remit_types::outcome::State;
use remit_types::time::{Period, Timestamp};
use tonic::Status;

use crate::action::{ActionAuth, Executor, SystemReply};
use crate::error::{ExecutorError, Result};
use crate::store::tenant_plan;

const MIN_RECONCILE_INTERVAL: Period = Period::seconds(1);

impl Backlog for Executor {
    type Item = DueAction;
    /// So that a system which hangs holds up only its own actions, and only in the tenants that have many.
    type Group = (Tenant, Option<SystemName>);

    const NAME: &str = "recovery";

    async fn due(&self, most: usize) -> Result<Vec<DueAction>, Status> {
        let ledger = self.store.ledger.for_purpose(ConnectionPurpose::Jobs);
        Ok(ledger.due_actions(most).await.map_err(ExecutorError::from)?)
    }

    fn identify(due: &DueAction) -> (ActionId, Self::Group) {
        (due.action.clone(), (due.tenant.clone(), due.system.clone()))
    }

    async fn handle(&self, due: DueAction) -> Result<(), Status> {
        Ok(self.recover(&due).await?)
    }
}

impl Executor {
    /// Takes one step for an action that is due: denies it if it waits in a task that has ended, marks it `unknown` if
    /// its executor is overdue, or asks its system what became of it.
    async fn recover(&self, due: &DueAction) -> Result<()> {
        let (lineage, record) = self.load(due).await?;
        let Some(reserved) = &record.reserved else {
            return self.store.deny_if_no_longer_live(&lineage, &record).await.map(drop);
        };
        let Some(asked_at) = self.take_lease(&lineage, &record).await? else { return Ok(()) };

        let auth = ActionAuth::new(&self.store.context, &lineage, record.id(), &reserved.tool, None)?;
        let tool = &auth.grant.tool;
        let result_limits = reserved.result_limits.remaining_after(reserved.spent);
        let reply = if record.state() == State::Executing {
            // Nobody timed an overdue call, so it is charged all that it could have taken.
            let reply = RawReply::new(State::Unknown, "the executor that sent it stopped before it had an answer");
            SystemReply::classify(reply, None, tool, &result_limits, reserved.result_limits.time).presumed()
        } else {
            let Some((reply, outcomes)) = self.reconcile(&record, reserved, &auth, asked_at).await? else {
                return Ok(());
            };
            SystemReply::classify(reply, outcomes, tool, &result_limits, Period::default())
        };
        if reply.state != record.state() || (reply.is_acknowledged && !reserved.is_acknowledged) {
            self.store.settle(&lineage, &record, &Arc::new(reply)).await?;
        }
        Ok(())
    }

    async fn load(&self, due: &DueAction) -> Result<(Lineage, Arc<ActionRecord>)> {
        let reads = ReadSet::default().action(&due.action).lineage(&due.task);
        let action = due.action.clone();
        let task = due.task.clone();
        let found = self.store.ledger.view(Some(&due.tenant), reads, move |view| {
            view.lineage(&task)?.zip(view.action(&action)?).ok_or(ExecutorError::UnknownAction)
        });
        found.await
    }

    /// Postpones the action's next attempt, so that no other replica makes this one. Returns the ledger's time, or
    /// `None` if another replica was first.
    async fn take_lease(&self, lineage: &Lineage, record: &Arc<ActionRecord>) -> Result<Option<Timestamp>> {
        let plan = tenant_plan(lineage).reading(ReadSet::default().action_state(record.id()));
        let record = record.clone();
        let taken = self.store.transact(lineage, plan, move |transaction| {
            transaction.require_clock()?;
            let now = transaction.now();
            let Some(reserved) = &record.reserved else { return Ok(None) };
            if transaction.ledger.action_state(record.id())? != Some(record.state()) {
                return Ok(None);
            }
            let next_attempt = next_attempt_at(reserved, now);
            if !transaction.ledger.postpone_action(transaction.lineage, record.id(), next_attempt)? {
                return Ok(None);
            }
            Ok(Some(now))
        });
        Ok(taken.await?.into_inner())
    }
}

/// Waits as long again as the action has been open, which doubles the interval. One attempt falls at the moment from
/// which "not found" counts as proof.
fn next_attempt_at(reserved: &ReservationRecord, now: Timestamp) -> Timestamp {
    let open_for = reserved.open_since.map(|since| now.since(since)).unwrap_or_default();
    let next = now + open_for.clamp(MIN_RECONCILE_INTERVAL, limits::RECONCILE_INTERVAL);
    if reserved.given_up_by() > now { next.min(reserved.given_up_by()) } else { next }
}
