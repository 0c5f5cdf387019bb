pub mod sources;

pub(crate) mod expression;
mod pack;
mod stray_files;
pub(crate) mod typed;
pub(crate) mod yaml;
