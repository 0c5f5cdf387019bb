//! The locks that an action takes, in addition to the lock on its task's tree.
//!
//! Reserving and settling change the same budgets, once-keys and objects, so both get their locks from the one list
//! here. The order does not matter, since the ledger sorts them.

use remit_contract::budget::charge::Charge;
use remit_contract::decision::LedgerKeys;
use remit_ledger::action::ReservationRecord;
use remit_ledger::transaction::lock::Lock;
use remit_types::digest::Digest;
use remit_types::names::Tenant;

/// The locks under which an action with these `keys` is rechecked and reserved.
pub(super) fn for_recheck(tenant: &Tenant, keys: &LedgerKeys) -> Vec<Lock> {
    let once_keys = keys.once_key.map(|once_key| once_key.digest).into_iter().chain(keys.follow_key);
    let objects = Vec::from_iter(keys.objects.iter().map(|object| object.key));
    let mut locks = shared_with_other_trees(tenant, &keys.usage, once_keys, &objects);
    // Turning a stop switch waits for this, so nothing is reserved after a stop has been confirmed.
    locks.push(Lock::DeploymentShared);
    locks
}

/// The locks under which a reserved action is settled. It has been sent, so the stop switches no longer matter.
pub(super) fn for_settlement(tenant: &Tenant, reserved: &ReservationRecord) -> Vec<Lock> {
    shared_with_other_trees(tenant, &reserved.charges, once_keys_of(reserved), &reserved.objects)
}

/// The action's own once-key, and the one that keeps a second action from following the same earlier one.
pub(super) fn once_keys_of(reserved: &ReservationRecord) -> impl Iterator<Item = Digest> + use<> {
    reserved.once_key.map(|once_key| once_key.digest).into_iter().chain(reserved.follow_key)
}

fn shared_with_other_trees(
    tenant: &Tenant,
    charges: &[Charge],
    once_keys: impl Iterator<Item = Digest>,
    objects: &[Digest],
) -> Vec<Lock> {
    Lock::shared_counters(charges.iter().map(|charge| &charge.budget_limit))
        .chain(once_keys.map(Lock::OnceKey))
        .chain(Lock::objects(tenant, objects))
        .collect()
}
