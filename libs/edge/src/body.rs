//! Reads a request's body, as far as there is memory for it, and parses it.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use remit_service::load::shedder::MemoryPermit;
use remit_types::json::Json;
use remit_types::limits;
use serde::de::DeserializeOwned;
use tonic::Status;

use crate::error::ApiError;

/// As it came, as it is parsed, and as it is handed on.
const COPIES: usize = 3;

/// A JSON body. An empty one is read as `{}`. It is admitted by its size if the handler takes an `HttpCaller` before
/// it.
#[derive(Debug)]
pub struct JsonBody<T>(pub T);

/// The memory that a request's body has been admitted with. Its `HttpCaller` keeps it until the request is answered.
#[derive(Clone, Debug, Default)]
pub(crate) struct BodyPermit(Option<Arc<Mutex<MemoryPermit>>>);

impl BodyPermit {
    pub(crate) fn new(bytes: MemoryPermit) -> Self {
        Self(Some(Arc::new(Mutex::new(bytes))))
    }

    fn grow_to(&self, bytes: usize) -> Result<(), Status> {
        let Some(admitted) = &self.0 else { return Ok(()) };
        admitted.lock().unwrap_or_else(PoisonError::into_inner).grow_to(bytes)
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let (mut parts, body) = request.into_parts();
        let memory: BodyPermit = parts.extensions.remove().unwrap_or_default();
        let bytes = tokio::time::timeout(limits::HTTP_READ.duration(), read(body, &memory)).await;
        let bytes =
            bytes.map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body was too slow to arrive"))??;
        let json = match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes) {
            [] => b"{}",
            json => json,
        };
        let parsed_bytes = Json::parsed_bytes(&String::from_utf8_lossy(json));
        if parsed_bytes > limits::PARSED_BYTES {
            let message = format!("the body would take over {} bytes once parsed. Send less", limits::PARSED_BYTES);
            return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        memory.grow_to(parsed_bytes)?;
        let unreadable = |error| ApiError::new(StatusCode::BAD_REQUEST, format!("the body cannot be read: {error}"));
        serde_json::from_slice(json).map(Self).map_err(unreadable)
    }
}

/// A body that is refused is still read to its end, and dropped. Otherwise its caller would not hear the refusal.
async fn read(body: axum::body::Body, memory: &BodyPermit) -> Result<Vec<u8>, ApiError> {
    let mut body = Limited::new(body, limits::PUBLIC_MESSAGE_BYTES);
    let declared_bytes = body.size_hint().lower().try_into().unwrap_or(limits::PUBLIC_MESSAGE_BYTES);
    let mut read = memory.grow_to(COPIES * declared_bytes).map(|()| Vec::with_capacity(declared_bytes));
    while let Some(frame) = body.frame().await {
        let chunk = frame.map_err(|error| read_error(&*error))?.into_data().unwrap_or_default();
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

fn read_error(error: &(dyn std::error::Error + 'static)) -> ApiError {
    let status = if error.is::<LengthLimitError>() { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
    ApiError::new(status, format!("the body broke off, or is over {} bytes", limits::PUBLIC_MESSAGE_BYTES))
}
