//! Where a reply has a value or a list. Tools, lookups and reconcile queries share these forms.

use std::collections::BTreeSet;

use remit_config::header_names::is_header_name;
use remit_config::system::{Backend, HttpSystem};
use remit_contract::language::request::{OperationTemplate, ReplyFormat, RequestTemplate};
use remit_contract::terms::reply::{ListPath, ReplyValue};
use remit_types::field_path::{FieldPath, PathStep};

use super::compiled_settings::CompiledSettings;
use super::field_paths::{through_lists, to_one_field};
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::{Property, ShortOrLong, Spanned};
use crate::schema::reply::{RowsForm, ValueForm};

/// They carry a credential, so no rule or agent may read them.
const SECRET_HEADERS: [&str; 3] = ["authorization", "set-cookie", "remit-permit"];

/// Compiles the forms that read the reply to one request.
#[derive(Clone, Copy)]
pub(crate) struct ReplyCompiler<'a> {
    pub(super) request: &'a RequestTemplate,
    pub(super) has_headers: bool,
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

    /// The field that holds a list. A `[]` at its end changes nothing.
    pub(crate) fn rows(self, form: &Spanned<RowsForm>, diagnostics: &mut Diagnostics) -> Option<ListPath> {
        self.list_path(form, diagnostics, |text, diagnostics| {
            to_one_field(&text.with(text.strip_suffix("[]").unwrap_or(text).to_owned()), diagnostics)
        })
    }

    /// Where a lookup's reply has its record.
    pub(crate) fn record(self, form: &Spanned<RowsForm>, diagnostics: &mut Diagnostics) -> Option<ListPath> {
        self.list_path(form, diagnostics, through_lists)
    }

    fn list_path(
        self,
        form: &Spanned<RowsForm>,
        diagnostics: &mut Diagnostics,
        read: impl Fn(&Spanned<String>, &mut Diagnostics) -> Option<FieldPath>,
    ) -> Option<ListPath> {
        match &form.value {
            ShortOrLong::Short(text) => read(&form.with(text.clone()), diagnostics).map(ListPath::Required),
            ShortOrLong::Long(long) => {
                let path = read(long.field.spanned()?, diagnostics)?;
                let is_optional = long.optional.cloned() == Some(true);
                let starts_at_root = self.request.has_xml_reply();
                Some(if is_optional {
                    ListPath::Optional { optional: path, starts_at_root }
                } else {
                    ListPath::Required(path)
                })
            }
        }
    }

    pub(super) fn field_or_header(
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

/// The way to each item of `list`.
pub(crate) fn each_of(list: &ListPath) -> FieldPath {
    list.path().join(&[PathStep::Each])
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
