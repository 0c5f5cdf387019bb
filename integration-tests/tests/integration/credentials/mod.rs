//! The credentials that Remit sends to a system: static secrets and OAuth tokens.

mod oauth;
mod static_secrets;
