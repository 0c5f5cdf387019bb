//! Collects a statement's rows as JSON text, up to what can be used.

use remit_contract::{Json, JsonError, RawJson, State};

use super::Failure;
use crate::reading::{Reading, SMALL_PARSED_BYTES, Unread};
use crate::{Expected, Reply};

pub(super) struct Rows<'a> {
    reading: &'a Reading<'a>,
    /// The rows that are kept, with commas between them. Of a record, only the first.
    text: String,
    kept: i64,
    bytes: usize,
    /// Rows returned, or else rows changed.
    count: u64,
}

impl<'a> Rows<'a> {
    pub(super) fn new(reading: &'a Reading<'a>) -> Self {
        Self { reading, text: String::new(), kept: 0, bytes: 0, count: 0 }
    }

    /// One more than can be used, which shows that there were more.
    pub(super) fn wanted(&self) -> i64 {
        if let Expected::Rows { most } = self.reading.access.expected() { most.saturating_add(1) } else { 2 }
    }

    /// `row` is a JSON object. Gives whether to go on reading: a write must run to its end.
    pub(super) async fn add(&mut self, row: &str) -> Result<bool, Failure> {
        let is_write = self.reading.access.is_write();
        self.count += 1;
        if !self.is_full() {
            require_well_formed(row).map_err(sqlx::Error::decode)?;
            self.bytes += row.len();
            self.kept += 1;
            if !self.is_too_long() && (self.is_list() || self.kept == 1) {
                // A write that waited here could miss its time to commit.
                if is_write {
                    self.reading.take_room_now(row.len());
                } else {
                    self.reading.make_room(row.len()).await?;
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
        self.reading.access.is_write() && self.count > 0
    }

    pub(super) async fn into_reply(mut self) -> Reply {
        let done = Reply::new(State::Committed, "it answered");
        let is_write = self.reading.access.is_write();
        let most_bytes = self.reading.access.most_bytes();
        match self.count {
            0 if is_write => return Reply::new(State::Rejected, "the statement changed no row"),
            _ if self.is_too_long() => {
                self.reading.too_large(Unread::TooLong(most_bytes));
                return Reply { remark: format!("its rows are over {most_bytes} bytes"), ..done };
            }
            _ if self.is_list() => {
                self.text.insert(0, '[');
                self.text.push(']');
            }
            0 => return Reply::not_found("it has no such row"),
            // Which of them came first is the planner's choice, and no rule may rest on that.
            2.. if !is_write => {
                return Reply::new(State::FailedBeforeEffect, "it has several rows where one was expected");
            }
            _ if self.kept == 0 => return done,
            _ => {}
        }
        match self.reading.json(&self.text).await {
            Ok(parsed) => done.with_parsed(parsed),
            Err(problem) => Reply { remark: format!("it answered, and {problem}"), ..done },
        }
    }

    fn is_list(&self) -> bool {
        self.reading.access.expected() != Expected::Record
    }

    fn is_too_long(&self) -> bool {
        self.bytes > self.reading.access.most_bytes()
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
