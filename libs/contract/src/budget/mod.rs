//! The budgets that apply to a task, the counters that the ledger keeps for them, and what an action is charged.

pub mod charge;
pub mod limit;
pub mod scope;
pub mod shortfall;
