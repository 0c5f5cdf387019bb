//! Bounds how many replies wait for memory. The connection of each has read ahead, and holds that while it waits.

use std::collections::BTreeMap;
use std::sync::Mutex;

use remit_types::limits;
use remit_types::names::SystemName;

use crate::access::SystemAccess;
use crate::lock;

/// One system leaves this many slots to others. A read can be made again and a write cannot, so half of them are for writes.
const RESERVED_SLOTS: usize = 32;
const MAX_SLOTS_PER_SYSTEM: usize = limits::WAITING_REPLIES - RESERVED_SLOTS;

/// Counts the replies that are waiting for memory, by system.
#[derive(Debug, Default)]
pub(crate) struct WaitSlots {
    waiting_by_system: Mutex<BTreeMap<SystemName, usize>>,
}

/// One reply's permission to wait. Dropping it frees the slot.
#[derive(Debug)]
pub(crate) struct WaitSlot<'a> {
    slots: &'a WaitSlots,
    system: &'a SystemName,
}

impl WaitSlots {
    /// `None` if it is too full.
    pub(crate) fn try_acquire<'a>(&'a self, system: &'a SystemName, access: SystemAccess<'_>) -> Option<WaitSlot<'a>> {
        let mut waiting_by_system = lock(&self.waiting_by_system);
        let in_all = waiting_by_system.values().sum::<usize>();
        let of_system = waiting_by_system.entry(system.clone()).or_default();
        let fits = if access.is_write() {
            in_all < limits::WAITING_REPLIES && *of_system < MAX_SLOTS_PER_SYSTEM
        } else {
            in_all < limits::WAITING_REPLIES - RESERVED_SLOTS / 2 && *of_system < MAX_SLOTS_PER_SYSTEM / 2
        };
        if !fits {
            return None;
        }
        *of_system += 1;
        Some(WaitSlot { slots: self, system })
    }
}

impl Drop for WaitSlot<'_> {
    fn drop(&mut self) {
        if let Some(of_system) = lock(&self.slots.waiting_by_system).get_mut(self.system) {
            *of_system -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::access::ExpectedShape;

    #[test]
    fn one_system_leaves_room_for_others_and_reads_leave_room_for_writes() {
        let slots = WaitSlots::default();
        let [busy, other] = ["busy", "other"].map(|name| name.parse().unwrap());
        let flood = |system, access| Vec::from_iter((0..1_000).filter_map(|_| slots.try_acquire(system, access)));
        let write = SystemAccess::Write { idempotency_key: "key", expected: ExpectedShape::Record };
        for _ in 0..2 {
            let of_busy = [flood(&busy, SystemAccess::Lookup), flood(&busy, write)];
            let of_other = [flood(&other, SystemAccess::Lookup), flood(&other, write)];
            assert_eq!([of_busy, of_other].map(|held| held.map(|slots| slots.len())), [[128, 128], [16, 16]]);
        }
    }
}
