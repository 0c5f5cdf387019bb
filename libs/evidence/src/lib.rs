//! Everything that Remit signs, and how to check it offline. No I/O and no clock.

pub mod token;

mod audit;
mod checkpoint;
mod export;
mod jwt;
mod keyring;
mod keys;
mod merkle;
mod passkey;
mod person;
mod receipt;
mod service;
mod vote;

pub use audit::{Audit, AuditError, AuditReport, Prover, Survey};
pub use checkpoint::Checkpoint;
pub use export::{Archived, Placement, checkpoint_line, receipt_line};
pub use keyring::{Keyring, KeyringError};
pub use keys::{KeyError, PublicKey, Signed, SigningKey};
pub use merkle::{Inclusion, MerkleLog, Node, root_of};
pub use passkey::Passkey;
pub use person::{PersonError, PersonKey, PersonProof, SignedByPerson, VerifiedPerson, canonical_public_key};
pub use receipt::{ActionEntry, Event, EventKind, Payload, Receipt, TaskEntry};
pub use service::Service;
pub use vote::{Ballot, CountedVote, Tally, Verdict, VerifiedVote, Vote};
