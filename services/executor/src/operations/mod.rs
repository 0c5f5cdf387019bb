//! What operators do. Each change takes a [`Mandate`], and leaves a receipt.

mod budgets;
mod mandate;
mod resolution;
mod restore;
mod reviews;
mod stops;

pub(crate) use self::budgets::Holder;
use self::mandate::Author;
pub(crate) use self::mandate::{Mandate, require_cover, tenants_of};
pub(crate) use self::restore::HoldReport;
