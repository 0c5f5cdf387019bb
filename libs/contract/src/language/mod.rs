//! The rule language: typed values, references to them, and the conditions, rules and requests that are made of those.
//!
//! Nothing here knows of a task. Resolving a reference is in `task`, and checking a rule is in `decision`.

pub mod address;
pub mod condition;
pub mod day;
pub mod links;
pub mod pattern;
pub mod reference;
pub mod request;
pub mod rule;
pub mod sql;
pub mod value;
pub mod value_type;

mod compare;
mod type_error;

pub(crate) mod json_schema;
pub(crate) mod model_arguments;
pub(crate) mod uuid_spelling;
pub(crate) mod value_index;
