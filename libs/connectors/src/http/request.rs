//! Turns a tool's or a lookup's request into what crosses the wire.

use http::Request;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, TE};
use hyper::body::Bytes;
use percent_encoding::utf8_percent_encode;
use remit_contract::language::request::{HttpRequest, Method, RESERVED_IN_URL, ReplyFormat};
use remit_evidence::token::WireRequest;
use url::{Url, form_urlencoded};

use super::error::PrepareError;
use super::grpc::UnaryMethod;
use crate::access::{ExpectedShape, SystemAccess};
use crate::decompress::ACCEPTED_ENCODING;

struct EncodedBody {
    content_type: &'static str,
    bytes: Vec<u8>,
}

/// Everything but the token and the permit. `common` is what the system gets with every request.
pub(super) fn build(
    base: &Url,
    common: &HeaderMap,
    wanted: &HttpRequest,
    access: SystemAccess<'_>,
    rpc: Option<&UnaryMethod>,
) -> Result<Request<Bytes>, PrepareError> {
    let mut url = base.clone();
    if !wanted.path.is_empty() {
        url.set_path(&[base.path().trim_end_matches('/'), &wanted.path].concat());
    }
    if !wanted.query.is_empty() {
        url.set_query(Some(&encode_query(&wanted.query)));
    }

    let body = encode_body(wanted, rpc)?;
    let accept = match (&wanted.reply, access.expected()) {
        (ReplyFormat::Xml { .. }, _) => "application/xml, text/xml, application/soap+xml, */*;q=0.1",
        (ReplyFormat::Json, ExpectedShape::Text) => "*/*",
        (ReplyFormat::Json, _) => "application/json",
    };
    let mut own = vec![(ACCEPT.to_string(), accept.to_owned())];
    if let Some(body) = &body {
        own.push((CONTENT_TYPE.to_string(), body.content_type.to_owned()));
    }
    if rpc.is_some() {
        own.push((TE.to_string(), "trailers".to_owned()));
    } else {
        own.push((ACCEPT_ENCODING.to_string(), ACCEPTED_ENCODING.to_owned()));
    }

    let bytes = body.map(|body| body.bytes.into()).unwrap_or_default();
    let request = Request::builder().method(http_method(wanted.method)).uri(url.as_str()).body(bytes);
    let mut request = request.map_err(|_| PrepareError::Address)?;
    // Each replaces the earlier ones of the same name: Remit's own, then the system's, then the tool's.
    let headers = request.headers_mut();
    headers.extend(header_map(&own).ok_or(PrepareError::Header)?);
    headers.extend(common.clone());
    headers.extend(header_map(&wanted.headers).ok_or(PrepareError::Header)?);
    if let SystemAccess::Write { idempotency_key, .. } = access {
        let name = wanted.key_header.as_deref().unwrap_or("idempotency-key");
        headers.extend(header_map(&[(name.to_owned(), idempotency_key.to_owned())]).ok_or(PrepareError::Header)?);
    }
    Ok(request)
}

/// A space is `%20`. Only forms are sure to read `+` as one.
fn encode_query(pairs: &[(String, String)]) -> String {
    let encode = |text| utf8_percent_encode(text, RESERVED_IN_URL);
    Vec::from_iter(pairs.iter().map(|(name, value)| format!("{}={}", encode(name), encode(value)))).join("&")
}

/// `None` for a request that has no body.
fn encode_body(wanted: &HttpRequest, rpc: Option<&UnaryMethod>) -> Result<Option<EncodedBody>, PrepareError> {
    if let Some(rpc) = rpc {
        let bytes = rpc.encode(wanted.json.as_ref()).ok_or(PrepareError::MessageMismatch)?;
        return Ok(Some(EncodedBody { content_type: "application/grpc", bytes }));
    }
    if let Some(json) = &wanted.json {
        let text = wanted.json_order.write(json).map_err(|_| PrepareError::MessageMismatch)?;
        return Ok(Some(EncodedBody { content_type: "application/json", bytes: text.into_bytes() }));
    }
    if let Some(xml) = &wanted.xml {
        return Ok(Some(EncodedBody { content_type: "application/xml", bytes: xml.clone().into_bytes() }));
    }
    let Some(fields) = &wanted.form else { return Ok(None) };
    let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    Ok(Some(EncodedBody { content_type: "application/x-www-form-urlencoded", bytes: text.into_bytes() }))
}

/// A header's value that is left out of debug output, and out of HTTP/2's compression table.
pub(super) fn sensitive_header(text: &str) -> Result<HeaderValue, PrepareError> {
    let mut value = HeaderValue::from_str(text).map_err(|_| PrepareError::TokenNotAHeader)?;
    value.set_sensitive(true);
    Ok(value)
}

/// What a permit covers.
pub(super) fn wire_request(request: &Request<Bytes>) -> WireRequest<'_> {
    let headers = request.headers().iter().filter(|(name, _)| **name != TE);
    WireRequest {
        method: request.method().as_str(),
        target: request.uri().path_and_query().map_or("/", |target| target.as_str()),
        headers: headers.map(|(name, value)| (name.as_str(), value.as_bytes())).collect(),
        body: request.body(),
    }
}

pub(super) fn header_map(headers: &[(String, String)]) -> Option<HeaderMap> {
    headers.iter().map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))).collect()
}

fn http_method(method: Method) -> http::Method {
    match method {
        Method::Get => http::Method::GET,
        Method::Post => http::Method::POST,
        Method::Put => http::Method::PUT,
        Method::Patch => http::Method::PATCH,
        Method::Delete => http::Method::DELETE,
    }
}
