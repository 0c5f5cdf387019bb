//! What a tool gives the agent of a system's reply.

use remit_contract::terms::reply::{MoreSign, ReplyValue};
use remit_contract::terms::returns::{ResultShape, Returns, TrustedFields};
use remit_types::field_path::{FieldPath, PathStep};
use remit_types::json::Json;
use remit_types::limits::{self, defaults};

use crate::compile::field_paths::{name_of, returned_name, through_lists};
use crate::compile::reply::{self, ReplyCompiler};
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::{Property, Spanned};
use crate::schema::ReturnsForm;

/// What a result with rows has of its own.
const RESULT_KEYS: [&str; 2] = ["rows", "truncated"];

/// Without a `reply`, as when the call has an error, what depends on its kind of system is left out.
pub(super) fn compile(
    key: &Property<ReturnsForm>,
    reply: Option<ReplyCompiler<'_>>,
    diagnostics: &mut Diagnostics,
) -> Returns {
    let mut returns = Returns::default();
    let Some(form) = key.spanned() else { return returns };
    returns.errors = form.errors.cloned().unwrap_or(false);
    returns.max_bytes = form.max_bytes.cloned().map_or(returns.max_bytes, i64::from);
    if let Some(span) = form.max_bytes.key_span
        && returns.max_bytes > limits::RESULT_BYTES
    {
        diagnostics
            .error(span, format!("a result takes at most {} bytes", limits::RESULT_BYTES))
            .hint("read it in pages");
    }

    for text in form.fields.items() {
        add_field(text, form, &mut returns, diagnostics);
    }
    set_shape(form, reply, &mut returns, diagnostics);
    let Some(reply) = reply else { return returns };
    for item in form.beside.items() {
        if let Some(source) = reply.value(item, diagnostics) {
            add_beside(source, item.span, &mut returns, diagnostics);
        }
    }
    returns.more = form.more.spanned().and_then(|more| reply.more(more, diagnostics)?);
    returns.trusted = trusted(form, &returns, diagnostics);

    if returns.shape == ResultShape::Text && returns.envelope_paths().next().is_some() {
        diagnostics.error(form.span, "a `text` reply has no fields").hint("name a `header`, or list `fields`");
    }
    if matches!(returns.more, Some(MoreSign::Count { .. })) && !form.rows.is_written() {
        diagnostics.error(form.span, "`total` counts rows").hint("name the list under `rows`");
    }
    if reply.is_sql() && !suits_a_statement(&returns) {
        diagnostics
            .error(form.span, "a statement returns rows")
            .hint("write `rows: .` for all of them, or leave it out for one. It has no `beside` or `more`");
    }
    returns
}

/// Every path in the reply that the result is made from.
pub(super) fn paths_in_reply(returns: &Returns) -> Vec<FieldPath> {
    let record =
        if let ResultShape::Rows { list, .. } = &returns.shape { reply::each_of(list) } else { FieldPath::default() };
    let fields = Vec::from_iter(returns.record_paths().iter().map(|path| record.join(path.steps())));
    fields.into_iter().chain(returns.envelope_paths().cloned()).chain([record]).collect()
}

fn add_field(text: &Spanned<String>, form: &ReturnsForm, returns: &mut Returns, diagnostics: &mut Diagnostics) {
    let Some(path) = through_lists(text, diagnostics) else { return };
    if !form.rows.is_written() && !matches!(path.steps(), [PathStep::Field(_), ..]) {
        let hint = "name the record's fields. If the reply is a list, add `rows: .`";
        diagnostics.error(text.span, format!("`{path}` is no field of a record")).hint(hint);
    }
    let name = name_of(&path);
    if !returns.fields.insert(name.clone()) && returns.path_of(&name).as_deref() != Some(&path) {
        name_is_taken(&name, text.span, diagnostics);
    }
    if path != FieldPath::of_field(&name) {
        returns.nested.insert(name, path);
    }
}

fn set_shape(
    form: &ReturnsForm,
    reply: Option<ReplyCompiler<'_>>,
    returns: &mut Returns,
    diagnostics: &mut Diagnostics,
) {
    let max_rows = form.max_rows.cloned().map_or(defaults::MAX_ROWS, i64::from);
    if form.text.cloned() == Some(true) {
        if let Some(span) = form.fields.key_span.or(form.rows.key_span).or(form.max_rows.key_span) {
            diagnostics.error(span, "a `text` result has no fields or rows").hint("remove one or the other");
        }
        returns.shape = ResultShape::Text;
        returns.fields = ["text".to_owned()].into();
    } else if let Some(rows) = form.rows.spanned() {
        if let Some(list) = reply.and_then(|reply| reply.rows(rows, diagnostics)) {
            returns.shape = ResultShape::Rows { list, max_rows };
        }
    } else if form.max_rows.is_written() || returns.nested.values().any(FieldPath::enters_each_item) {
        returns.max_rows_in_record = Some(max_rows);
    }
}

fn add_beside(source: ReplyValue, span: SourceSpan, returns: &mut Returns, diagnostics: &mut Diagnostics) {
    let in_result = source.path_in_result();
    let has_own_place = matches!(in_result.steps(), [PathStep::Field(top), ..] if !RESULT_KEYS.contains(&top.as_str()));
    let problem = match (&returns.shape, &source) {
        (ResultShape::Record, ReplyValue::Field(_)) => Some(("is a field of the record", "list it under `fields`")),
        (ResultShape::Rows { list, .. }, ReplyValue::Field(path)) if list.path().steps().starts_with(path.steps()) => {
            Some(("holds the rows themselves", "name the one field that is wanted, such as the cursor"))
        }
        _ if !has_own_place => Some(("has no place beside the rows", "list it under `fields`, for each row")),
        _ => None,
    };
    if let Some((problem, hint)) = problem {
        diagnostics.error(span, format!("{source} {problem}")).hint(hint);
    }
    let name = name_of(&in_result);
    if !returns.fields.insert(name.clone()) {
        name_is_taken(&name, span, diagnostics);
    }
    returns.beside.insert(name, source);
}

fn name_is_taken(name: &str, span: SourceSpan, diagnostics: &mut Diagnostics) {
    let hint = "grants and rules could not tell them apart. Keep one";
    diagnostics.error(span, format!("two returned fields would be called `{name}`")).hint(hint);
}

fn trusted(form: &ReturnsForm, returns: &Returns, diagnostics: &mut Diagnostics) -> TrustedFields {
    let listed = match form.trusted.items() {
        [word] if word.to_json() == Json::Bool(true) => return TrustedFields::Everything,
        [word] if word.to_json() == Json::Bool(false) => &[],
        fields => fields,
    };
    let name = |field: &Spanned<crate::reader::yaml::YamlScalar>| {
        let name = returned_name(&field.text, &returns.fields);
        if !returns.fields.contains(&name) {
            diagnostics.unknown(field.span, "returned field", &name, &returns.fields);
        }
        name
    };
    TrustedFields::Fields(listed.iter().map(name).collect())
}

fn suits_a_statement(returns: &Returns) -> bool {
    let has_the_shape = match &returns.shape {
        ResultShape::Record => true,
        ResultShape::Rows { list, .. } => list.path().is_empty(),
        ResultShape::Text => false,
    };
    has_the_shape && returns.beside.is_empty() && returns.more.is_none()
}
