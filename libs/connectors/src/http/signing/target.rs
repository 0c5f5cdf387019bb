//! The address of a request that is being signed.

use http::Request;
use hyper::body::Bytes;
use percent_encoding::percent_encode;
use remit_contract::language::request::RESERVED_IN_URL;

use crate::http::error::PrepareError;

pub(super) fn encode(bytes: &[u8]) -> String {
    percent_encode(bytes, RESERVED_IN_URL).to_string()
}

/// What the client sends as `Host`. The address has been through `Url`, which drops a scheme's own port.
pub(super) fn host(request: &Request<Bytes>) -> &str {
    request.uri().authority().map_or("", |authority| authority.as_str())
}

/// `path` and `query` are already encoded. An empty query is left out.
pub(super) fn set_target(request: &mut Request<Bytes>, path: &str, query: &str) -> Result<(), PrepareError> {
    let target = if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") };
    let mut parts = request.uri().clone().into_parts();
    parts.path_and_query = Some(target.parse().map_err(|_| PrepareError::Address)?);
    *request.uri_mut() = parts.try_into().map_err(|_| PrepareError::Address)?;
    Ok(())
}
