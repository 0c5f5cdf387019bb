//! A compiled profile, with the tools, lookups and budgets that it names. All its tasks share it.

pub mod allowance;
pub mod key_form;
pub mod lookup;
pub mod money_sent;
pub mod paging;
pub mod parsed;
pub mod profile;
pub mod reconcile;
pub mod reply;
pub mod returns;
pub mod tool;
