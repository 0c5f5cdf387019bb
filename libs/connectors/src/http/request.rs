//! Turns a tool's or a lookup's request into what crosses the wire.

use http::Request;
use http::header::{ACCEPT, CONTENT_TYPE, HeaderMap, TE};
use hyper::body::Bytes;
use remit_contract::language::request::{HttpRequest, Method};
use remit_evidence::token::WireRequest;
use url::{Url, form_urlencoded};

use super::grpc::UnaryMethod;
use crate::reply::{ExpectedShape, SystemAccess};

/// Everything but the token and the permit. `common` is what the system gets with every request.
pub(super) fn build(
    base: &Url,
    common: &HeaderMap,
    wanted: &HttpRequest,
    access: SystemAccess<'_>,
    rpc: Option<&UnaryMethod>,
) -> Result<Request<Bytes>, &'static str> {
    let HttpRequest { method, path, query, headers, json, form } = wanted;
    let mut url = base.clone();
    if !path.is_empty() {
        url.set_path(&[base.path().trim_end_matches('/'), path].concat());
    }
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    let body = match (rpc, json, form) {
        (Some(rpc), ..) => {
            Some(("application/grpc", rpc.encode(json.as_ref()).ok_or("the request does not fit its message")?))
        }
        (_, Some(json), _) => Some(("application/json", json.to_string().into_bytes())),
        (.., Some(fields)) => {
            let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
            Some(("application/x-www-form-urlencoded", text.into_bytes()))
        }
        _ => None,
    };
    let key = if let SystemAccess::Write { idempotency_key, .. } = access { Some(idempotency_key) } else { None };
    let own = [
        (ACCEPT.as_str(), Some(if access.expected() == ExpectedShape::Text { "*/*" } else { "application/json" })),
        (CONTENT_TYPE.as_str(), body.as_ref().map(|(kind, _)| *kind)),
        (TE.as_str(), rpc.map(|_| "trailers")),
        ("idempotency-key", key),
    ];
    let own = Vec::from_iter(own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))));
    let body = body.map(|(_, bytes)| bytes.into()).unwrap_or_default();
    let request = Request::builder().method(http_method(*method)).uri(url.as_str()).body(body);
    let mut request = request.map_err(|_| "its address is too long, or cannot be sent")?;
    for headers in [header_map(&own), Some(common.clone()), header_map(headers)] {
        request.headers_mut().extend(headers.ok_or("a header cannot be sent")?);
    }
    Ok(request)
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
