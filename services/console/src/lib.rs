//! Pages for approvers, operators and auditors.
//!
//! It has no signing key of its own, and no ledger. Each page is made of calls that the visitor's own key signs, and
//! that the other services verify for themselves.

pub mod login_links;
pub mod state;

mod cookies;
mod error;
mod login;
mod pages;
mod router;
mod security_headers;
mod view;
mod visitor;

pub use self::state::Console;
