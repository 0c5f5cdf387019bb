//! What released versions stored, and carrying on from it.

mod erasure;
mod files;
mod identities;
mod ledgers;
mod snapshot;

pub(crate) use self::snapshot::stored_ledger;
