//! Lets a request leave only until its deadline, and knows whether it has left.
//!
//! A timeout does not say whether it ended a DNS query, a handshake or a wait for the answer. But the client
//! turns to a request's body only once it has a connection, and before it writes. So the body is where this is decided.

use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use http::{Method, Request, Response};
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use remit_types::outcome::State;
use remit_types::time::Period;
use tokio::time::{Instant, timeout_at};

use super::client::{HttpClient, OutgoingBody, is_timeout, root_cause};
use crate::time_limits::TimeLimits;

/// Why a request got no response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SendError {
    /// Connecting failed, so the request was certainly not sent.
    #[error("it could not be reached")]
    Unreachable,
    /// There was no connection in time. The request was certainly not sent, and never will be.
    #[error("it could not be reached in time")]
    NotReachedInTime,
    #[error("it did not answer within {0}")]
    TimedOut(Period),
    #[error("the connection broke before it answered")]
    Broken,
}

/// Among a response's extensions: when its system's timeout ends. Whoever reads the body keeps to it, and puts it
/// off by Remit's own waits for memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct AnswerBy(pub(super) Instant);

/// Decided once, by whoever comes first: the connection that takes the request, or the caller that gives it up.
#[derive(Debug)]
struct SendGate {
    send_by: Instant,
    is_sent: OnceLock<bool>,
}

/// A request body that yields its bytes only if the gate lets the request leave.
struct GatedBody {
    gate: Arc<SendGate>,
    /// `None` once it has been taken.
    bytes: Option<Bytes>,
    /// Its method has a body, so some servers want `Content-Length: 0` where that is empty.
    is_expected: bool,
}

/// Sends `request` at most once, and not at all after its deadline for sending.
pub(crate) async fn send_once(
    client: &HttpClient,
    request: Request<Bytes>,
    limits: TimeLimits,
) -> Result<Response<Incoming>, SendError> {
    let gate = Arc::new(SendGate { send_by: limits.send_by(), is_sent: OnceLock::new() });
    let request = gated(request, gate.clone());
    let answer_by = limits.answer_by();

    let host = request.uri().host().map(str::to_owned);
    let mut response = pin!(client.send(request));
    let response = match timeout_at(gate.send_by, &mut response).await {
        Ok(response) => response,
        Err(_) => {
            // A request that is still waiting for a connection must never be sent now. One that has been sent is awaited.
            if gate.cancel() {
                return Err(SendError::NotReachedInTime);
            }
            timeout_at(answer_by, response).await.map_err(|_| timed_out(host.as_deref(), limits.timeout))?
        }
    };

    let is_unsent = gate.cancel();
    let mut response = response.map_err(|error| {
        tracing::warn!(host, cause = %root_cause(&error), "a request failed");
        if is_unsent {
            return if is_timeout(&error) { SendError::NotReachedInTime } else { SendError::Unreachable };
        }
        if is_timeout(&error) { SendError::TimedOut(limits.timeout) } else { SendError::Broken }
    })?;
    response.extensions_mut().insert(AnswerBy(answer_by));
    Ok(response)
}

fn gated(request: Request<Bytes>, gate: Arc<SendGate>) -> Request<OutgoingBody> {
    let is_expected = [Method::POST, Method::PUT, Method::PATCH].contains(request.method());
    request.map(|bytes| GatedBody { gate, bytes: Some(bytes), is_expected }.boxed())
}

fn timed_out(host: Option<&str>, timeout: Period) -> SendError {
    tracing::warn!(host, cause = "it timed out", "a request failed");
    SendError::TimedOut(timeout)
}

impl SendError {
    /// The state that a write is left in. Once its request may have been sent, it may have had its effect.
    pub(crate) fn state(self) -> State {
        match self {
            Self::Unreachable | Self::NotReachedInTime => State::FailedBeforeEffect,
            Self::TimedOut(_) | Self::Broken => State::Unknown,
        }
    }
}

impl SendGate {
    /// Whether the request may leave. If so, it counts as having left.
    fn try_send(&self) -> bool {
        *self.is_sent.get_or_init(|| Instant::now() < self.send_by)
    }

    /// Whether the request was still here. If so, it never leaves.
    fn cancel(&self) -> bool {
        !*self.is_sent.get_or_init(|| false)
    }

    fn is_cancelled(&self) -> bool {
        self.is_sent.get() == Some(&false)
    }
}

impl Body for GatedBody {
    type Data = Bytes;
    type Error = io::Error;

    /// On an error, HTTP/1 drops the head unwritten. A gRPC call may have been opened, but never gets its message.
    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if !self.gate.try_send() {
            return Poll::Ready(Some(Err(io::ErrorKind::TimedOut.into())));
        }
        Poll::Ready(self.bytes.take().map(|bytes| Ok(Frame::data(bytes))))
    }

    /// An empty body is never polled, so this question, which comes just before the head is written, decides for it.
    /// The client states the length of a body that has not ended. Setting that header by hand would get round the gate.
    fn is_end_stream(&self) -> bool {
        self.bytes.as_ref().is_none_or(Bytes::is_empty) && self.gate.try_send() && !self.is_expected
    }

    fn size_hint(&self) -> SizeHint {
        // A body that announces a byte is polled, and so gets to fail.
        if self.gate.is_cancelled() {
            return SizeHint::with_exact(1);
        }
        SizeHint::with_exact(self.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::net::TcpListener;
    use url::Url;

    use super::*;
    use crate::http::client_set::plain_client;

    #[test]
    fn only_a_request_that_was_certainly_not_sent_has_had_no_effect() {
        for (error, state) in [
            (SendError::Unreachable, State::FailedBeforeEffect),
            (SendError::NotReachedInTime, State::FailedBeforeEffect),
            (SendError::TimedOut(Period::minutes(1)), State::Unknown),
            (SendError::Broken, State::Unknown),
        ] {
            assert_eq!(error.state(), state, "{error}");
        }
    }

    /// As when the connection is made in the very moment in which the caller gives up.
    #[tokio::test]
    async fn a_request_that_is_called_off_puts_no_byte_on_its_connection() {
        for (method, bytes) in [("GET", ""), ("DELETE", ""), ("POST", ""), ("POST", "{}")] {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url: Url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
            let gate = Arc::new(SendGate { send_by: Instant::now(), is_sent: OnceLock::new() });
            let request = Request::builder().method(method).uri(url.as_str()).body(bytes.into()).unwrap();
            let request = gated(request, gate);
            assert!(!plain_client(&url).unwrap().send(request).await.unwrap_err().is_connect());

            let mut received = String::new();
            listener.accept().await.unwrap().0.read_to_string(&mut received).await.unwrap();
            assert_eq!(received, "", "{method}");
        }
    }
}
