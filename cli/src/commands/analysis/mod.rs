//! The commands that analyse a bundle, or simulate it.

pub(super) mod advise;
pub(super) mod blast_radius;
pub(super) mod diff;
pub(super) mod drill;
pub(super) mod inventory;
pub(super) mod replay;
pub(super) mod shadow;
pub(super) mod unused;

mod format_args;
