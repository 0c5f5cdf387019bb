//! Budgets: what a profile writes, the numbers that it becomes, and the meters that count against them.

mod allowance;
mod meter;
mod setbacks;

pub use allowance::{Allowance, Budget, Dimension, Limit};
pub use meter::{Account, Charge, Exposure, Gauge, Meter, Reading, Spent, Usage};
pub use setbacks::{SetbackKind, Setbacks};
