//! A system's reply, in the same terms for every protocol.

use remit_contract::decision::{FilteredResult, ReplyExcerpt, ResultLimits};
use remit_contract::terms::reply::Reply;
use remit_contract::terms::returns::Returns;
use remit_types::field_path::FieldPath;
use remit_types::json::Json;
use remit_types::outcome::State;
use remit_types::time::Period;

use crate::address_secrets::AddressSecrets;
use crate::memory::MemoryLease;
use crate::reply_reader::ParsedBody;

/// What came of one request, before the tool's own `outcome` and `returns` are applied to it.
#[derive(Clone, Debug)]
pub struct RawReply {
    /// The state that a write with this reply would be in, even if the request was a read or a lookup.
    pub state: State,
    /// The system says that there is no such thing.
    pub is_not_found: bool,
    /// Its guard says that this idempotency key has had no effect, and never will.
    pub closed_key: Option<String>,
    /// The action whose effect its guard says that this is.
    pub action: Option<String>,
    /// Cleared of credentials. `None` if there was none, or it was too large or could not be read. Beside an `excerpt`,
    /// it has only the values that say how a write ended and what its system calls it.
    pub body: Option<Json>,
    /// An HTTP reply's headers, as an object with each name in lower case. Cleared of credentials too.
    pub headers: Json,
    /// What `body` may still hold of its system's address. See [`Self::error_body`].
    pub address_secrets: AddressSecrets,
    /// Some values of a record could not be read, and are `null` in `body`.
    pub has_flaws: bool,
    /// `body` has only what a scenario or a receipt knows of a reply, so it may lack all of its tool's fields.
    pub is_sketch: bool,
    /// The tool lists the reply's status, so `state` is what that means, whatever the body says.
    pub has_listed_status: bool,
    /// The same request would fail in the same way until a person mends something.
    pub is_lasting: bool,
    /// Of a large reply, what its tool can return. See [`Self::disclose`].
    pub excerpt: Option<ReplyExcerpt>,
    /// It was over a limit on its size, and would be again.
    pub is_too_large: bool,
    /// The system answered, but Remit had no memory free to read the whole reply in time.
    pub ran_out_of_memory: bool,
    /// The system has done nothing, and asks to be left alone for this long.
    pub retry_after: Option<Period>,
    /// Keep it until the reply has been settled, so that other large replies wait until then.
    pub memory: Option<MemoryLease>,
    /// What happened, in Remit's own words, such as "it answered 503". It is safe to show to anybody.
    pub remark: String,
}

/// A successful reply to a lookup or a reconcile query.
#[derive(Debug)]
pub struct RecordReply {
    /// The record, its envelope, or a page of a list.
    pub body: Json,
    headers: Json,
    address_secrets: AddressSecrets,
    has_flaws: bool,
}

/// A reply that holds no record, and does not say that there is none.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{remark}")]
pub struct UnusableReply {
    /// The reply's [`RawReply::remark`].
    pub remark: String,
    /// The reply's [`RawReply::is_lasting`].
    pub is_lasting: bool,
}

impl RawReply {
    /// A reply with no body. `remark` may be shown to anybody, so it must not quote the system.
    pub fn new(state: State, remark: impl Into<String>) -> Self {
        Self {
            state,
            is_not_found: false,
            closed_key: None,
            action: None,
            body: None,
            headers: Json::Null,
            address_secrets: AddressSecrets::default(),
            has_flaws: false,
            is_sketch: false,
            has_listed_status: false,
            is_lasting: false,
            excerpt: None,
            is_too_large: false,
            ran_out_of_memory: false,
            retry_after: None,
            memory: None,
            remark: remark.into(),
        }
    }

    /// The reply for a request that was not sent, because its deadline for sending had passed.
    pub fn too_late() -> Self {
        Self::new(State::FailedBeforeEffect, "Remit was too slow to send it in time")
    }

    /// The reply for a system that has turned the request away, and will take it after `wait`.
    pub fn slow_down(wait: Period) -> Self {
        Self { retry_after: Some(wait), ..Self::new(State::FailedBeforeEffect, "it asked Remit to slow down") }
    }

    /// The reply for a system that says that there is no such record.
    pub fn not_found(remark: impl Into<String>) -> Self {
        Self { is_not_found: true, ..Self::new(State::Rejected, remark) }
    }

    /// Adds what the system said. The caller must see to it that `body` holds no credential.
    pub fn with_body(self, body: Json) -> Self {
        Self { body: Some(body), ..self }
    }

    /// What the agent may see of it. `None` if it does not have the shape that the tool declares.
    pub fn disclose(&self, returns: &Returns, limits: &ResultLimits) -> Option<FilteredResult> {
        let result = match &self.excerpt {
            Some(excerpt) => FilteredResult::of_excerpt(excerpt, &self.headers, returns, limits),
            None => match &self.body {
                Some(body) => FilteredResult::of(Reply { body, headers: &self.headers }, returns, limits),
                // A body that could not be read must not pass for one with no rows.
                None => FilteredResult::of_excerpt(&ReplyExcerpt::unreadable(), &self.headers, returns, limits),
            },
        };
        // Any `null` may stand for a value that could not be read.
        result.filter(|result| !self.has_flaws || !result.result().holds(&|value| *value == Json::Null))
    }

    /// Its body, for an agent to read as an error. An error often quotes the path, which may hold a key.
    pub fn error_body(&self) -> Option<Json> {
        self.body.clone().map(|body| self.address_secrets.strike_from(body))
    }

    pub(crate) fn with_parsed(self, ParsedBody { body, excerpt, has_flaws }: ParsedBody) -> Self {
        Self { body: Some(body), excerpt, has_flaws, ..self }
    }

    /// Applies `redact` to everything that the system said.
    pub(crate) fn redacted(self, redact: impl Fn(Json) -> Json) -> Self {
        let excerpt = self.excerpt.map(|excerpt| excerpt.map(&redact));
        Self { body: self.body.map(&redact), headers: redact(self.headers), excerpt, ..self }
    }

    /// As the answer to a lookup: the record, or `None` if there is no such record.
    pub fn into_record(mut self) -> Result<Option<RecordReply>, UnusableReply> {
        if self.is_not_found {
            return Ok(None);
        }
        let headers = std::mem::replace(&mut self.headers, Json::Null);
        let address_secrets = self.address_secrets.clone();
        let has_flaws = self.has_flaws;
        Ok(Some(RecordReply { body: self.into_body()?, headers, address_secrets, has_flaws }))
    }

    /// The body of a successful reply. That of any other is an error's text, and must never pass for a record.
    pub(crate) fn into_body(self) -> Result<Json, UnusableReply> {
        if self.state == State::Committed
            && let Some(body) = self.body
        {
            return Ok(body);
        }
        Err(UnusableReply { remark: self.remark, is_lasting: self.is_lasting })
    }
}

impl RecordReply {
    /// Its body and its headers.
    pub fn as_page(&self) -> Reply<'_> {
        Reply { body: &self.body, headers: &self.headers }
    }

    /// Stands in for the lost reply to a write, whose `record` was found in this.
    pub fn as_reply_to_write(&self, record: Json) -> RawReply {
        let reply = RawReply::new(State::Committed, "the reconcile query found its record").with_body(record);
        RawReply { address_secrets: self.address_secrets.clone(), has_flaws: self.has_flaws, ..reply }
    }

    /// Whether some of its values could not be read, and are `null`.
    pub fn has_flaws(&self) -> bool {
        self.has_flaws
    }

    /// Whether a `null` at `path`, or on the way there, may stand for a value that could not be read.
    pub(crate) fn may_be_flawed_at(&self, path: &FieldPath) -> bool {
        self.has_flaws && path.meets_null_in(&self.body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_successful_reply_with_a_body_is_a_record() {
        let body = || Json::from("body");
        let reply = |state| RawReply::new(state, "remark");
        let unusable = || Err(UnusableReply { remark: "remark".to_owned(), is_lasting: false });
        for (reply, expected) in [
            (reply(State::Committed).with_body(body()), Ok(Some(body()))),
            (RawReply::not_found("remark"), Ok(None)),
            (RawReply::not_found("remark").with_body(body()), Ok(None)),
            (reply(State::Committed), unusable()),
            (reply(State::Accepted).with_body(body()), unusable()),
            (reply(State::Rejected).with_body(body()), unusable()),
            (reply(State::Unknown).with_body(body()), unusable()),
            (reply(State::FailedBeforeEffect), unusable()),
        ] {
            assert_eq!(reply.clone().into_record().map(|found| found.map(|found| found.body)), expected, "{reply:?}");
        }
    }
}
