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
use remit_identity::Place;
use tower::ServiceExt;

use crate::Failure;

const FULL: &str = "Remit has too many connections in use. Nothing was done. Send it again shortly";

/// Leaves the connection idle when it is dropped.
struct InUse(Arc<Place>);

/// Whoever sends a head and holds back its body is as idle as one who sends nothing.
struct RequestBody {
    incoming: Incoming,
    place: Arc<Place>,
}

pub(crate) async fn answer(routes: Router, place: Arc<Place>, request: Request<Incoming>) -> Response {
    if !place.set_in_use() {
        return ([(CONNECTION, "close")], Failure::new(StatusCode::SERVICE_UNAVAILABLE, FULL)).into_response();
    }
    let in_use = InUse(place.clone());
    let Ok(response) = routes.oneshot(request.map(|incoming| RequestBody { incoming, place })).await;
    // The response may be a stream, so its body keeps the place.
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _kept = &in_use;
            error
        }))
    })
}

impl Drop for InUse {
    fn drop(&mut self) {
        self.0.set_idle();
    }
}

impl hyper::body::Body for RequestBody {
    type Data = Bytes;
    type Error = axum::BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let polled = Pin::new(&mut self.incoming).poll_frame(cx);
        if polled.is_pending() {
            self.place.set_idle();
        }
        let frame = ready!(polled);
        // Only a whole body counts, or a byte now and then would keep the place.
        if frame.is_none() && !self.place.set_in_use() {
            return Poll::Ready(Some(Err(FULL.into())));
        }
        Poll::Ready(frame.map(|frame| Ok(frame?)))
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}
