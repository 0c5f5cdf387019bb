//! Collects a statement's rows as JSON text, up to what can be used.

use remit_types::json::{Json, JsonError};
use remit_types::outcome::State;
use remit_types::raw_json::RawJson;

use super::StatementError;
use crate::reply::{ExpectedShape, RawReply};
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
        if let ExpectedShape::Rows { max_rows: most } = self.reader.access.expected() {
            most.saturating_add(1)
        } else {
            2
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
                self.text.extend([if self.kept > 1 { "," } else { "" }, row]);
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
        match self.count {
            0 if is_write => return RawReply::new(State::Rejected, "the statement changed no row"),
            _ if self.is_too_long() => {
                self.reader.mark_too_large(BodyError::TooLong(max_bytes));
                return RawReply { remark: format!("its rows are over {max_bytes} bytes"), ..done };
            }
            _ if self.is_list() => {
                self.text.insert(0, '[');
                self.text.push(']');
            }
            0 => return RawReply::not_found("it has no such row"),
            // Which of them came first is the planner's choice, and no rule may rest on that.
            2.. if !is_write => {
                return RawReply::new(State::FailedBeforeEffect, "it has several rows where one was expected");
            }
            _ if self.kept == 0 => return done,
            _ => {}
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
