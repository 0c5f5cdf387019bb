pub mod allowance;
pub mod lookup;
pub mod money_sent;
pub mod parsed;
pub mod profile;
pub mod reconcile;
pub mod tool;
