//! OpenID Connect: finding a provider, logging a person in there, and verifying the tokens that it signs.

pub mod http;
pub mod id_token;
pub mod jwt;
pub mod provider;
