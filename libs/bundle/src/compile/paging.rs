//! How a reply says that its list goes on, and how the next page is asked for.

use remit_contract::language::request::OperationTemplate;
use remit_contract::terms::paging::{Cursor, CursorPlace, NextPage};
use remit_contract::terms::reply::{MoreSign, PageOffset, ReplyValue};
use remit_types::field_path::FieldPath;
use remit_types::limits::{self, defaults};

use super::field_paths::to_one_field;
use super::reply::ReplyCompiler;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::{Property, ShortOrLong, Spanned};
use crate::schema::reply::{CountWord, LongMoreForm, MoreForm, NextPageForm};

impl ReplyCompiler<'_> {
    /// `Some(None)` for `false`, which says that the list is always whole.
    pub(crate) fn more(self, form: &Spanned<MoreForm>, diagnostics: &mut Diagnostics) -> Option<Option<MoreSign>> {
        let field = |text, diagnostics: &mut _| to_one_field(&text, diagnostics).map(ReplyValue::Field);
        let long = match &form.value {
            ShortOrLong::Short(text) if text == "false" => return Some(None),
            ShortOrLong::Short(text) if text == "true" => {
                let hint = "name the field that says so, such as `more: has_more`";
                return diagnostics.error(form.span, "`more` takes a field, or `false`").hint(hint).none();
            }
            ShortOrLong::Short(text) => {
                return Some(Some(MoreSign::While(field(form.with(text.clone()), diagnostics)?)));
            }
            ShortOrLong::Long(long) => long,
        };
        let key_of_a_value = long.field.key_span.or(long.header.key_span).or(long.optional.key_span);
        if long.total.is_written() || long.offset.is_written() || long.from.is_written() {
            if let Some(span) = key_of_a_value.or(long.unless.key_span) {
                diagnostics.error(span, "this key does not go with `total`").hint("remove one of them");
            }
            return self.count(long, form.span, diagnostics).map(Some);
        }
        if let Some(text) = long.unless.spanned() {
            if let Some(span) = key_of_a_value {
                diagnostics.error(span, "this key does not go with `unless`").hint("remove one of them");
            }
            return Some(Some(MoreSign::Unless { unless: field(text.clone(), diagnostics)? }));
        }
        let value = self.field_or_header(&long.field, &long.header, form.span, diagnostics)?;
        let is_optional = long.optional.cloned() == Some(true);
        Some(Some(if is_optional { MoreSign::Optional { optional: value } } else { MoreSign::While(value) }))
    }

    /// `more` is the sign that goes with it.
    pub(crate) fn next_page(
        self,
        form: &Spanned<NextPageForm>,
        more: Option<&MoreSign>,
        diagnostics: &mut Diagnostics,
    ) -> Option<NextPage> {
        if more.is_none() {
            diagnostics.error(form.span, "a list that is always whole has no next page").hint("set `more`");
        }
        let max_pages = form.max_pages.cloned().unwrap_or(defaults::MAX_PAGES);
        if !(2..=limits::PAGES).contains(&max_pages) {
            let hint = format!("write a number from 2 to {}", limits::PAGES);
            diagnostics.error(form.span, "`max_pages` is out of range").hint(hint);
        }
        let cursor = self.cursor(form, more, diagnostics)?;
        let (takes_query, takes_json) = match &self.request.operation {
            OperationTemplate::Http(http) => (self.has_headers, http.json.is_some()),
            OperationTemplate::Mcp(_) => (false, true),
            OperationTemplate::Sql { .. } => (false, false),
        };
        let sent_in = match (form.query.get(), form.json.spanned()) {
            (Some(name), None) if takes_query => CursorPlace::Query(name.clone()),
            (None, Some(path)) if takes_json => CursorPlace::Json(to_one_field(path, diagnostics)?),
            _ => {
                let hint = "write `query: NAME` for a query parameter, or `json: PATH` for a field of its JSON body";
                return diagnostics.error(form.span, "this request has no such place for a cursor").hint(hint).none();
            }
        };
        Some(NextPage { cursor, sent_in, max_pages })
    }

    fn count(self, form: &LongMoreForm, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<MoreSign> {
        let Some(total) = form.total.spanned() else {
            let hint = "name the field that says how many rows the whole list has";
            return diagnostics.error(span, "`total` is missing").hint(hint).none();
        };
        let total = self.value(total, diagnostics)?;
        let Some(offset) = form.offset.spanned() else {
            if let Some(span) = form.from.key_span {
                diagnostics.error(span, "`from` goes with `offset`").hint("remove it");
            }
            return Some(MoreSign::Count { total, offset: None });
        };
        let value = self.value(offset, diagnostics)?;
        let from = first_number(&form.from, span, diagnostics)?;
        Some(MoreSign::Count { total, offset: Some(PageOffset { value, from }) })
    }

    fn cursor(
        self,
        form: &Spanned<NextPageForm>,
        more: Option<&MoreSign>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Cursor> {
        let count = match (form.cursor.spanned(), form.count.cloned()) {
            (Some(cursor), None) if !form.from.is_written() => {
                return self.value(cursor, diagnostics).map(Cursor::InPage);
            }
            (None, Some(count)) => count,
            _ => {
                let hint = "write `cursor: PATH`, or `count: rows` or `count: pages` with `from`";
                return diagnostics.error(form.span, "this takes a `cursor` or a `count`").hint(hint).none();
            }
        };
        // With any other sign, a wrong `from` would skip a row or a page, and nothing would show it.
        if more.is_some_and(|more| !matches!(more, MoreSign::Count { .. })) {
            diagnostics.error(form.span, "a list that is counted needs its length").hint("write `more: {total: PATH}`");
        }
        let from = first_number(&form.from, form.span, diagnostics)?;
        Some(match count {
            CountWord::Rows => Cursor::RowNumber { from },
            CountWord::Pages => Cursor::PageNumber { from },
        })
    }
}

/// It has no default, since systems differ, and with the wrong one a list would seem to end a row early.
fn first_number(from: &Property<u32>, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<u32> {
    let hint = "write `from: 0` or `from: 1`, as the system numbers its first";
    from.cloned()
        .filter(|from| *from <= 1)
        .or_else(|| diagnostics.error(span, "say where the count starts").hint(hint).none())
}

/// The paths in the body that paging reads.
pub(crate) fn paging_paths(more: Option<&MoreSign>, next: Option<&NextPage>) -> Vec<FieldPath> {
    let signs = more.into_iter().flat_map(MoreSign::values).filter_map(ReplyValue::body_path);
    signs.chain(next.and_then(|next| next.cursor.body_path())).cloned().collect()
}
