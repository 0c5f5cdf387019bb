//! The five checks of the recheck. Each is the only way to make its evidence.

mod budget;
mod failure;
mod inputs;
mod objects;
mod policy;
mod token;
mod votes;

pub use self::budget::WithinBudget;
pub(super) use self::failure::RecheckFailure;
pub use self::failure::Stale;
pub(super) use self::inputs::RecheckInputs;
pub use self::objects::Unchanged;
pub use self::policy::PolicyChecked;
pub use self::token::TokenAllows;
pub use self::votes::Approved;
