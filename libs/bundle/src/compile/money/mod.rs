//! Finds the money in a call, and checks that its cost accounts for all of it.

pub(crate) mod coverage;
pub(crate) mod inference;
