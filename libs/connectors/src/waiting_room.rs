//! Bounds how many replies wait for memory. The connection of each has read ahead, and holds that while it waits.

use std::collections::BTreeMap;
use std::sync::Mutex;

use remit_contract::{SystemName, limits};

use crate::{Access, lock};

/// One system leaves this many places to others. A read can be made again and a write cannot, so half of them are for writes.
const KEPT_PLACES: usize = 32;
const MOST_OF_A_SYSTEM: usize = limits::WAITING_REPLIES - KEPT_PLACES;

#[derive(Debug, Default)]
pub(crate) struct WaitingRoom {
    waiting_by_system: Mutex<BTreeMap<SystemName, usize>>,
}

/// One reply's place. Dropping it gives that back.
#[derive(Debug)]
pub(crate) struct Place<'a> {
    room: &'a WaitingRoom,
    system: &'a SystemName,
}

impl WaitingRoom {
    /// `None` if it is too full.
    pub(crate) fn enter<'a>(&'a self, system: &'a SystemName, access: Access<'_>) -> Option<Place<'a>> {
        let mut waiting_by_system = lock(&self.waiting_by_system);
        let in_all = waiting_by_system.values().sum::<usize>();
        let of_system = waiting_by_system.entry(system.clone()).or_default();
        let fits = if access.is_write() {
            in_all < limits::WAITING_REPLIES && *of_system < MOST_OF_A_SYSTEM
        } else {
            in_all < limits::WAITING_REPLIES - KEPT_PLACES / 2 && *of_system < MOST_OF_A_SYSTEM / 2
        };
        if !fits {
            return None;
        }
        *of_system += 1;
        Some(Place { room: self, system })
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if let Some(of_system) = lock(&self.room.waiting_by_system).get_mut(self.system) {
            *of_system -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Expected;

    #[test]
    fn one_system_leaves_room_for_others_and_reads_leave_room_for_writes() {
        let room = WaitingRoom::default();
        let [busy, other] = ["busy", "other"].map(|name| name.parse().unwrap());
        let flood = |system, access| Vec::from_iter((0..1_000).filter_map(|_| room.enter(system, access)));
        let write = Access::Write { idempotency_key: "key", expected: Expected::Record };
        for _ in 0..2 {
            let of_busy = [flood(&busy, Access::Lookup), flood(&busy, write)];
            let of_other = [flood(&other, Access::Lookup), flood(&other, write)];
            assert_eq!([of_busy, of_other].map(|held| held.map(|places| places.len())), [[128, 128], [16, 16]]);
        }
    }
}
