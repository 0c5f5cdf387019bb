//! What authority a change adds or removes. It says "narrows" only where that can be shown, and otherwise asks a person.

mod budgets;
mod bundle;
mod change;
mod grant;
mod implication;
mod profile;
mod system;

pub use self::bundle::{BundleVersion, between};
pub use self::change::{Change, ChangeEffect};
