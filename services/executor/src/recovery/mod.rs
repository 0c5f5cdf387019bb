//! Actions that nobody is attending to: overdue, open, or waiting in a task that has ended.
//!
//! No timer ever frees a write. Only its reconcile query does, or an operator.

mod reconcile;

use std::sync::Arc;

use remit_connectors::Reply;
use remit_contract::{ActionId, Lineage, Period, State, SystemName, Tenant, Timestamp, limits};
use remit_ledger::{ActionRecord, DueAction, Purpose, Query, Reserved};
use remit_stage::Backlog;
use tonic::Status;

use crate::action::{ActionAuth, SystemReply};
use crate::error::Result;
use crate::store::queued;
use crate::{Executor, ExecutorError};

const FIRST_INTERVAL: Period = Period::seconds(1);

impl Backlog for Executor {
    type Item = DueAction;
    /// So that a system which hangs holds up only its own actions, and only in the tenants that have many.
    type Group = (Tenant, Option<SystemName>);

    const NAME: &str = "recovery";

    async fn due(&self, most: usize) -> Result<Vec<DueAction>, Status> {
        Ok(self.store.ledger.for_purpose(Purpose::Jobs).due_actions(most).await.map_err(ExecutorError::from)?)
    }

    fn identify(due: &DueAction) -> (ActionId, Self::Group) {
        (due.action.clone(), (due.tenant.clone(), due.system.clone()))
    }

    async fn handle(&self, due: DueAction) -> Result<(), Status> {
        Ok(self.recover(&due).await?)
    }
}

impl Executor {
    async fn recover(&self, due: &DueAction) -> Result<()> {
        let (lineage, record) = self.load(due).await?;
        let Some(reserved) = &record.reserved else {
            return self.store.deny_if_no_longer_live(&lineage, &record).await.map(drop);
        };
        let Some(asked_at) = self.take_turn(&lineage, &record).await? else { return Ok(()) };
        let auth = ActionAuth::new(&self.store.context, &lineage, record.id(), &reserved.tool, None)?;
        let (tool, room) = (&auth.grant.tool, reserved.room.after(reserved.spent));
        let reply = if record.state() == State::Executing {
            // Nobody timed an overdue call, so it is charged all that it could have taken.
            let reply = Reply::new(State::Unknown, "the executor that sent it stopped before it had an answer");
            SystemReply::of(reply, None, tool, &room, reserved.room.time).presumed()
        } else {
            let Some((reply, outcomes)) = self.reconcile(&record, reserved, &auth, asked_at).await? else {
                return Ok(());
            };
            SystemReply::of(reply, outcomes, tool, &room, Period::default())
        };
        if reply.state != record.state() || (reply.is_acknowledged && !reserved.is_acknowledged) {
            self.store.settle(&lineage, &record, &Arc::new(reply)).await?;
        }
        Ok(())
    }

    async fn load(&self, due: &DueAction) -> Result<(Lineage, Arc<ActionRecord>)> {
        let query = Query::default().action(&due.action).lineage(&due.task);
        let (action, task) = (due.action.clone(), due.task.clone());
        let found = self.store.ledger.view(Some(&due.tenant), query, move |view| {
            view.lineage(&task)?.zip(view.action(&action)?).ok_or(ExecutorError::UnknownAction)
        });
        found.await
    }

    /// Puts the action's next look off, and gives the ledger's time. `None` if another executor has it.
    async fn take_turn(&self, lineage: &Lineage, record: &Arc<ActionRecord>) -> Result<Option<Timestamp>> {
        let plan = queued(lineage).reading(Query::default().action_state(record.id()));
        let record = record.clone();
        let taken = self.store.transact(lineage, plan, move |transaction| {
            transaction.require_clock()?;
            let now = transaction.now();
            let Some(reserved) = &record.reserved else { return Ok(None) };
            let has_moved_on = transaction.ledger.action_state(record.id())? != Some(record.state());
            if has_moved_on
                || !transaction.ledger.put_off(transaction.lineage, record.id(), next_look(reserved, now))?
            {
                return Ok(None);
            }
            Ok(Some(now))
        });
        Ok(taken.await?.into_inner())
    }
}

/// Waiting as long again as it has been open doubles the interval. One look falls where "not found" starts to count.
fn next_look(reserved: &Reserved, now: Timestamp) -> Timestamp {
    let open_for = reserved.open_since.map(|since| now.since(since)).unwrap_or_default();
    let next = now + open_for.clamp(FIRST_INTERVAL, limits::RECONCILE_INTERVAL);
    if reserved.given_up_by() > now { next.min(reserved.given_up_by()) } else { next }
}
