//! The path to a field of a system's reply, as a bundle writes it.

use std::collections::BTreeSet;

use remit_types::field_path::{FieldPath, PathStep};

use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;

const QUOTING: &str = "A key that really has a dot or a bracket goes in double quotes, as in `'\"a.b\"'`";

/// A path that may go through lists, such as `lines[].amount`.
pub(crate) fn through_lists(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<FieldPath> {
    let Ok(path) = text.parse::<FieldPath>() else {
        let hint = format!("write it like `a.b`, `items[].sku` or `items[0]`, or `.` for the whole reply. {QUOTING}");
        return diagnostics.error(text.span, format!("`{}` is not the way to a field", text.value)).hint(hint).none();
    };
    // OData and JSON-LD have such keys, and an XML attribute has nothing inside it.
    if text.starts_with('@') && text.contains('.') {
        return diagnostics
            .error(text.span, format!("`{}` would be taken for a path", text.value))
            .hint(QUOTING)
            .none();
    }
    Some(path)
}

/// A path to one field, such as `metadata.reference` or `payments[0].id`.
pub(crate) fn to_one_field(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<FieldPath> {
    let path = through_lists(text, diagnostics)?;
    if path.enters_each_item() {
        let hint = format!("name one field, with `[0]` or `[-1]` in place of `[]`. {QUOTING}");
        return diagnostics.error(text.span, format!("`{}` leads to many values", text.value)).hint(hint).none();
    }
    Some(path)
}

/// What grants and rules call the returned field at `path`.
pub(crate) fn name_of(path: &FieldPath) -> String {
    if let [PathStep::Field(name)] = path.steps() { name.clone() } else { path.to_string() }
}

/// The name that `text` stands for, however its path is spelled. It may be none of `returned`.
pub(crate) fn returned_name(text: &str, returned: &BTreeSet<String>) -> String {
    match text.parse() {
        Ok(path) if !returned.contains(text) => name_of(&path),
        _ => text.to_owned(),
    }
}
