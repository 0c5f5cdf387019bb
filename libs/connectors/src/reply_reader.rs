//! Reading one reply: waiting for the memory that it needs, and parsing no more of it than can be used.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use remit_contract::decision::ReplyExcerpt;
use remit_contract::language::request::{Operation, ReplyFormat};
use remit_contract::terms::tool::Tool;
use remit_types::json::{Json, JsonError};
use remit_types::json_flaws;
use remit_types::limits;
use remit_types::names::SystemName;
use remit_types::raw_json::RawJson;
use remit_types::time::Period;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::time::{Instant, timeout_at};

use crate::access::{ExpectedShape, SystemAccess};
use crate::charset::CharsetError;
use crate::memory::MemoryLease;
use crate::xml::{self, XmlError};

/// How many times a parsed value is copied on its way into a decision or a result.
const COPIES: usize = 3;
/// A reply that takes no more than this once parsed is parsed whole.
pub(crate) const SMALL_PARSED_BYTES: usize = 256 * 1024;

/// Text longer than this takes milliseconds to parse.
const SLOW_TO_PARSE_BYTES: usize = 256 * 1024;

/// Reads one request's reply within the memory that it is given, and remembers whether a limit was hit.
#[derive(Debug)]
pub(crate) struct ReplyReader<'a> {
    pub(crate) access: SystemAccess<'a>,
    /// Says which parts of a large reply are of use.
    pub(crate) tool: Option<&'a Tool>,
    pub(crate) format: &'a ReplyFormat,
    memory: Option<MemoryAccount<'a>>,
    taken_bytes: AtomicUsize,
    is_too_large: AtomicBool,
    ran_out_of_memory: AtomicBool,
}

#[derive(Debug)]
struct MemoryAccount<'a> {
    lease: &'a MemoryLease,
    system: &'a SystemName,
    wait_until: Instant,
}

/// What has been read of a reply's JSON.
pub(crate) struct ParsedBody {
    pub(crate) body: Json,
    pub(crate) excerpt: Option<ReplyExcerpt>,
    pub(crate) has_flaws: bool,
}

/// Why a reply's body is of no use.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BodyError {
    #[error("its body is over {0} bytes")]
    TooLong(usize),
    #[error("its body would take over {} bytes once parsed", limits::PARSED_BYTES)]
    TooManyValues,
    #[error("its body broke off")]
    BrokeOff,
    #[error("Remit had no room to read its body in time")]
    OutOfMemory,
    #[error("its body {0}")]
    NotText(CharsetError),
    #[error("its body is not well-formed JSON")]
    Malformed(#[from] JsonError),
    #[error("a field that the tool returns is not well-formed")]
    FlawedField,
    #[error("its body is not well-formed XML")]
    MalformedXml,
    #[error("its body is XML, which needs `reply: xml` in the request")]
    UnexpectedXml,
    #[error("its body cannot be decompressed")]
    BadlyCompressed,
}

impl<'a> ReplyReader<'a> {
    pub(crate) fn new(
        access: SystemAccess<'a>,
        tool: Option<&'a Tool>,
        lease: &'a MemoryLease,
        system: &'a SystemName,
        timeout: Period,
    ) -> Self {
        // A write's reply may still be read when its wait is over. The other half of its extra time is left for that.
        let extra = if access.is_write() { limits::LATE_REPLY.duration() / 2 } else { Duration::ZERO };
        let memory = Some(MemoryAccount { lease, system, wait_until: Instant::now() + timeout.duration() + extra });
        // A rule or a reconcile query may read any field of a record, so a record is never cut down to a tool's fields.
        let tool = if access == SystemAccess::Lookup { None } else { tool };
        Self { access, tool, memory, ..Self::unmetered() }
    }

    /// The same, for the reply to `operation`.
    pub(crate) fn for_operation(self, operation: &'a Operation) -> Self {
        if let Operation::Http(request) = operation { Self { format: &request.reply, ..self } } else { self }
    }

    /// For one record that is no part of an action's reply, such as an OAuth token. It never waits.
    pub(crate) fn unmetered() -> Self {
        Self {
            access: SystemAccess::Lookup,
            tool: None,
            format: &ReplyFormat::Json,
            memory: None,
            taken_bytes: 0.into(),
            is_too_large: false.into(),
            ran_out_of_memory: false.into(),
        }
    }

    /// Waits until `bytes` more of memory are free, and takes them.
    pub(crate) async fn reserve(&self, bytes: usize) -> Result<(), BodyError> {
        let Some(MemoryAccount { lease, system, wait_until }) = &self.memory else { return Ok(()) };
        let is_in_time = timeout_at(*wait_until, lease.take(system, bytes)).await.is_ok();
        if !is_in_time {
            // A read can be made again. A write's reply is given up only where reading it could end the process.
            let may_go_on = self.access.is_write() && lease.try_take_overdue(system, bytes);
            if !may_go_on {
                return Err(self.give_up());
            }
        }
        self.note_taken(bytes);
        Ok(())
    }

    /// The same for a reply that is still on its connection, which may wait only if few others do. Gives the time by
    /// which waiting puts the system's deadline off.
    pub(crate) async fn reserve_while_streaming(&self, bytes: usize) -> Result<Duration, BodyError> {
        let Some(MemoryAccount { lease, system, .. }) = &self.memory else { return Ok(Duration::ZERO) };
        let began_at = Instant::now();
        if lease.try_take(system, bytes) {
            self.note_taken(bytes);
        } else {
            let _slot = lease.wait_slots().try_acquire(system, self.access).ok_or_else(|| self.give_up())?;
            self.reserve(bytes).await?;
        }
        Ok(if self.access.is_write() { began_at.elapsed() } else { Duration::ZERO })
    }

    fn give_up(&self) -> BodyError {
        self.ran_out_of_memory.store(true, Ordering::Relaxed);
        BodyError::OutOfMemory
    }

    /// Whether there was no room to read it.
    pub(crate) fn ran_out_of_memory(&self) -> bool {
        self.ran_out_of_memory.load(Ordering::Relaxed)
    }

    fn note_taken(&self, bytes: usize) {
        self.taken_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Takes `bytes` without waiting, even if the pool is full.
    pub(crate) fn reserve_now(&self, bytes: usize) {
        if let Some(MemoryAccount { lease, system, .. }) = &self.memory {
            lease.take_now(system, bytes);
            self.note_taken(bytes);
        }
    }

    /// Waits for room for what can be returned of a reply that is only text.
    pub(crate) async fn text(&self, text: String) -> Result<ParsedBody, BodyError> {
        self.reserve(COPIES * text.len().min(limits::RESULT_BYTES.try_into().unwrap_or(usize::MAX))).await?;
        Ok(ParsedBody::whole(Json::String(text)))
    }

    /// Waits for room, and then does as [`Self::json_now`].
    pub(crate) async fn json(&self, text: &str) -> Result<ParsedBody, BodyError> {
        let parsed_bytes = parsed_bytes(text);
        self.reserve_for_parsing(parsed_bytes).await?;
        self.parse(text, parsed_bytes)
    }

    /// Parses the body of a refusal, which may be JSON or not. No tool says which parts of it matter.
    pub(crate) async fn refusal(&self, text: String) -> Result<ParsedBody, BodyError> {
        let parsed_bytes = parsed_bytes(&text);
        if parsed_bytes > limits::PARSED_BYTES {
            return Err(BodyError::TooManyValues);
        }
        self.reserve_for_parsing(parsed_bytes).await?;
        Ok(ParsedBody::whole(Json::parse(text.trim_start_matches('\u{feff}')).unwrap_or(Json::String(text))))
    }

    pub(crate) async fn reserve_for_parsing(&self, parsed_bytes: usize) -> Result<(), BodyError> {
        self.reserve(COPIES * parsed_bytes.min(limits::PARSED_BYTES)).await
    }

    /// Parses all of a small reply. Of a large or flawed one, it parses what the tool can use.
    pub(crate) fn json_now(&self, text: &str) -> Result<ParsedBody, BodyError> {
        self.parse(text, parsed_bytes(text))
    }

    fn parse(&self, text: &str, parsed_bytes: usize) -> Result<ParsedBody, BodyError> {
        parse_blocking(text.len(), || {
            let most_bytes = if self.tool.is_some() { SMALL_PARSED_BYTES } else { limits::PARSED_BYTES };
            if parsed_bytes <= most_bytes
                && let Ok(body) = Json::parse(text)
            {
                self.keep_only(COPIES * parsed_bytes);
                return Ok(ParsedBody::whole(body));
            }
            if let Some(tool) = self.tool {
                return self.excerpt(text, tool);
            }
            if parsed_bytes > limits::PARSED_BYTES {
                return Err(self.mark_too_large(BodyError::TooManyValues));
            }
            let isolated = json_flaws::isolate(text);
            if Json::parsed_bytes(&isolated) > limits::PARSED_BYTES {
                return Err(self.mark_too_large(BodyError::TooManyValues));
            }
            let body = Json::parse_around_flaws(&isolated)?;
            self.keep_only(COPIES * parsed_bytes);
            Ok(ParsedBody { has_flaws: true, ..ParsedBody::whole(body) })
        })
    }

    /// Waits for room, and parses the whole document.
    pub(crate) async fn xml(&self, text: &str, lists: &BTreeSet<Vec<String>>) -> Result<ParsedBody, BodyError> {
        self.reserve_for_parsing(xml::most_parsed_bytes(text)).await?;
        match parse_blocking(text.len(), || xml::parse(text, lists)) {
            Ok((body, parsed_bytes)) => {
                self.keep_only(COPIES * parsed_bytes);
                Ok(ParsedBody::whole(body))
            }
            Err(XmlError::TooLarge) => Err(self.mark_too_large(BodyError::TooManyValues)),
            Err(XmlError::Malformed) => Err(BodyError::MalformedXml),
        }
    }

    /// Parses only what `tool` can return, and the values that say how a write ended.
    pub(crate) fn excerpt(&self, text: &str, tool: &Tool) -> Result<ParsedBody, BodyError> {
        let (body, excerpt) = match self.read_parts(text, tool) {
            Ok((body, Some(excerpt))) => (body, Some(excerpt)),
            _ => self.read_parts(&json_flaws::isolate(&json_flaws::replace_lone_surrogates(text)), tool)?,
        };
        // A write has happened or not, whatever is wrong with its result.
        let excerpt =
            excerpt.or_else(|| self.access.is_write().then(ReplyExcerpt::unreadable)).ok_or(BodyError::FlawedField)?;
        self.keep_only(COPIES * excerpt.parsed_bytes() + body.to_string().len());
        Ok(ParsedBody { body, excerpt: Some(excerpt), has_flaws: false })
    }

    /// The reply's status, and its excerpt unless that has a flaw.
    fn read_parts(&self, text: &str, tool: &Tool) -> Result<(Json, Option<ReplyExcerpt>), JsonError> {
        let reply = RawJson::parse(text)?;
        Ok((ReplyExcerpt::status_of(reply, tool)?, ReplyExcerpt::of(reply, &tool.returns, self.max_rows()).ok()))
    }

    pub(crate) fn max_rows(&self) -> usize {
        match self.access.expected() {
            ExpectedShape::Rows { max_rows } => max_rows.try_into().unwrap_or(0),
            ExpectedShape::Record | ExpectedShape::Text => 0,
        }
    }

    /// Notes that asking again would be of no use, and gives `problem` back.
    pub(crate) fn mark_too_large(&self, problem: BodyError) -> BodyError {
        self.is_too_large.store(true, Ordering::Relaxed);
        problem
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.is_too_large.load(Ordering::Relaxed)
    }

    /// The text is about to be dropped, and only what was parsed stays.
    fn keep_only(&self, bytes: usize) {
        let Some(MemoryAccount { lease, system, .. }) = &self.memory else { return };
        let taken_bytes = self.taken_bytes.swap(bytes, Ordering::Relaxed);
        match taken_bytes.checked_sub(bytes) {
            Some(spare) => lease.release(spare),
            None => lease.take_now(system, bytes - taken_bytes),
        }
    }
}

impl ParsedBody {
    pub(crate) fn whole(body: Json) -> Self {
        Self { body, excerpt: None, has_flaws: false }
    }
}

/// Runs `parse`, over so many `bytes`. If that will take long, other tasks first move to another thread: one of them may
/// have a request that must leave in time.
pub(crate) fn parse_blocking<T>(bytes: usize, parse: impl FnOnce() -> T) -> T {
    if bytes > SLOW_TO_PARSE_BYTES && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(parse)
    } else {
        parse()
    }
}

fn parsed_bytes(text: &str) -> usize {
    parse_blocking(text.len(), || Json::parsed_bytes(text))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::memory::MemoryPool;

    #[tokio::test]
    async fn a_writes_reply_stops_waiting_for_memory_before_recovery_could_free_it() {
        let pool = MemoryPool::new();
        let system = "bank".parse().unwrap();
        let overdrawn = pool.lease();
        overdrawn.take(&system, 2 * limits::REPLY_POOL_BYTES).await;

        let lease = pool.lease();
        let timeout = Period::from_millis(100);
        let write = SystemAccess::Write { idempotency_key: "key", expected: ExpectedShape::Record };
        let reader = ReplyReader::new(write, None, &lease, &system, timeout);
        let waited = reader.reserve_while_streaming(limits::REPLY_POOL_BYTES).await.unwrap();
        assert!(waited > timeout.duration() && waited < limits::KEPT_ANSWER_GRACE.duration(), "{waited:?}");
        assert!(limits::LATE_REPLY < limits::KEPT_ANSWER_GRACE);
        assert!(matches!(reader.reserve(limits::REPLY_POOL_BYTES).await, Err(BodyError::OutOfMemory)));
    }

    #[tokio::test]
    async fn a_reply_that_finds_no_place_to_wait_is_given_up_at_once_and_another_systems_is_not() {
        let pool = MemoryPool::new();
        let [busy, other] = ["busy", "other"].map(|name| name.parse().unwrap());
        let write = SystemAccess::Write { idempotency_key: "key", expected: ExpectedShape::Record };
        let pooled = pool.lease();
        let overdrawn = pool.lease();
        pooled.take_now(&busy, limits::REPLY_POOL_BYTES);
        overdrawn.take(&busy, limits::REPLY_BYTES).await;
        let _waiting = Vec::from_iter(std::iter::from_fn(|| pooled.wait_slots().try_acquire(&busy, write)));

        // `None` if it waits.
        let ran_out_of_memory = |system, access, bytes| {
            let lease = pool.lease();
            let reader = ReplyReader::new(access, None, &lease, system, Period::minutes(2));
            let read = reader.reserve_while_streaming(bytes).now_or_never()?;
            assert_eq!(read.is_err(), reader.ran_out_of_memory());
            Some(read.is_err())
        };
        for access in [SystemAccess::Lookup, write] {
            assert_eq!(ran_out_of_memory(&busy, access, 1_000), Some(false));
            assert_eq!(ran_out_of_memory(&busy, access, limits::RECORD_BYTES), Some(true));
            assert_eq!(ran_out_of_memory(&other, access, limits::RECORD_BYTES), None);
        }
    }
}
