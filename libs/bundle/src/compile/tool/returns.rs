//! What a tool gives the agent of a system's reply.

use std::collections::BTreeSet;

use remit_contract::language::request::OperationTemplate;
use remit_contract::terms::tool::{ResultShape, Returns, Tool, TrustedFields};
use remit_types::json::Json;
use remit_types::limits::{self, defaults};

use crate::compile::field_paths::{to_one_field, top_level};
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Property;
use crate::schema::{ReturnsForm, ToolForm};

pub(super) fn compile(key: &Property<ReturnsForm>, diagnostics: &mut Diagnostics) -> Returns {
    let nothing = TrustedFields::Fields(BTreeSet::new());
    let mut returns = Returns {
        shape: ResultShape::Record,
        fields: BTreeSet::new(),
        trusted: nothing,
        max_bytes: defaults::RESULT_BYTES,
        errors: false,
    };
    let Some(form) = key.spanned() else { return returns };
    returns.fields = form.fields.items().iter().filter_map(|text| top_level(text, diagnostics)).collect();
    returns.errors = form.errors.cloned().unwrap_or(false);
    returns.max_bytes = form.max_bytes.cloned().map_or(returns.max_bytes, i64::from);
    if let Some(span) = form.max_bytes.key_span
        && returns.max_bytes > limits::RESULT_BYTES
    {
        diagnostics
            .error(span, format!("a result takes at most {} bytes", limits::RESULT_BYTES))
            .hint("read it in pages");
    }

    if form.text.cloned() == Some(true) {
        if let Some(span) = form.fields.key_span.or(form.rows.key_span) {
            diagnostics.error(span, "a `text` result has no fields or rows").hint("remove one or the other");
        }
        returns.shape = ResultShape::Text;
        returns.fields = ["text".to_owned()].into();
    } else if let Some(rows) = form.rows.spanned() {
        let path = to_one_field(rows, diagnostics).unwrap_or_else(|| ".".into());
        returns.shape =
            ResultShape::Rows { path, max_rows: form.max_rows.cloned().map_or(defaults::MAX_ROWS, i64::from) };
    }
    if let Some(span) = form.max_rows.key_span
        && !form.rows.is_written()
    {
        diagnostics.error(span, "`max_rows` goes with `rows`").hint("name the field that holds the list");
    }

    returns.trusted = match form.trusted.items() {
        [word] if word.to_json() == Json::Bool(true) => TrustedFields::Everything,
        [word] if word.to_json() == Json::Bool(false) => returns.trusted,
        fields => {
            for field in fields.iter().filter(|field| !returns.fields.contains(&field.text)) {
                diagnostics.unknown(field.span, "returned field", &field.text, &returns.fields);
            }
            TrustedFields::Fields(fields.iter().map(|field| field.text.clone()).collect())
        }
    };
    returns
}

pub(super) fn check_rows(form: &ToolForm, tool: &Tool, diagnostics: &mut Diagnostics) {
    let is_sql = matches!(tool.call.operation, OperationTemplate::Sql { .. });
    let fits = matches!(&tool.returns.shape, ResultShape::Record)
        || matches!(&tool.returns.shape, ResultShape::Rows { path, .. } if path.is_empty());
    if let Some(span) = form.returns.key_span
        && is_sql
        && !fits
    {
        diagnostics
            .error(span, "a statement returns rows")
            .hint("write `rows: .` for all of them, or leave it out for one");
    }
}
