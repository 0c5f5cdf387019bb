//! The connections that one listener holds, and which of them gives way to a new one.
//!
//! Anybody can hold a connection idle, so idle ones are counted apart, and the one that has been idle longest is
//! closed. A caller loses its slot only if a listener's worth of others arrive before it has said what it wants.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use remit_types::limits;
use remit_types::names::WorkloadId;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

/// One listener's table of connections. Clones share it.
#[derive(Clone, Debug)]
pub(crate) struct ConnectionSlots(Arc<Mutex<SlotTable>>);

/// One connection's slot on its listener. Drop it after the socket, since that tells the listener that a file is free.
#[derive(Debug)]
pub struct ConnectionSlot {
    slots: ConnectionSlots,
    number: u64,
    signals: SlotSignals,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SlotSignals {
    evicted: CancellationToken,
    pub(crate) closed: CancellationToken,
}

#[derive(Debug)]
struct SlotTable {
    max_idle: usize,
    max_in_use: usize,
    /// Numbers the slots, and orders the moments at which they fell idle.
    counter: u64,
    idle: HashMap<u64, IdleSlot>,
    /// Oldest first.
    in_use: BTreeMap<u64, BusySlot>,
}

#[derive(Debug)]
struct IdleSlot {
    since: u64,
    signals: SlotSignals,
}

#[derive(Debug)]
struct BusySlot {
    /// `None` for an HTTP request.
    holder: Option<WorkloadId>,
    signals: SlotSignals,
}

impl ConnectionSlots {
    /// A service has up to three listeners, and needs files left for its ledger, its peers and its systems.
    pub(crate) fn for_open_files(open_files: usize) -> Self {
        Self::new(limits::IDLE_CONNECTIONS.min(open_files / 5), limits::CONNECTIONS_IN_USE.min(open_files / 2))
    }

    fn new(max_idle: usize, max_in_use: usize) -> Self {
        let table = SlotTable { max_idle, max_in_use, counter: 0, idle: HashMap::new(), in_use: BTreeMap::new() };
        Self(Arc::new(Mutex::new(table)))
    }

    /// A new connection is idle. Also gives the one that had to make room.
    pub(crate) fn admit(&self) -> (ConnectionSlot, Option<SlotSignals>) {
        let signals = SlotSignals::default();
        let mut table = self.table();
        table.counter += 1;
        let number = table.counter;
        let evicted = table.add_idle(number, signals.clone());
        (ConnectionSlot { slots: self.clone(), number, signals }, evicted)
    }

    pub(crate) fn evict_longest_idle(&self) -> Option<SlotSignals> {
        self.table().evict_longest_idle()
    }

    fn table(&self) -> MutexGuard<'_, SlotTable> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ConnectionSlot {
    /// Ends when the connection must be closed, to make room.
    pub fn evicted(&self) -> WaitForCancellationFutureOwned {
        self.signals.evicted.clone().cancelled_owned()
    }

    /// Keeps the connection from being evicted. False if the listener has no room for that, or it is too late.
    pub fn set_in_use(&self) -> bool {
        let mut table = self.slots.table();
        table.in_use.contains_key(&self.number) || table.take_into_use(self.number, None)
    }

    /// Lets the connection be evicted again, as between two requests.
    pub fn set_idle(&self) {
        let mut table = self.slots.table();
        if let Some(in_use) = table.in_use.remove(&self.number) {
            table.add_idle(self.number, in_use.signals);
        }
    }

    /// Keeps it for a workload that has proved who it is. On a full listener, whoever holds the most gives way.
    pub(crate) fn hold_for(&self, workload: &WorkloadId) -> bool {
        let mut table = self.slots.table();
        if table.in_use.len() >= table.max_in_use {
            table.evict_in_favour_of(workload);
        }
        table.take_into_use(self.number, Some(workload.clone()))
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        let mut table = self.slots.table();
        table.idle.remove(&self.number);
        table.in_use.remove(&self.number);
        self.signals.closed.cancel();
    }
}

impl SlotTable {
    fn add_idle(&mut self, number: u64, signals: SlotSignals) -> Option<SlotSignals> {
        let evicted = if self.idle.len() >= self.max_idle { self.evict_longest_idle() } else { None };
        self.counter += 1;
        self.idle.insert(number, IdleSlot { since: self.counter, signals });
        evicted
    }

    fn evict_longest_idle(&mut self) -> Option<SlotSignals> {
        let (&number, _) = self.idle.iter().min_by_key(|(_, idle)| idle.since)?;
        let signals = self.idle.remove(&number)?.signals;
        signals.evicted.cancel();
        Some(signals)
    }

    fn take_into_use(&mut self, number: u64, holder: Option<WorkloadId>) -> bool {
        if self.in_use.len() >= self.max_in_use {
            return false;
        }
        let Some(IdleSlot { signals, .. }) = self.idle.remove(&number) else { return false };
        self.in_use.insert(number, BusySlot { holder, signals });
        true
    }

    /// Evicts the oldest connection of whoever holds the most, if that is more than `workload` will then hold.
    fn evict_in_favour_of(&mut self, workload: &WorkloadId) {
        let mut held: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
        for (number, in_use) in &self.in_use {
            if let Some(holder) = &in_use.holder {
                held.entry(holder.as_str()).or_default().push(*number);
            }
        }
        let own = held.get(workload.as_str()).map_or(0, Vec::len);
        let most = held.into_values().max_by_key(Vec::len).unwrap_or_default();
        if most.len() <= own + 1 {
            return;
        }
        if let Some(oldest) = most.first().and_then(|number| self.in_use.remove(number)) {
            oldest.signals.evicted.cancel();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evicted(slots: &[ConnectionSlot]) -> Vec<bool> {
        slots.iter().map(|slot| slot.signals.evicted.is_cancelled()).collect()
    }

    #[test]
    fn the_longest_idle_gives_way_and_never_one_in_use() {
        let slots = ConnectionSlots::new(2, 2);
        let mut held = vec![slots.admit().0];
        assert!(held[0].set_in_use());
        held.extend((0..3).map(|_| slots.admit().0));
        assert_eq!(evicted(&held), [false, true, false, false]);
        assert!(!held[1].set_in_use());

        held[0].set_idle();
        held.push(slots.admit().0);
        assert_eq!(evicted(&held), [false, true, true, true, false]);
    }

    #[test]
    fn a_request_is_refused_while_every_place_is_in_use() {
        let slots = ConnectionSlots::new(2, 1);
        let first = slots.admit().0;
        let second = slots.admit().0;
        assert!(first.set_in_use());
        assert!(!second.set_in_use());
        drop(first);
        assert!(second.set_in_use());
    }

    #[test]
    fn one_workload_cannot_keep_another_from_connecting() {
        let slots = ConnectionSlots::new(8, 3);
        let [greedy, other] = ["greedy", "other"].map(|name| format!("spiffe://test/{name}").parse().unwrap());
        let held = Vec::from_iter((0..6).map(|_| slots.admit().0));
        let workloads = [&greedy, &greedy, &greedy, &greedy, &other, &other];
        let taken = Vec::from_iter(held.iter().zip(workloads).map(|(slot, workload)| slot.hold_for(workload)));
        assert_eq!(taken, [true, true, true, false, true, false]);
        assert_eq!(evicted(&held), [true, false, false, false, false, false]);
    }
}
