//! Collects a statement's rows as JSON text, up to what can be used.

use remit_types::json::{Json, JsonError};
use remit_types::outcome::State;
use remit_types::raw_json::RawJson;

use super::error::StatementError;
use crate::access::{ExpectedShape, SystemAccess};
use crate::reply::RawReply;
use crate::reply_reader::{BodyError, ReplyReader, SMALL_PARSED_BYTES};

pub(super) struct RowCollector<'a> {
    reader: &'a ReplyReader<'a>,
    /// The rows that are kept, with commas between them. Of a record, only the first.
    text: String,
    kept: i64,
    bytes: usize,
    /// Rows returned, or else rows changed.
    count: u64,
}

impl<'a> RowCollector<'a> {
    pub(super) fn new(reader: &'a ReplyReader<'a>) -> Self {
        Self { reader, text: String::new(), kept: 0, bytes: 0, count: 0 }
    }

    /// One more than can be used, which shows that there were more.
    pub(super) fn wanted(&self) -> i64 {
        match self.reader.access.expected() {
            ExpectedShape::Rows { max_rows } => max_rows.saturating_add(1),
            ExpectedShape::Record | ExpectedShape::Text => 2,
        }
    }

    /// `row` is a JSON object. Gives whether to go on reading: a write must run to its end.
    pub(super) async fn add(&mut self, row: &str) -> Result<bool, StatementError> {
        let is_write = self.reader.access.is_write();
        self.count += 1;
        if !self.is_full() {
            require_well_formed(row).map_err(sqlx::Error::decode)?;
            self.bytes += row.len();
            self.kept += 1;
            if !self.is_too_long() && (self.is_list() || self.kept == 1) {
                // A write that waited here could miss its time to commit.
                if is_write {
                    self.reader.reserve_now(row.len());
                } else {
                    self.reader.reserve(row.len()).await?;
                }
                if self.kept > 1 {
                    self.text.push(',');
                }
                self.text.push_str(row);
            }
        }
        Ok(is_write || !self.is_full())
    }

    pub(super) fn note_changed(&mut self, rows: u64) {
        self.count = self.count.max(rows);
    }

    /// Whether it is a write that has something to commit.
    pub(super) fn has_changes(&self) -> bool {
        self.reader.access.is_write() && self.count > 0
    }

    pub(super) async fn into_reply(mut self) -> RawReply {
        let done = RawReply::new(State::Committed, "it answered");
        let is_write = self.reader.access.is_write();
        let max_bytes = self.reader.access.max_reply_bytes();
        if is_write && self.count == 0 {
            return RawReply::new(State::Rejected, "the statement changed no row");
        }
        if self.is_too_long() {
            self.reader.mark_too_large(BodyError::TooLong(max_bytes));
            return RawReply { remark: format!("its rows are over {max_bytes} bytes"), ..done };
        }

        if self.is_list() {
            self.text.insert(0, '[');
            self.text.push(']');
        } else if self.count == 0 {
            return RawReply::not_found("it has no such row");
        } else if self.count > 1 && !is_write {
            // Which of them came first is the planner's choice, and no rule may rest on that.
            let several = RawReply::new(State::FailedBeforeEffect, "it has several rows where one was expected");
            // Whether a lookup may be tried again must not tell of its records.
            return RawReply { is_lasting: self.reader.access != SystemAccess::Lookup, ..several };
        } else if self.kept == 0 {
            // It changed rows, and returned none.
            return done;
        }

        match self.reader.json(&self.text).await {
            Ok(parsed) => done.with_parsed(parsed),
            Err(problem) => RawReply { remark: format!("it answered, and {problem}"), ..done },
        }
    }

    fn is_list(&self) -> bool {
        self.reader.access.expected() != ExpectedShape::Record
    }

    fn is_too_long(&self) -> bool {
        self.bytes > self.reader.access.max_reply_bytes()
    }

    fn is_full(&self) -> bool {
        self.is_too_long() || self.kept >= self.wanted()
    }
}

/// Before `COMMIT`, so that a write whose rows cannot be read is undone. Of a large row, only the syntax is checked.
fn require_well_formed(row: &str) -> Result<(), JsonError> {
    if Json::parsed_bytes(row) > SMALL_PARSED_BYTES {
        RawJson::parse(row).map(drop)
    } else {
        Json::parse(row).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use remit_types::time::Period;

    use super::*;
    use crate::memory::MemoryPool;

    const LIST: SystemAccess<'_> = SystemAccess::Read(ExpectedShape::Rows { max_rows: 1 });
    const WRITE: SystemAccess<'_> = SystemAccess::Write { idempotency_key: "key", expected: ExpectedShape::Record };

    /// The reply to a statement that returns the rows `{"n":0}`, `{"n":1}` and so on.
    async fn reply_to(access: SystemAccess<'_>, returned_rows: u64, changed_rows: u64) -> RawReply {
        let lease = MemoryPool::new().lease();
        let system = "bank".parse().unwrap();
        let reader = ReplyReader::new(access, None, &lease, &system, Period::minutes(1));
        let mut rows = RowCollector::new(&reader);
        for n in 0..returned_rows {
            rows.add(&format!(r#"{{"n":{n}}}"#)).await.unwrap();
        }
        rows.note_changed(changed_rows);
        rows.into_reply().await
    }

    #[tokio::test]
    async fn the_number_of_rows_says_what_became_of_a_statement() {
        for (access, returned_rows, changed_rows, state, body) in [
            (SystemAccess::Lookup, 1, 0, State::Committed, Some(r#"{"n":0}"#)),
            (SystemAccess::Lookup, 2, 0, State::FailedBeforeEffect, None),
            (LIST, 0, 0, State::Committed, Some("[]")),
            // One more than can be returned is kept, to show that the list was cut.
            (LIST, 5, 0, State::Committed, Some(r#"[{"n":0},{"n":1}]"#)),
            (WRITE, 0, 0, State::Rejected, None),
            (WRITE, 0, 3, State::Committed, None),
            (WRITE, 3, 3, State::Committed, Some(r#"{"n":0}"#)),
        ] {
            let reply = reply_to(access, returned_rows, changed_rows).await;
            assert_eq!(reply.state, state, "{access:?} {returned_rows} {changed_rows}");
            assert_eq!(reply.body, body.map(|body| Json::parse(body).unwrap()), "{access:?} {returned_rows}");
            assert!(!reply.is_not_found);
        }
    }

    #[tokio::test]
    async fn a_lookup_that_finds_no_row_finds_no_record() {
        assert!(matches!(reply_to(SystemAccess::Lookup, 0, 0).await.into_record(), Ok(None)));
    }
}
