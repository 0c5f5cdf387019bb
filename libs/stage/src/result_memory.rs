//! Admits a result by its size, and counts it until its caller has read it. So one who reads slowly, or not at all,
//! holds no more than their share.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use hyper::body::{Body, Bytes, Frame, SizeHint};
use remit_contract::{TaskId, Tenant};
use tonic::Status;

use crate::{BytesInFlight, Context, Share};

/// A server takes a whole frame whatever its caller has read, and the next only once there is room.
const FRAME_BYTES: usize = 64 * 1024;

/// The memory that a result has been admitted with. It is given back with the last clone.
///
/// A gRPC handler puts it in its response's extensions, and the server keeps it until that has been sent.
#[derive(Clone, Debug)]
pub struct ResultMemory {
    _bytes: Arc<BytesInFlight>,
}

/// A response's body, which keeps `T` until all of it has been taken.
#[derive(Debug)]
pub struct KeepingBody<B, T> {
    body: B,
    /// What is left of its current frame.
    rest: Bytes,
    _kept: T,
}

impl Context {
    /// Refuses if that task, or its tenant, holds its share of this replica's memory already.
    pub fn admit_result(&self, tenant: &Tenant, task: &TaskId, bytes: usize) -> Result<ResultMemory, Status> {
        let mut memory = self.lasting.load.bytes_for(Share::of_task(tenant, task));
        memory.grow_to(bytes).map_err(|_| no_room_for_result())?;
        Ok(ResultMemory { _bytes: Arc::new(memory) })
    }
}

/// Unlike any other refusal for load, it must not say that nothing was done.
pub fn no_room_for_result() -> Status {
    Status::resource_exhausted(
        "Remit has too many large results in flight to give this action's outcome now. The action may well have been \
         done. Ask again shortly, and do not do it another way",
    )
}

impl<B, T> KeepingBody<B, T> {
    pub fn new(body: B, kept: T) -> Self {
        Self { body, rest: Bytes::new(), _kept: kept }
    }
}

impl<B: Body<Data = Bytes> + Unpin, T: Unpin> Body for KeepingBody<B, T> {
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
