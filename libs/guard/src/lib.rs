//! Gives a system's owner the last word. `docs/guard.md` shows it in use.
//!
//! [`Guard::actions`] is a tower layer that lets through only what all of Remit's stages have signed, with no call to
//! Remit. A [`Journal`] then makes each action happen once, inside the owner's own limits.

mod guard;
mod halt;
mod journal;
mod layer;
mod store;
mod verify;

pub use remit_evidence::keyring::Keyring;
pub use remit_identity::listener::Connection;
pub use remit_identity::svid::{Identity, IdentityError};
pub use remit_types::money::Money;
pub use remit_types::time::Period;

pub use self::guard::Guard;
pub use self::halt::{Done, Halt};
pub use self::journal::{Journal, Limit, Work};
pub use self::layer::{GuardLayer, Guarded, WholeBody};
pub use self::store::Store;
pub use self::verify::{Refusal, VerifiedAction};
