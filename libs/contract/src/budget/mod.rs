//! Budgets: what a profile writes, the numbers that it becomes, and the meters that count against them.

pub mod charge;
pub mod limit;
pub mod scope;
