//! A response's body, read within its system's timeout and only as there is memory for it.

use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use remit_contract::limits;
use tokio::time::{Instant, timeout_at};

use super::departure::AnswerBy;
use crate::charset::Charset;
use crate::reading::{Reading, Unread};

pub(crate) struct BodyReader<'a> {
    body: Incoming,
    reading: &'a Reading<'a>,
    deadline: Instant,
    /// No wait for memory puts the deadline off past this.
    last_deadline: Instant,
    most_bytes: usize,
    /// How many times its reader holds each byte.
    copies: usize,
    is_success: bool,
    declared_bytes: usize,
    read_bytes: usize,
    /// Its headers, until trailers have come.
    last_headers: HeaderMap,
}

impl<'a> BodyReader<'a> {
    pub(crate) fn new(
        response: Response<Incoming>,
        reading: &'a Reading<'a>,
        most_bytes: usize,
        copies: usize,
    ) -> Self {
        let (head, body) = response.into_parts();
        let declared_bytes = body.size_hint().exact().map_or(0, |bytes| bytes.try_into().unwrap_or(usize::MAX));
        let deadline = head.extensions.get().map_or_else(Instant::now, |AnswerBy(deadline)| *deadline);
        Self {
            body,
            reading,
            deadline,
            last_deadline: deadline + limits::LATE_REPLY.duration(),
            most_bytes,
            copies,
            is_success: head.status.is_success(),
            declared_bytes,
            read_bytes: 0,
            last_headers: head.headers,
        }
    }

    /// `None` at its end.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, Unread> {
        self.require_within_limit(self.declared_bytes)?;
        while let Some(frame) = timeout_at(self.deadline, self.body.frame()).await.map_err(|_| Unread::BrokeOff)? {
            match frame.map_err(|_| Unread::BrokeOff)?.into_data() {
                Ok(chunk) => return self.make_room(chunk.len()).await.map(|()| Some(chunk)),
                Err(trailers) => self.last_headers = trailers.into_trailers().unwrap_or_default(),
            }
        }
        Ok(None)
    }

    pub(crate) async fn bytes(&mut self) -> Result<Vec<u8>, Unread> {
        // Not with the declared size: the allocator would give pages that are resident, to a reply that may wait long.
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    pub(super) async fn text(mut self) -> Result<String, Unread> {
        let charset = Charset::declared_in(&self.last_headers);
        charset.decode_owned(self.bytes().await?).map_err(Unread::NotText)
    }

    /// Once the body has been read: its trailers if it has any, and else its headers.
    pub(super) fn last_headers(&self) -> &HeaderMap {
        &self.last_headers
    }

    /// Only for bytes that have come, so that a system which declares much and then stalls holds nothing.
    async fn make_room(&mut self, new_bytes: usize) -> Result<(), Unread> {
        self.read_bytes += new_bytes;
        self.require_within_limit(self.read_bytes)?;
        let waited = self.reading.make_room_in_mid_reply(self.copies * new_bytes).await?;
        self.deadline = self.last_deadline.min(self.deadline + waited);
        Ok(())
    }

    fn require_within_limit(&self, bytes: usize) -> Result<(), Unread> {
        if bytes <= self.most_bytes {
            return Ok(());
        }
        let problem = Unread::TooLong(self.most_bytes);
        // A long error page says nothing of the size of what was asked for.
        Err(if self.is_success { self.reading.too_large(problem) } else { problem })
    }
}
