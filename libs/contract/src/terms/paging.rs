//! Following a list over a bounded number of pages, for a lookup or a reconcile query.

use remit_types::field_path::FieldPath;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::reply::{MoreSign, Reply, ReplyValue};
use crate::language::request::{Operation, SystemRequest};

/// How to ask for a list's next page.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NextPage {
    /// Where a page has the cursor of the next.
    pub cursor: ReplyValue,
    /// Where a request takes it.
    pub sent_in: CursorPlace,
    /// The most pages that are read, the first among them.
    pub max_pages: u32,
}

/// Where a request takes a cursor. It is only ever a value in the bundle's own request, so a system cannot lead Remit
/// and its credential to another address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CursorPlace {
    /// This parameter of its query.
    Query(String),
    /// This field of its JSON body, or of an MCP tool's arguments.
    Json(FieldPath),
}

/// Gives the request for each page of one list in turn.
#[derive(Debug)]
pub struct Pager<'a> {
    more: Option<&'a MoreSign>,
    next: Option<&'a NextPage>,
    first: &'a SystemRequest,
    cursors: Vec<Json>,
    rows_read: usize,
}

/// Why a list cannot be read to its end. A part of it must never pass for the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PagingError {
    /// It goes on past the pages that may be read.
    #[error("the list goes on past the last page that may be read")]
    TooManyPages,
    /// Its pages came too slowly.
    #[error("the list's pages took over {}", limits::PAGING_TIME)]
    TooSlow,
    /// A page does not say whether it is the last.
    #[error("a page lacks the field that `more` names. If the last page does, mark it `optional`")]
    NoSign,
    /// A page does not start where the one before it ended.
    #[error("a page's `offset` is not the number of rows before it")]
    WrongOffset,
    /// A page that is not the last has no new cursor.
    #[error("the list goes on, and its page has no new `cursor`")]
    NoCursor,
}

impl<'a> Pager<'a> {
    /// With no `more`, the list is always whole. With no `next`, only the page that `first` asks for is read.
    pub fn new(more: Option<&'a MoreSign>, next: Option<&'a NextPage>, first: &'a SystemRequest) -> Self {
        Self { more, next, first, cursors: Vec::new(), rows_read: 0 }
    }

    /// The request for the page after `page`, or `None` if that was the last. `rows` is how many it has, and
    /// `elapsed` counts from the first page.
    pub fn after(
        &mut self,
        page: Reply<'_>,
        rows: usize,
        elapsed: Period,
    ) -> Result<Option<SystemRequest>, PagingError> {
        let Some(more) = self.more else { return Ok(None) };
        if matches!(more, MoreSign::Count { offset, .. } if offset.count(page) != Some(self.rows_read)) {
            return Err(PagingError::WrongOffset);
        }
        self.rows_read += rows;
        if !more.has_more(page, rows).ok_or(PagingError::NoSign)? {
            return Ok(None);
        }
        let Some(next) = self.next else { return Err(PagingError::TooManyPages) };
        if self.cursors.len() + 1 >= next.max_pages as usize {
            return Err(PagingError::TooManyPages);
        }
        if elapsed > limits::PAGING_TIME {
            return Err(PagingError::TooSlow);
        }

        let cursor = next.cursor.read(page).ok_or(PagingError::NoCursor)?;
        if cursor == Json::Null || self.cursors.contains(&cursor) {
            return Err(PagingError::NoCursor);
        }
        self.cursors.push(cursor.clone());
        with_cursor(self.first.clone(), &next.sent_in, cursor).map(Some).ok_or(PagingError::NoCursor)
    }
}

fn with_cursor(mut request: SystemRequest, place: &CursorPlace, cursor: Json) -> Option<SystemRequest> {
    match (&mut request.operation, place) {
        (Operation::Http(http), CursorPlace::Query(name)) => {
            http.query.retain(|(other, _)| other != name);
            http.query.push((name.clone(), cursor.as_text()?.to_owned()));
        }
        (Operation::Http(http), CursorPlace::Json(path)) => path.set(http.json.as_mut()?, cursor),
        (Operation::Mcp(mcp), CursorPlace::Json(path)) => path.set(&mut mcp.arguments, cursor),
        _ => return None,
    }
    Some(request)
}
