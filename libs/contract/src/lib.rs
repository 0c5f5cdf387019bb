//! What a contract allows, as pure functions: no I/O, no clock, no randomness.
//!
//! Each module imports only those before it:
//!
//! 1. [`language`]: the values, references, conditions and rules that a bundle writes.
//! 2. [`terms`]: a compiled profile, with its tools and lookups.
//! 3. [`task`]: a contract, which is terms bound to one task.
//! 4. [`budget`]: the limits that apply to a task's actions, and what each action is charged.
//! 5. [`decision`]: judges a proposal against a contract. Every part of Remit that decides anything calls it.

pub mod budget;
pub mod decision;
pub mod language;
pub mod task;
pub mod terms;
