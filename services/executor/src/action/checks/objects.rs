//! One writer at a time, and none on records that are out of date.

use remit_ledger::tables::objects::ObjectsState;
use remit_types::digest::Digest;

use super::CheckFailure;
use super::policy::PolicyChecked;
use crate::action::observe::Observation;
use crate::action::recheck::Stale;
use crate::store::TaskTransaction;

/// Evidence that the action's objects are free, and that Remit has not written to them since its records were read.
#[derive(Debug)]
pub struct Unchanged {
    keys: Vec<Digest>,
}

impl Unchanged {
    pub(in crate::action) fn check(
        transaction: &TaskTransaction<'_, '_>,
        observation: &Observation,
        policy: &PolicyChecked<'_>,
    ) -> Result<Self, CheckFailure> {
        let objects = &policy.action().objects;
        match transaction.ledger.objects_since(objects, observation.since())? {
            ObjectsState::Unchanged => Ok(Self { keys: objects.iter().map(|object| object.key).collect() }),
            ObjectsState::Changed => Err(CheckFailure::Stale(Stale::Objects)),
            ObjectsState::HeldBy(holders) => Err(CheckFailure::Stale(Stale::Held(holders))),
        }
    }

    /// The objects to hold.
    pub(in crate::action) fn into_keys(self) -> Vec<Digest> {
        self.keys
    }
}
