//! Analysis of a bundle: the worst case, what a change does, what is unused, and advice on a tool.
//!
//! It has no I/O, and never reads the clock.

pub mod advice;
pub mod diff;
pub mod inventory;
pub mod unused;
pub mod worst_case;

mod text;
