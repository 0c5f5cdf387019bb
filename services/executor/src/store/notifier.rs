//! Wakes those who wait in this replica for an action to settle.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use remit_types::names::ActionId;
use remit_types::outcome::State;
use tokio::sync::Notify;

/// Tells those who wait in this replica that an action has settled.
#[derive(Debug, Default)]
pub(crate) struct SettlementNotifier {
    awaited: Mutex<BTreeMap<ActionId, Weak<Notify>>>,
    /// Tells recovery that an action has been left open.
    pub(crate) left_open: Arc<Notify>,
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

    /// What is notified when `action` settles. Entries that nobody waits on any more are dropped here.
    pub(crate) fn subscribe(&self, action: &ActionId) -> Arc<Notify> {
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
