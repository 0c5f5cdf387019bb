//! Waiting for another action. A settlement in this replica ends the wait at once. One in any other is found by asking
//! the ledger, ever less often, since a pooler would not pass a notification on.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use remit_contract::decision::Object;
use remit_contract::task::lineage::Lineage;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::json::Json;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, Outcome, State};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::request::ActionRequest;
use crate::error::{ExecutorError, Result};
use crate::{Executor, metrics};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Tells those who wait in this replica that an action has settled.
#[derive(Debug, Default)]
pub(crate) struct SettlementNotifier {
    awaited: Mutex<BTreeMap<ActionId, Weak<Notify>>>,
    /// Tells recovery that an action has been left open.
    pub(crate) left_open: Arc<Notify>,
}

/// Pauses that double in length, up to a deadline.
struct Backoff {
    pause: Duration,
    deadline: Instant,
}

impl Executor {
    /// Waits until no action holds `objects`. Returns a denial if they are still held at `deadline`.
    pub(super) async fn wait_until_free(
        &self,
        lineage: &Lineage,
        objects: &[Object],
        mut holders: Vec<ActionId>,
        deadline: Instant,
    ) -> Result<Result<(), Denial>> {
        let keys = Arc::new(Vec::from_iter(objects.iter().flat_map(Object::keys)));
        let mut backoff = Backoff::until(deadline);
        while let Some(holder) = holders.first() {
            if !backoff.wait_for(&self.store.notifier, holder).await {
                return Ok(Err(object_busy(&holders)));
            }
            let query = ReadSet::default().objects(keys.iter().copied());
            let keys = keys.clone();
            let tenant = Some(&lineage.task().tenant);
            holders = self.store.ledger.view(tenant, query, move |view| view.holders(keys.iter().copied())).await?;
        }
        Ok(Ok(()))
    }

    /// If `outcome` says that another request is still executing the action, waits for it up to the tool's timeout.
    /// Also counts a repeat in the metrics.
    pub(crate) async fn wait_if_executing(&self, request: &ActionRequest, outcome: Outcome) -> Result<Outcome> {
        let lineage = &request.lineage;
        if outcome.replayed {
            metrics::count_repeat(lineage, &request.proposal.tool);
        }
        let (State::Executing, Some(action)) = (outcome.state, &outcome.action) else { return Ok(outcome) };
        let grant = lineage.own().terms.grants.get(request.proposal.tool.as_str());
        let max_wait = grant.map(|grant| grant.tool.timeout.duration()).unwrap_or_default();
        let mut backoff = Backoff::until(Instant::now() + max_wait);
        while backoff.wait_for(&self.store.notifier, action).await {
            if self.state_of(lineage, action).await? != Some(State::Executing) {
                return match self.store.outcome(lineage, action).await {
                    Err(ExecutorError::NoMemory) => Ok(outcome),
                    settled => Ok(Outcome { replayed: outcome.replayed, ..settled? }),
                };
            }
        }
        Ok(outcome)
    }

    async fn state_of(&self, lineage: &Lineage, action: &ActionId) -> Result<Option<State>, LedgerError> {
        let query = ReadSet::default().action_state(action);
        let action = action.clone();
        self.store.ledger.view(Some(&lineage.task().tenant), query, move |view| view.action_state(&action)).await
    }
}

/// The denial for objects that stay held. Its receipt tells an operator which actions held them.
pub(super) fn object_busy(holders: &[ActionId]) -> Denial {
    let holders = Json::Array(holders.iter().map(|holder| Json::from(holder.as_str())).collect());
    Denial::object_busy().with_explanation("object", "one writer at a time", [("held by".to_owned(), holders)].into())
}

impl SettlementNotifier {
    /// Wakes those who wait for `action`, and recovery if `state` leaves it open.
    pub(crate) fn notify(&self, action: &ActionId, state: State) {
        if let Some(awaited) = self.awaited().remove(action).as_ref().and_then(Weak::upgrade) {
            awaited.notify_waiters();
        }
        if state.is_unsettled() {
            self.left_open.notify_one();
        }
    }

    fn subscribe(&self, action: &ActionId) -> Arc<Notify> {
        let mut awaited = self.awaited();
        awaited.retain(|_, waiters| waiters.strong_count() > 0);
        let notify = awaited.get(action).and_then(Weak::upgrade).unwrap_or_default();
        awaited.insert(action.clone(), Arc::downgrade(&notify));
        notify
    }

    fn awaited(&self) -> MutexGuard<'_, BTreeMap<ActionId, Weak<Notify>>> {
        self.awaited.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backoff {
    fn until(deadline: Instant) -> Self {
        Self { pause: FIRST_PAUSE, deadline }
    }

    /// Waits until `action` settles in this replica, or it is time to ask the ledger. Returns false, at once, if the
    /// deadline has passed.
    async fn wait_for(&mut self, settlements: &SettlementNotifier, action: &ActionId) -> bool {
        let now = Instant::now();
        if now >= self.deadline {
            return false;
        }
        drop(timeout_at((now + self.pause).min(self.deadline), settlements.subscribe(action).notified()).await);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        true
    }
}
