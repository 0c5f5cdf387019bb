//! What operators do. Each change takes an `OperatorRequest`, and leaves a receipt.

mod budgets;
mod resolution;
mod restore;
mod reviews;
mod stops;

pub(crate) use self::budgets::BudgetOwner;
pub(crate) use self::restore::HoldReport;
