//! Following a list over a bounded number of pages, for a lookup or a reconcile query.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::field_path::FieldPath;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::reply::{ListPath, MoreSign, PageOffset, Reply, ReplyValue};
use crate::language::request::{Operation, SystemRequest};

/// How to ask for a list's next page.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NextPage {
    /// What names that page.
    pub cursor: Cursor,
    /// Where a request takes it.
    pub sent_in: CursorPlace,
    /// The most pages that are read, the first among them.
    pub max_pages: u32,
}

/// The value that names a list's next page.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cursor {
    /// Each page has it here.
    InPage(ReplyValue),
    /// The number of its first row.
    RowNumber {
        /// The number of the list's first row.
        from: u32,
    },
    /// Its own number.
    PageNumber {
        /// The number of the first page.
        from: u32,
    },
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
    rows: &'a ListPath,
    more: Option<&'a MoreSign>,
    next: Option<&'a NextPage>,
    first: &'a SystemRequest,
    /// Any page that lacks its list is an empty one.
    takes_missing_list: bool,
    cursors: Vec<Json>,
    rows_read: usize,
    /// For a list that says its length: what its first page said, and the rows so far.
    total: Option<usize>,
    seen_rows: BTreeSet<Digest>,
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
    /// A page has no rows, and may be an error that came with 200.
    #[error("a page has no list, and nothing in it shows that it is no error")]
    NoList,
    /// A page does not say whether it is the last.
    #[error("a page lacks the field that `more` names. If the last page does, mark it `optional`")]
    NoSign,
    /// Its pages overlap, leave a gap, or disagree on its length.
    #[error("the pages do not add up to `total`. Either the list has just changed, or `from` or `total` is wrong")]
    WrongCount,
    /// A page that is not the last has no new cursor.
    #[error("the list goes on, and its page has no new `cursor`")]
    NoCursor,
}

impl Cursor {
    /// The part of a page's body that it is read from.
    pub fn body_path(&self) -> Option<&FieldPath> {
        if let Self::InPage(value) = self { value.body_path() } else { None }
    }
}

impl<'a> Pager<'a> {
    /// With no `more`, the list is always whole. With no `next`, only the page that `first` asks for is read.
    pub fn new(
        rows: &'a ListPath,
        more: Option<&'a MoreSign>,
        next: Option<&'a NextPage>,
        first: &'a SystemRequest,
    ) -> Self {
        Self {
            rows,
            more,
            next,
            first,
            takes_missing_list: rows.is_optional(),
            cursors: Vec::new(),
            rows_read: 0,
            total: None,
            seen_rows: BTreeSet::new(),
        }
    }

    /// The same, but `optional` does not vouch for a page that lacks its list. For a search, whose end frees a write.
    pub fn strict(self) -> Self {
        Self { takes_missing_list: false, ..self }
    }

    /// The request for the page after `page`, or `None` if that was the last. `elapsed` counts from the first page.
    pub fn after(&mut self, page: Reply<'_>, elapsed: Period) -> Result<Option<SystemRequest>, PagingError> {
        if !self.goes_on_after(page)? {
            return Ok(None);
        }
        let pages_read = self.cursors.len() + 1;
        let next = self.next.filter(|next| pages_read < next.max_pages as usize).ok_or(PagingError::TooManyPages)?;
        if elapsed > limits::PAGING_TIME {
            return Err(PagingError::TooSlow);
        }

        let number = |from: u32, read: usize| i64::try_from(read + from as usize).ok().map(Json::from);
        let cursor = match &next.cursor {
            Cursor::InPage(value) => value.read(page),
            Cursor::RowNumber { from } => number(*from, self.rows_read),
            Cursor::PageNumber { from } => number(*from, pages_read),
        };
        let cursor = cursor.filter(|cursor| *cursor != Json::Null && !self.cursors.contains(cursor));
        let cursor = cursor.ok_or(PagingError::NoCursor)?;
        self.cursors.push(cursor.clone());
        with_cursor(self.first.clone(), &next.sent_in, cursor).map(Some).ok_or(PagingError::NoCursor)
    }

    fn goes_on_after(&mut self, page: Reply<'_>) -> Result<bool, PagingError> {
        let rows = self.rows_of(page)?;
        let rows_before = self.rows_read;
        self.rows_read += rows.len();
        let goes_on = match self.more {
            None => Some(false),
            Some(MoreSign::Count { total, offset }) => match total.count(page) {
                Some(total) => {
                    // A page that is the whole list may leave its offset out.
                    require_offset(page, offset.as_ref().filter(|_| rows.len() != total), rows_before)?;
                    Some(self.is_short_of(total, rows)?)
                }
                None => None,
            },
            Some(more) => more.has_more(page, rows.len()),
        };
        // A first reply with no body, as with 204, has no place for the sign.
        let is_empty_list = self.cursors.is_empty() && *page.body == Json::Null;
        let goes_on = goes_on.or(is_empty_list.then_some(false)).ok_or(PagingError::NoSign)?;
        Ok(goes_on || page.headers_show_more(self.more, self.rows_read))
    }

    /// An error that comes with 200 has no list either. An empty page has the sign that pages have, or nothing at all.
    fn rows_of<'p>(&self, page: Reply<'p>) -> Result<&'p [Json], PagingError> {
        if let Some(Json::Array(rows)) = self.rows.path().get(page.body) {
            return Ok(rows);
        }
        let has_sign = self.more.is_some_and(|more| more.values().iter().any(|value| value.read(page).is_some()));
        if !self.takes_missing_list && !has_sign && !page.body.is_blank() {
            return Err(PagingError::NoList);
        }
        self.rows.items(page.body).ok_or(PagingError::NoList)
    }

    /// The list is whole once it has `total` different rows. So a wrong `from` shows as a row that repeats.
    fn is_short_of(&mut self, total: usize, rows: &[Json]) -> Result<bool, PagingError> {
        let digests = Vec::from_iter(rows.iter().map(|row| Digest::of("row", [row.to_string()])));
        let repeats_a_row = digests.iter().any(|digest| self.seen_rows.contains(digest));
        self.seen_rows.extend(digests);

        let has_changed = *self.total.get_or_insert(total) != total;
        let is_short = self.rows_read < total;
        if has_changed || repeats_a_row || self.rows_read > total || is_short && rows.is_empty() {
            return Err(PagingError::WrongCount);
        }
        Ok(is_short)
    }
}

fn require_offset(page: Reply<'_>, offset: Option<&PageOffset>, rows_before: usize) -> Result<(), PagingError> {
    if offset.is_some_and(|offset| offset.rows_before(page) != Some(rows_before)) {
        return Err(PagingError::WrongCount);
    }
    Ok(())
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
