//! A response's body, read within its system's timeout and only as there is memory for it.

use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use remit_types::limits;
use tokio::time::{Instant, timeout_at};

use super::send::AnswerBy;
use crate::charset::Charset;
use crate::decompress::Decompressor;
use crate::reply_reader::{BodyError, ReplyReader};

/// Reads one response's body, chunk by chunk.
pub(crate) struct BodyReader<'a> {
    body: Incoming,
    reader: &'a ReplyReader<'a>,
    deadline: Instant,
    /// No wait for memory puts the deadline off past this.
    last_deadline: Instant,
    max_bytes: usize,
    /// How many times its reader holds each byte.
    copies: usize,
    is_success: bool,
    declared_bytes: usize,
    /// As they came, which may be compressed.
    received_bytes: usize,
    read_bytes: usize,
    decompressor: Option<Decompressor>,
    /// Its headers, until trailers have come.
    last_headers: HeaderMap,
}

impl<'a> BodyReader<'a> {
    pub(crate) fn new(
        response: Response<Incoming>,
        reader: &'a ReplyReader<'a>,
        max_bytes: usize,
        copies: usize,
    ) -> Self {
        let (head, body) = response.into_parts();
        let declared_bytes = body.size_hint().exact().map_or(0, |bytes| bytes.try_into().unwrap_or(usize::MAX));
        let deadline = head.extensions.get().map_or_else(Instant::now, |AnswerBy(deadline)| *deadline);
        Self {
            body,
            reader,
            deadline,
            last_deadline: deadline + limits::LATE_REPLY.duration(),
            max_bytes,
            copies,
            is_success: head.status.is_success(),
            declared_bytes,
            received_bytes: 0,
            read_bytes: 0,
            decompressor: Decompressor::declared_in(&head.headers),
            last_headers: head.headers,
        }
    }

    /// The next part, decompressed. `None` at its end.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, BodyError> {
        loop {
            let output = self.decompressor.as_mut().map(Decompressor::next_output).transpose();
            let chunk = match output.map_err(|_| BodyError::BadlyCompressed)?.flatten() {
                Some(decompressed) => decompressed,
                None => match (self.receive().await?, &mut self.decompressor) {
                    (Some(chunk), None) => chunk,
                    (Some(compressed), Some(decompressor)) => {
                        decompressor.feed(compressed);
                        continue;
                    }
                    (None, Some(decompressor)) => {
                        return decompressor.finish().map(|()| None).map_err(|_| BodyError::BadlyCompressed);
                    }
                    (None, None) => return Ok(None),
                },
            };
            return self.reserve(chunk.len()).await.map(|()| Some(chunk));
        }
    }

    async fn receive(&mut self) -> Result<Option<Bytes>, BodyError> {
        self.require_within_limit(self.declared_bytes)?;
        while let Some(frame) = timeout_at(self.deadline, self.body.frame()).await.map_err(|_| BodyError::BrokeOff)? {
            match frame.map_err(|_| BodyError::BrokeOff)?.into_data() {
                Ok(chunk) => {
                    self.received_bytes += chunk.len();
                    return self.require_within_limit(self.received_bytes).map(|()| Some(chunk));
                }
                Err(trailers) => self.last_headers = trailers.into_trailers().unwrap_or_default(),
            }
        }
        Ok(None)
    }

    pub(crate) async fn bytes(&mut self) -> Result<Vec<u8>, BodyError> {
        // Not with the declared size: the allocator would give pages that are resident, to a reply that may wait long.
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    pub(super) async fn text(mut self) -> Result<String, BodyError> {
        let charset = Charset::declared_in(&self.last_headers);
        charset.decode_owned(self.bytes().await?).map_err(BodyError::NotText)
    }

    /// Once the body has been read: its trailers if it has any, and else its headers.
    pub(super) fn last_headers(&self) -> &HeaderMap {
        &self.last_headers
    }

    /// Only for bytes that have come, so that a system which declares much and then stalls holds nothing.
    async fn reserve(&mut self, new_bytes: usize) -> Result<(), BodyError> {
        self.read_bytes += new_bytes;
        self.require_within_limit(self.read_bytes)?;
        let waited = self.reader.reserve_while_streaming(self.copies * new_bytes).await?;
        self.deadline = self.last_deadline.min(self.deadline + waited);
        Ok(())
    }

    fn require_within_limit(&self, bytes: usize) -> Result<(), BodyError> {
        if bytes <= self.max_bytes {
            return Ok(());
        }
        let problem = BodyError::TooLong(self.max_bytes);
        // A long error page says nothing of the size of what was asked for.
        Err(if self.is_success { self.reader.mark_too_large(problem) } else { problem })
    }
}
