//! Admits a gRPC request by the size that its message declares, before the message is read.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Bytes, Frame};
use tonic::Status;
use tonic::body::Body;

use crate::access::AuthorizedRpc;

/// Whether the message is compressed, and its length.
const PREFIX_BYTES: usize = 5;
/// As it came, as it is decoded, and as it is sent on.
const COPIES: usize = 3;

/// A request's body, which reserves memory for its message as soon as the length prefix has arrived.
pub(crate) struct SizedBody {
    body: Body,
    /// `None` once the message has been admitted.
    rpc: Option<AuthorizedRpc>,
    prefix: Vec<u8>,
}

impl SizedBody {
    pub(crate) fn wrap(body: Body, rpc: AuthorizedRpc) -> Body {
        Body::new(Self { body, rpc: Some(rpc), prefix: Vec::with_capacity(PREFIX_BYTES) })
    }

    fn admit(&mut self, chunk: &[u8]) -> Result<(), Status> {
        self.prefix.extend(chunk.iter().take(PREFIX_BYTES - self.prefix.len()));
        let Ok([_, length @ ..]) = <[u8; PREFIX_BYTES]>::try_from(self.prefix.as_slice()) else { return Ok(()) };
        let bytes = COPIES.saturating_mul(u32::from_be_bytes(length) as usize);
        self.rpc.take().map_or(Ok(()), |rpc| rpc.reserve_bytes(bytes))
    }
}

impl hyper::body::Body for SizedBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)).transpose()?;
        if let Some(chunk) = frame.as_ref().and_then(Frame::data_ref) {
            self.admit(chunk)?;
        }
        Poll::Ready(frame.map(Ok))
    }
}
