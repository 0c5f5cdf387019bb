//! The connections that one listener holds, and which of them gives way to a new one.
//!
//! Anybody can hold a connection idle, so idle ones are counted apart, and the one that has been idle longest is
//! closed. A caller loses its place only if a listener's worth of others arrive before it has said what it wants.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use remit_contract::{WorkloadId, limits};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

#[derive(Clone, Debug)]
pub(crate) struct Places(Arc<Mutex<Table>>);

/// One connection's place on its listener. Drop it after the socket.
#[derive(Debug)]
pub struct Place {
    places: Places,
    number: u64,
    signals: Signals,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Signals {
    evicted: CancellationToken,
    pub(crate) closed: CancellationToken,
}

#[derive(Debug)]
struct Table {
    most_idle: usize,
    most_in_use: usize,
    /// Numbers places, and orders the moments at which they fell idle.
    counter: u64,
    idle: HashMap<u64, Idle>,
    /// Oldest first.
    in_use: BTreeMap<u64, InUse>,
}

#[derive(Debug)]
struct Idle {
    since: u64,
    signals: Signals,
}

#[derive(Debug)]
struct InUse {
    /// `None` for an HTTP request.
    holder: Option<WorkloadId>,
    signals: Signals,
}

impl Places {
    /// A service has up to three listeners, and needs files left for its ledger, its peers and its systems.
    pub(crate) fn within(open_files: usize) -> Self {
        Self::new(limits::IDLE_CONNECTIONS.min(open_files / 5), limits::CONNECTIONS_IN_USE.min(open_files / 2))
    }

    fn new(most_idle: usize, most_in_use: usize) -> Self {
        let table = Table { most_idle, most_in_use, counter: 0, idle: HashMap::new(), in_use: BTreeMap::new() };
        Self(Arc::new(Mutex::new(table)))
    }

    /// A new connection is idle. Also gives the one that had to make room.
    pub(crate) fn admit(&self) -> (Place, Option<Signals>) {
        let signals = Signals::default();
        let mut table = self.table();
        table.counter += 1;
        let number = table.counter;
        let evicted = table.add_idle(number, signals.clone());
        (Place { places: self.clone(), number, signals }, evicted)
    }

    pub(crate) fn evict_longest_idle(&self) -> Option<Signals> {
        self.table().evict_longest_idle()
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Place {
    /// Ends when the connection must be closed, to make room.
    pub fn evicted(&self) -> WaitForCancellationFutureOwned {
        self.signals.evicted.clone().cancelled_owned()
    }

    /// Keeps the connection from being evicted. False if the listener has no room for that, or it is too late.
    pub fn set_in_use(&self) -> bool {
        let mut table = self.places.table();
        table.in_use.contains_key(&self.number) || table.take_into_use(self.number, None)
    }

    pub fn set_idle(&self) {
        let mut table = self.places.table();
        if let Some(in_use) = table.in_use.remove(&self.number) {
            table.add_idle(self.number, in_use.signals);
        }
    }

    /// Keeps it for a workload that has proved who it is. On a full listener, whoever holds the most gives way.
    pub(crate) fn hold_for(&self, workload: &WorkloadId) -> bool {
        let mut table = self.places.table();
        if table.in_use.len() >= table.most_in_use {
            table.evict_in_favour_of(workload);
        }
        table.take_into_use(self.number, Some(workload.clone()))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut table = self.places.table();
        table.idle.remove(&self.number);
        table.in_use.remove(&self.number);
        self.signals.closed.cancel();
    }
}

impl Table {
    fn add_idle(&mut self, number: u64, signals: Signals) -> Option<Signals> {
        let evicted = if self.idle.len() >= self.most_idle { self.evict_longest_idle() } else { None };
        self.counter += 1;
        self.idle.insert(number, Idle { since: self.counter, signals });
        evicted
    }

    fn evict_longest_idle(&mut self) -> Option<Signals> {
        let (&number, _) = self.idle.iter().min_by_key(|(_, idle)| idle.since)?;
        let signals = self.idle.remove(&number)?.signals;
        signals.evicted.cancel();
        Some(signals)
    }

    fn take_into_use(&mut self, number: u64, holder: Option<WorkloadId>) -> bool {
        if self.in_use.len() >= self.most_in_use {
            return false;
        }
        let Some(Idle { signals, .. }) = self.idle.remove(&number) else { return false };
        self.in_use.insert(number, InUse { holder, signals });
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

    fn evicted(places: &[Place]) -> Vec<bool> {
        places.iter().map(|place| place.signals.evicted.is_cancelled()).collect()
    }

    #[test]
    fn the_longest_idle_gives_way_and_never_one_in_use() {
        let places = Places::new(2, 2);
        let mut held = vec![places.admit().0];
        assert!(held[0].set_in_use());
        held.extend((0..3).map(|_| places.admit().0));
        assert_eq!(evicted(&held), [false, true, false, false]);
        assert!(!held[1].set_in_use());

        held[0].set_idle();
        held.push(places.admit().0);
        assert_eq!(evicted(&held), [false, true, true, true, false]);
    }

    #[test]
    fn a_request_is_refused_while_every_place_is_in_use() {
        let places = Places::new(2, 1);
        let first = places.admit().0;
        let second = places.admit().0;
        assert!(first.set_in_use());
        assert!(!second.set_in_use());
        drop(first);
        assert!(second.set_in_use());
    }

    #[test]
    fn one_workload_cannot_keep_another_from_connecting() {
        let places = Places::new(8, 3);
        let [greedy, other] = ["greedy", "other"].map(|name| format!("spiffe://test/{name}").parse().unwrap());
        let held = Vec::from_iter((0..6).map(|_| places.admit().0));
        let workloads = [&greedy, &greedy, &greedy, &greedy, &other, &other];
        let taken = Vec::from_iter(held.iter().zip(workloads).map(|(place, workload)| place.hold_for(workload)));
        assert_eq!(taken, [true, true, true, false, true, false]);
        assert_eq!(evicted(&held), [true, false, false, false, false, false]);
    }
}
