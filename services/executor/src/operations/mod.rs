//! What operators do. Each change takes an `OperatorRequest`, and leaves a receipt.

mod budgets;
mod operator_request;
mod resolution;
mod restore;
mod reviews;
mod stops;

pub(crate) use self::budgets::BudgetHolder;
pub(crate) use self::operator_request::{OperatorRequest, require_role_in, visible_tenants};
pub(crate) use self::restore::HoldReport;
