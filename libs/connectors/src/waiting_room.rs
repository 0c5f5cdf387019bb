//! Bounds how many replies wait for memory. The connection of each has read ahead, and holds that while it waits.

use std::collections::BTreeMap;
use std::sync::Mutex;

use remit_contract::{SystemName, limits};

use crate::{Access, lock};

/// A read can be made again and a write cannot, so reads leave this many places to writes. One system's reads leave as
/// many again to other systems.
const KEPT_PLACES: usize = 64;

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
            in_all < limits::WAITING_REPLIES
        } else {
            in_all < limits::WAITING_REPLIES - KEPT_PLACES && *of_system < limits::WAITING_REPLIES - 2 * KEPT_PLACES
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
    fn one_systems_reads_leave_room_for_others_and_reads_leave_room_for_writes() {
        let room = WaitingRoom::default();
        let [busy, other] = ["busy", "other"].map(|name| name.parse().unwrap());
        let flood = |system, access| Vec::from_iter((0..1_000).filter_map(|_| room.enter(system, access)));
        let write = Access::Write { idempotency_key: "key", expected: Expected::Record };
        for _ in 0..2 {
            let held = [flood(&busy, Access::Lookup), flood(&other, Access::Lookup), flood(&busy, write)];
            assert_eq!(held.map(|places| places.len()), [128, 64, 64]);
        }
    }
}
