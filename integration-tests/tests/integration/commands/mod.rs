//! The `remit` command, as a person at a terminal uses it.

mod dev;
mod ssh_keys;
