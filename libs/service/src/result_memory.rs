//! Admits a result by its size, and counts it until its caller has read it. So an agent or a stage that reads slowly, or
//! not at all, holds no more than its task's share.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use hyper::body::{Body, Bytes, Frame, SizeHint};
use remit_proto::v1;
use remit_types::names::{TaskId, Tenant};
use tonic::{Response, Status};

use crate::access::AuthorizedRpc;
use crate::context::ServiceContext;
use crate::load::share::LoadShare;
use crate::load::shedder::MemoryPermit;

/// A result up to this size is not counted.
const SMALL_RESULT_BYTES: usize = 32 * 1024;
/// An MCP answer has its result as a string, and escaping can double it.
const RESULT_COPIES: usize = 2;
/// A server takes a whole frame whatever its caller has read, and the next only once there is room.
const FRAME_BYTES: usize = 64 * 1024;

/// The memory that a result has been admitted with. It is given back with the last clone.
///
/// If it is among a response's extensions, the server keeps it until that has been sent.
#[derive(Clone, Debug)]
pub struct ResultPermit {
    _bytes: Arc<MemoryPermit>,
}

/// Gives one proposal's outcome to the stage before, or to the agent.
#[derive(Debug)]
pub struct OutcomeResponder {
    memory: MemoryPermit,
    /// Its agent has been told that the tool may answer `executing`, and so knows to ask again.
    may_wait: bool,
}

/// A response's body, which keeps `T` until all of it has been taken.
#[derive(Debug)]
pub struct GuardedBody<B, T> {
    body: B,
    /// What is left of its current frame.
    rest: Bytes,
    _guard: T,
}

impl ServiceContext {
    /// Refuses if that task, or its tenant, holds its share of this replica's memory already.
    pub fn admit_result(&self, tenant: &Tenant, task: &TaskId, bytes: usize) -> Result<ResultPermit, Status> {
        ResultPermit::admit(self.replica.shedder.memory_permit(LoadShare::of_task(tenant, task)), bytes)
    }

    /// Answers a request for an action's outcome, or refuses it if there is no room for the result.
    pub fn respond_with_outcome<T>(
        &self,
        tenant: &Tenant,
        task: &TaskId,
        outcome: v1::Outcome,
        into_response: fn(Option<v1::Outcome>) -> T,
    ) -> Result<Response<T>, Status> {
        let memory = counted_bytes(&outcome).map(|bytes| self.admit_result(tenant, task, bytes)).transpose()?;
        Ok(response_with_permit(memory, into_response(Some(outcome))))
    }

    /// For a call that proposes `tool`, once it is known whose load that call is.
    pub fn responder(&self, rpc: &AuthorizedRpc, tool: &str) -> OutcomeResponder {
        OutcomeResponder {
            memory: self.replica.shedder.memory_permit(LoadShare { system: None, ..rpc.share() }),
            may_wait: self.bundle.catalog.tools.get(tool).is_some_and(|tool| tool.returns.may_wait_for_memory()),
        }
    }
}

impl OutcomeResponder {
    /// It is too late to refuse the action. So if there is no room for its result, the answer is `executing`, and the
    /// agent asks for the outcome as after any long wait.
    pub fn respond<T>(self, outcome: v1::Outcome, into_response: fn(Option<v1::Outcome>) -> T) -> Response<T> {
        match counted_bytes(&outcome).map(|bytes| ResultPermit::admit(self.memory, bytes)).transpose() {
            Ok(memory) => response_with_permit(memory, into_response(Some(outcome))),
            Err(_) => {
                // An agent that does not know to ask again would lose the result, so it gets it uncounted.
                if !self.may_wait {
                    return Response::new(into_response(Some(outcome)));
                }
                let state = v1::State::Executing.into();
                Response::new(into_response(Some(v1::Outcome { state, result_json: None, reason: None, ..outcome })))
            }
        }
    }
}

impl ResultPermit {
    fn admit(mut memory: MemoryPermit, bytes: usize) -> Result<Self, Status> {
        memory.grow_to(bytes).map_err(|_| no_room_for_result())?;
        Ok(Self { _bytes: Arc::new(memory) })
    }
}

fn counted_bytes(outcome: &v1::Outcome) -> Option<usize> {
    let result_bytes = outcome.result_json.as_ref()?.len();
    (result_bytes > SMALL_RESULT_BYTES).then_some(RESULT_COPIES * result_bytes)
}

fn response_with_permit<T>(memory: Option<ResultPermit>, message: T) -> Response<T> {
    let mut response = Response::new(message);
    if let Some(memory) = memory {
        response.extensions_mut().insert(memory);
    }
    response
}

/// Unlike any other refusal for load, it must not say that nothing was done.
pub fn no_room_for_result() -> Status {
    Status::resource_exhausted(
        "Remit has too many large results in flight to give this action's outcome now. The action may well have been \
         done. Ask again shortly, and do not do it another way",
    )
}

impl<B, T> GuardedBody<B, T> {
    /// `guard` is dropped with the body, once the server has sent it or the caller has left.
    pub fn new(body: B, guard: T) -> Self {
        Self { body, rest: Bytes::new(), _guard: guard }
    }
}

impl<B: Body<Data = Bytes> + Unpin, T: Unpin> Body for GuardedBody<B, T> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut task::Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        if self.rest.is_empty() {
            let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)).transpose()?;
            match frame.map(Frame::into_data) {
                Some(Ok(data)) => self.rest = data,
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
        // A copy, or a last frame that is never read would keep the whole buffer.
        let length = self.rest.len().min(FRAME_BYTES);
        Poll::Ready(Some(Ok(Frame::data(Bytes::copy_from_slice(&self.rest.split_to(length))))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let to_come = self.body.size_hint().exact();
        to_come.map(|bytes| SizeHint::with_exact(bytes + self.rest.len() as u64)).unwrap_or_default()
    }
}
