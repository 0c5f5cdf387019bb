//! Where a reply has a value, a list or a next page. Tools, lookups and reconcile queries share these forms.

use std::collections::BTreeSet;

use remit_config::header_names::is_header_name;
use remit_config::system::{Backend, HttpSystem};
use remit_contract::language::request::{OperationTemplate, ReplyFormat, RequestTemplate};
use remit_contract::terms::paging::{CursorPlace, NextPage};
use remit_contract::terms::reply::{ListPath, MoreSign, ReplyValue};
use remit_types::field_path::{FieldPath, PathStep};
use remit_types::limits::{self, defaults};

use super::compiled_settings::CompiledSettings;
use super::field_paths::{through_lists, to_one_field};
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::{Property, ShortOrLong, Spanned};
use crate::schema::reply::{MoreForm, NextPageForm, RowsForm, ValueForm};

/// They carry a credential, so no rule or agent may read them.
const SECRET_HEADERS: [&str; 3] = ["authorization", "set-cookie", "remit-permit"];

/// Compiles the forms that read the reply to one request.
#[derive(Clone, Copy)]
pub(crate) struct ReplyCompiler<'a> {
    request: &'a RequestTemplate,
    has_headers: bool,
}

impl<'a> ReplyCompiler<'a> {
    pub(crate) fn of(request: &'a RequestTemplate, settings: &CompiledSettings) -> Self {
        let backend = settings.systems.get(&request.system).map(|system| &system.backend);
        Self { request, has_headers: matches!(backend, Some(Backend::Http(HttpSystem { protobuf: None, .. }))) }
    }

    pub(crate) fn is_sql(self) -> bool {
        matches!(self.request.operation, OperationTemplate::Sql { .. })
    }

    pub(crate) fn value(self, form: &Spanned<ValueForm>, diagnostics: &mut Diagnostics) -> Option<ReplyValue> {
        let long = match &form.value {
            ShortOrLong::Short(text) => {
                return to_one_field(&form.with(text.clone()), diagnostics).map(ReplyValue::Field);
            }
            ShortOrLong::Long(long) => long,
        };
        let source = self.field_or_header(&long.field, &long.header, form.span, diagnostics)?;
        Some(match long.parameter.cloned() {
            Some(parameter) => ReplyValue::Parameter { url: Box::new(source), parameter },
            None => source,
        })
    }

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
        if long.total.is_written() || long.offset.is_written() {
            let (Some(total), Some(offset), None) =
                (long.total.spanned(), long.offset.spanned(), key_of_a_value.or(long.unless.key_span))
            else {
                let hint = "write both, and no other key";
                return diagnostics.error(form.span, "`total` and `offset` go together").hint(hint).none();
            };
            let total = field(total.clone(), diagnostics)?;
            return Some(Some(MoreSign::Count { total, offset: field(offset.clone(), diagnostics)? }));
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
        let cursor = self.value(form.cursor.spanned()?, diagnostics)?;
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

    fn field_or_header(
        self,
        field: &Property<String>,
        header: &Property<String>,
        span: SourceSpan,
        diagnostics: &mut Diagnostics,
    ) -> Option<ReplyValue> {
        let name = match (field.spanned(), header.spanned()) {
            (Some(text), None) => return to_one_field(text, diagnostics).map(ReplyValue::Field),
            (None, Some(name)) => name,
            _ => return diagnostics.error(span, "this takes a `field` or a `header`").hint("write one of them").none(),
        };
        if !self.has_headers {
            let hint = "name a field. Only a plain HTTP system's headers are read";
            return diagnostics.error(name.span, "this reply has no headers").hint(hint).none();
        }
        if !is_header_name(name) || SECRET_HEADERS.iter().any(|secret| name.eq_ignore_ascii_case(secret)) {
            let hint = "name a header that holds no credential, in letters, digits, `-` and `_`";
            return diagnostics
                .error(name.span, format!("the header `{}` cannot be read", name.value))
                .hint(hint)
                .none();
        }
        Some(ReplyValue::Header { header: name.value.clone() })
    }
}

/// The field that holds a list. A `[]` at its end changes nothing.
pub(crate) fn rows(form: &Spanned<RowsForm>, diagnostics: &mut Diagnostics) -> Option<ListPath> {
    list_path(form, diagnostics, |text, diagnostics| {
        to_one_field(&text.with(text.strip_suffix("[]").unwrap_or(text).to_owned()), diagnostics)
    })
}

/// Where a lookup's reply has its record.
pub(crate) fn record(form: &Spanned<RowsForm>, diagnostics: &mut Diagnostics) -> Option<ListPath> {
    list_path(form, diagnostics, through_lists)
}

fn list_path(
    form: &Spanned<RowsForm>,
    diagnostics: &mut Diagnostics,
    read: impl Fn(&Spanned<String>, &mut Diagnostics) -> Option<FieldPath>,
) -> Option<ListPath> {
    match &form.value {
        ShortOrLong::Short(text) => read(&form.with(text.clone()), diagnostics).map(ListPath::Required),
        ShortOrLong::Long(long) => {
            let path = read(long.field.spanned()?, diagnostics)?;
            let is_optional = long.optional.cloned() == Some(true);
            Some(if is_optional { ListPath::Optional { optional: path } } else { ListPath::Required(path) })
        }
    }
}

/// The way to each item of `list`.
pub(crate) fn each_of(list: &ListPath) -> FieldPath {
    list.path().join(&[PathStep::Each])
}

/// The paths in the body that paging reads.
pub(crate) fn paging_paths(more: Option<&MoreSign>, next: Option<&NextPage>) -> Vec<FieldPath> {
    let values = more.into_iter().flat_map(MoreSign::values).chain(next.map(|next| &next.cursor));
    values.filter_map(ReplyValue::body_path).cloned().collect()
}

/// If the reply is XML, takes every element that one of `paths` enters as a list for one, and checks their names.
pub(crate) fn declare_xml_paths(
    request: &mut RequestTemplate,
    paths: &[FieldPath],
    span: SourceSpan,
    diagnostics: &mut Diagnostics,
) {
    let OperationTemplate::Http(http) = &mut request.operation else { return };
    let ReplyFormat::Xml { lists } = &mut http.reply else { return };
    lists.extend(paths.iter().flat_map(lists_along));
    if let Some(name) = paths.iter().flat_map(FieldPath::names).find(|name| name.contains(':')) {
        let hint = "leave its prefix out: each reply may choose its own";
        diagnostics.error(span, format!("`{name}` would never be found in XML")).hint(hint);
    }
}

/// The lists that `path` enters, each by its names from the root.
pub(crate) fn lists_along(path: &FieldPath) -> BTreeSet<Vec<String>> {
    let mut names = Vec::new();
    let mut lists = BTreeSet::new();
    for step in path.steps() {
        if let PathStep::Field(name) = step {
            names.push(name.clone());
        } else {
            lists.insert(names.clone());
        }
    }
    lists
}
