//! A reply that is a stream of server-sent events, and where to take it up again if it ends early.

use std::time::Duration;

use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use futures_util::{Stream, StreamExt, stream};
use http::Response;
use http::header::{CONTENT_TYPE, HeaderValue};
use hyper::body::{Bytes, Incoming};
use sse_stream::{Sse, SseStream};

use crate::http::body::BodyReader;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Before a stream is resumed, unless its server has said how long to wait.
const DEFAULT_PAUSE: Duration = Duration::from_millis(250);
/// Keeps a server that says `retry: 0` from being asked without end.
const MIN_PAUSE: Duration = Duration::from_millis(50);

/// How far the streams of one request have come.
#[derive(Debug, Default)]
pub(super) struct StreamPosition {
    /// Without one, the stream cannot be resumed.
    pub(super) last_event_id: Option<HeaderValue>,
    retry: Option<Duration>,
    /// Over all of them, so that resuming gets round no limit.
    pub(super) read_bytes: usize,
}

impl StreamPosition {
    /// Notes `event`, and gives the bytes of its data.
    pub(super) fn advance(&mut self, event: Sse) -> Option<Vec<u8>> {
        if let Some(id) = event.id {
            // An empty id takes back the last one.
            self.last_event_id = HeaderValue::from_bytes(&encode_latin1_lossy(&id)).ok().filter(|id| !id.is_empty());
        }
        self.retry = event.retry.map(Duration::from_millis).or(self.retry);
        let data = encode_latin1_lossy(&event.data?).into_owned();
        self.read_bytes += data.len();
        Some(data)
    }

    pub(super) fn pause(&self) -> Duration {
        self.retry.unwrap_or(DEFAULT_PAUSE).max(MIN_PAUSE)
    }
}

pub(super) fn is_event_stream(response: &Response<Incoming>) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

/// The whole events of `body`, until it ends or breaks. Pass each to [`StreamPosition::advance`].
pub(super) fn events(body: BodyReader<'_>) -> impl Stream<Item = Sse> {
    let chunks = stream::unfold((body, true), |(mut body, is_first)| async move {
        let chunk = body.chunk().await.ok()??;
        let chunk = if is_first { chunk.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&chunk) } else { &chunk };
        // The parser stops at what is not UTF-8. So each byte goes through it as one character, and comes back.
        let characters = Bytes::from(decode_latin1(chunk).into_owned());
        Some((Ok::<_, std::io::Error>(characters), (body, false)))
    });
    stream::unfold(Box::pin(SseStream::from_bytes_stream(chunks)), |mut events| async move {
        let event = events.next().await?.ok()?;
        Some((event, events))
    })
}
