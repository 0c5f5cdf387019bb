//! Reads a request's body, as far as there is memory for it, and parses it.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use remit_contract::{Json, limits};
use remit_stage::BytesInFlight;
use serde::de::DeserializeOwned;
use tonic::Status;

use crate::Failure;

/// As it came, as it is parsed, and as it is handed on.
const COPIES: usize = 3;

/// A JSON body. An empty one is read as `{}`. It is admitted by its size if the handler takes a
/// [`Visitor`](crate::Visitor) before it.
#[derive(Debug)]
pub struct Body<T>(pub T);

/// The memory that a request's body has been admitted with. Its visitor keeps it until the request is answered.
#[derive(Clone, Debug, Default)]
pub(crate) struct BodyMemory(Option<Arc<Mutex<BytesInFlight>>>);

impl BodyMemory {
    pub(crate) fn new(bytes: BytesInFlight) -> Self {
        Self(Some(Arc::new(Mutex::new(bytes))))
    }

    fn grow_to(&self, bytes: usize) -> Result<(), Status> {
        let Some(admitted) = &self.0 else { return Ok(()) };
        admitted.lock().unwrap_or_else(PoisonError::into_inner).grow_to(bytes)
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self, Failure> {
        let (mut parts, body) = request.into_parts();
        let memory: BodyMemory = parts.extensions.remove().unwrap_or_default();
        let bytes = tokio::time::timeout(limits::HTTP_READ.duration(), read(body, &memory)).await;
        let bytes =
            bytes.map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body was too slow to arrive"))??;
        let json = match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes) {
            [] => b"{}",
            json => json,
        };
        let parsed_bytes = Json::parsed_bytes(&String::from_utf8_lossy(json));
        if parsed_bytes > limits::PARSED_BYTES {
            let message = format!("the body would take over {} bytes once parsed. Send less", limits::PARSED_BYTES);
            return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        memory.grow_to(parsed_bytes)?;
        let unreadable = |error| Failure::new(StatusCode::BAD_REQUEST, format!("the body cannot be read: {error}"));
        serde_json::from_slice(json).map(Self).map_err(unreadable)
    }
}

/// A body that is refused is still read to its end, and dropped. Otherwise its caller would not hear the refusal.
async fn read(body: axum::body::Body, memory: &BodyMemory) -> Result<Vec<u8>, Failure> {
    let mut body = Limited::new(body, limits::PUBLIC_MESSAGE_BYTES);
    let declared_bytes = body.size_hint().lower().try_into().unwrap_or(limits::PUBLIC_MESSAGE_BYTES);
    let mut read = memory.grow_to(COPIES * declared_bytes).map(|()| Vec::with_capacity(declared_bytes));
    while let Some(frame) = body.frame().await {
        let chunk = frame.map_err(|error| broken(&*error))?.into_data().unwrap_or_default();
        read = read.and_then(|mut bytes| {
            if bytes.len() + chunk.len() > declared_bytes {
                memory.grow_to(COPIES * (bytes.len() + chunk.len()))?;
            }
            bytes.extend_from_slice(&chunk);
            Ok(bytes)
        });
    }
    Ok(read?)
}

fn broken(error: &(dyn std::error::Error + 'static)) -> Failure {
    let status = if error.is::<LengthLimitError>() { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
    Failure::new(status, format!("the body broke off, or is over {} bytes", limits::PUBLIC_MESSAGE_BYTES))
}
