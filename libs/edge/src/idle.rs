//! Tells a listener when a connection is in use: while Remit works on a request, and not while it waits for the caller.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::header::CONNECTION;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use hyper::body::{Frame, Incoming, SizeHint};
use remit_identity::slots::ConnectionSlot;
use tower::ServiceExt;

use crate::error::ApiError;

const FULL: &str = "Remit has too many connections in use. Nothing was done. Send it again shortly";

/// Leaves the connection idle when it is dropped.
struct InUseGuard(Arc<ConnectionSlot>);

/// A request's body, which marks its connection idle while it waits for bytes. Otherwise a caller could keep a
/// connection from eviction by sending a head and holding back the body.
struct IdleTrackingBody {
    incoming: Incoming,
    slot: Arc<ConnectionSlot>,
}

pub(crate) async fn handle_request(routes: Router, slot: Arc<ConnectionSlot>, request: Request<Incoming>) -> Response {
    if !slot.set_in_use() {
        return ([(CONNECTION, "close")], ApiError::new(StatusCode::SERVICE_UNAVAILABLE, FULL)).into_response();
    }
    let in_use = InUseGuard(slot.clone());
    let Ok(response) = routes.oneshot(request.map(|incoming| IdleTrackingBody { incoming, slot })).await;
    // The response may be a stream, so its body keeps the slot.
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _kept = &in_use;
            error
        }))
    })
}

impl Drop for InUseGuard {
    fn drop(&mut self) {
        self.0.set_idle();
    }
}

impl hyper::body::Body for IdleTrackingBody {
    type Data = Bytes;
    type Error = axum::BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let polled = Pin::new(&mut self.incoming).poll_frame(cx);
        if polled.is_pending() {
            self.slot.set_idle();
        }
        let frame = ready!(polled);
        // Only a whole body counts, or a byte now and then would keep the slot.
        if frame.is_none() && !self.slot.set_in_use() {
            return Poll::Ready(Some(Err(FULL.into())));
        }
        Poll::Ready(frame.map(|frame| Ok(frame?)))
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}
