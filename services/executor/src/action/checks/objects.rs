//! Checks that no other action is writing to this one's objects, or has done so since its records were read.

use remit_ledger::tables::objects::ObjectsState;
use remit_types::digest::Digest;

use super::failure::{RecheckFailure, Stale};
use super::policy::PolicyChecked;
use crate::action::observe::Observation;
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
    ) -> Result<Self, RecheckFailure> {
        let objects = &policy.action().objects;
        match transaction.ledger.objects_since(objects, observation.log_position())? {
            ObjectsState::Unchanged => Ok(Self { keys: objects.iter().map(|object| object.key).collect() }),
            ObjectsState::Changed => Err(RecheckFailure::Stale(Stale::Objects)),
            ObjectsState::HeldBy(holders) => Err(RecheckFailure::Stale(Stale::Busy(holders))),
        }
    }

    /// The objects to hold.
    pub(in crate::action) fn into_keys(self) -> Vec<Digest> {
        self.keys
    }
}
