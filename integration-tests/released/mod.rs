//! What released versions stored, and carrying on from it.

mod erasure;
mod files;
mod identities;
mod ledgers;
mod sample;

pub(crate) use self::sample::stored_ledger;
