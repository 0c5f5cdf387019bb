pub mod http;
pub mod issuer;
