//! The log of receipts: checkpoints, exports, proofs and erasure.

mod checkpoint_store;
mod checkpoints;
mod erasure;
mod export;
mod log_end;
mod task_events;

pub use self::checkpoint_store::{CheckpointError, CheckpointStore};
