//! What released versions stored, and carrying on from it.

mod files;
mod ledgers;
mod sample;
