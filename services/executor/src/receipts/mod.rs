//! The log of receipts: checkpoints, exports, proofs, erasure and archives.

mod archives;
mod checkpoints;
mod erasure;
mod export;
mod log_end;
mod task_events;
