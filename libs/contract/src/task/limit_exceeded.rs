//! Limits that a decision can exceed. Trying again cannot help, so each is reported as a denial and not as an error.

use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::ToolName;
use remit_types::outcome::{Denial, ReasonCode};

/// The only key of an answer that stands for an exceeded limit. A system that sent it as a record could gain nothing
/// by that: it denies the action, as a missing record would.
const ANSWER_KEY: &str = "remit: over the limit";

/// Which limit a decision is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitExceeded {
    /// One record is too large.
    #[error(
        "a record that it needs is over the limit of {} bytes, or of {} once parsed",
        limits::RECORD_BYTES,
        limits::PARSED_BYTES
    )]
    RecordBytes,
    /// The records together are too large.
    #[error(
        "the records that it needs are over the limit of {} bytes in all, or of {} once parsed",
        limits::FACTS_BYTES,
        limits::PARSED_BYTES
    )]
    TotalBytes,
    /// There are too many records.
    #[error("it needs more than the limit of {} records", limits::RECORDS_PER_ACTION)]
    Records,
    /// A list goes on past the pages that its lookup may read.
    #[error("a list that it needs has more pages than its lookup may read")]
    Pages,
    /// The action would change too many objects.
    #[error("it would change more than the limit of {} objects", limits::OBJECTS_PER_ACTION)]
    Objects,
}

impl LimitExceeded {
    /// What stands among the facts in place of a record that was not read, so that every stage decides alike.
    pub fn as_answer(self) -> Json {
        Json::object([(ANSWER_KEY, self.name().into())])
    }

    pub(crate) fn from_answer(answer: &Json) -> Option<Self> {
        let name = answer.get(ANSWER_KEY)?.as_text()?;
        [Self::RecordBytes, Self::TotalBytes, Self::Records, Self::Pages].into_iter().find(|limit| limit.name() == name)
    }

    /// It may tell something of a record, so its code is one that spends the `denials` budget.
    pub(crate) fn denial(self, tool: &ToolName) -> Denial {
        let next = if matches!(self, Self::RecordBytes | Self::Pages) { "Tell" } else { "Ask for less, or tell" };
        let message = format!("This call cannot be made: {self}. Do not send it again. {next} the person you act for.");
        Denial::new(ReasonCode::InvalidArguments, format!("{tool}.limits.{}", self.name()), message)
    }

    fn name(self) -> &'static str {
        match self {
            Self::RecordBytes => "record_bytes",
            Self::TotalBytes => "total_record_bytes",
            Self::Records => "records",
            Self::Pages => "pages",
            Self::Objects => "objects",
        }
    }
}
