//! Reads a bundle's files from a folder or a pack, and parses their YAML and their expressions.

pub mod sources;

pub(crate) mod expression;
pub(crate) mod files;
mod pack;
pub(crate) mod stray_files;
pub(crate) mod typed;
pub(crate) mod yaml;
