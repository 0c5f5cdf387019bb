//! Telling people what has happened, through an outbox in the ledger.

mod events;
mod outbox;
