//! Security headers on every response, and the check that a form was posted from the console's own pages.

use axum::extract::{Request, State};
use axum::http::header::ORIGIN;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use remit_types::limits;

use crate::error::PageError;
use crate::state::ConsoleState;

const HEADERS: [(&str, &str); 8] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // Any stricter, and a browser would post with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("strict-transport-security", "max-age=31536000"),
    ("cache-control", "no-store"),
];

pub(crate) async fn protect(State(console): ConsoleState, request: Request, next: Next) -> Response {
    // A cookie's `SameSite` would let in a sibling host, or another port.
    let is_own =
        request.headers().get(ORIGIN).is_some_and(|origin| *origin == console.url.origin().ascii_serialization());
    let mut response = if request.method().is_safe() || is_own {
        let answer = tokio::time::timeout(limits::HTTP_READ.duration(), next.run(request)).await;
        let late = "Remit did not answer in time. If you were changing something, check whether that happened";
        answer.unwrap_or_else(|_| PageError::new(StatusCode::GATEWAY_TIMEOUT, late).into_response())
    } else {
        let advice =
            format!("This did not come from the console's own page, so nothing was done. Open {}", console.url);
        PageError::new(StatusCode::FORBIDDEN, advice).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
