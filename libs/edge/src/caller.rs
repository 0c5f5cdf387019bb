//! The extractor by which a handler gets an authenticated workload, and calls gRPC handlers as it.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use remit_service::context::ServiceContext;
use remit_service::result_memory::{GuardedBody, ResultPermit};
use remit_service::trace::Trace;
use remit_types::names::WorkloadId;
use tonic::Status;

use crate::body::BodyPermit;
use crate::state::Edge;

/// The header in which an agent sends its task's contract.
pub const CONTRACT_HEADER: &str = "Remit-Contract";

/// An authenticated workload. Its token goes no further than here.
#[derive(Clone, Debug)]
pub struct HttpCaller {
    context: Arc<ServiceContext>,
    workload: WorkloadId,
    contract: Option<String>,
    /// The trace that the request continues.
    pub trace: Trace,
    _body: BodyPermit,
    result: ResultPermitSlot,
}

/// The memory of the result that a request will be answered with.
#[derive(Clone, Debug, Default)]
struct ResultPermitSlot(Arc<Mutex<Option<ResultPermit>>>);

impl HttpCaller {
    /// A request for the gRPC handler of `method`, if the caller table lets this workload call it.
    pub fn request<T>(&self, method: &str, message: T) -> Result<tonic::Request<T>, Status> {
        let mut request = tonic::Request::new(message);
        request.extensions_mut().insert(self.context.admit_workload(method, &self.workload)?);
        Ok(request)
    }

    /// What a gRPC handler has answered. The memory that it was admitted with stays taken until the caller has read it.
    pub fn reply<T>(&self, response: tonic::Response<T>) -> T {
        let (_, message, mut extensions) = response.into_parts();
        *self.result.0.lock().unwrap_or_else(PoisonError::into_inner) = extensions.remove();
        message
    }

    /// The contract that came in [`CONTRACT_HEADER`], not yet verified.
    pub fn contract(&self) -> Result<String, Status> {
        let missing =
            || format!("send the contract of a task that was opened for you, in the header {CONTRACT_HEADER}");
        self.contract.clone().ok_or_else(|| Status::permission_denied(missing()))
    }
}

impl FromRequestParts<Edge> for HttpCaller {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, edge: &Edge) -> Result<Self, Response> {
        let workload = edge.authenticate(parts).await.map_err(|status| edge.challenge(status, parts))?;
        let contract =
            parts.headers.get(CONTRACT_HEADER).map(|header| String::from_utf8_lossy(header.as_bytes()).into_owned());
        let body = BodyPermit::new(edge.context.memory_permit(&workload));
        parts.extensions.insert(body.clone());
        Ok(Self {
            context: edge.context.clone(),
            workload,
            contract,
            trace: Trace::from_headers(&parts.headers),
            _body: body,
            result: parts.extensions.get().cloned().unwrap_or_default(),
        })
    }
}

/// Keeps the memory of a result for as long as the body that carries it.
pub(crate) async fn hold_result_permit(mut request: Request, next: Next) -> Response {
    let result = ResultPermitSlot::default();
    request.extensions_mut().insert(result.clone());
    next.run(request).await.map(|body| axum::body::Body::new(GuardedBody::new(body, result)))
}
