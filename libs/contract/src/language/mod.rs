pub mod address;
pub mod condition;
pub mod day;
pub mod links;
pub mod reference;
pub mod request;
pub mod rule;
pub mod sql;
pub mod value;
pub mod value_type;

mod choices;
mod compare;
mod type_error;
pub(crate) mod uuid_spelling;
