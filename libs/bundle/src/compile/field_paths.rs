//! The path to a field of a system's reply, as a bundle writes it.

use remit_contract::language::reference::ReferenceStep;
use remit_types::field_path::FieldPath;

use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;

const QUOTING: &str = "A key that really has a dot or a bracket goes in double quotes, as in `'\"a.b\"'`";

/// A path that may go through lists, such as `lines[].amount`.
pub(crate) fn through_lists(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<FieldPath> {
    Some(from_steps(&steps(text, diagnostics)?))
}

/// A path to one field, such as `metadata.reference`.
pub(crate) fn to_one_field(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<FieldPath> {
    let steps = steps(text, diagnostics)?;
    if steps.contains(&ReferenceStep::Each) {
        let hint = format!("name one field, with no `[]`. {QUOTING}");
        return diagnostics.error(text.span, format!("`{}` would be taken for a name", text.value)).hint(hint).none();
    }
    Some(from_steps(&steps))
}

/// The name of a field at the top of a record.
pub(crate) fn top_level(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<String> {
    if let Some([ReferenceStep::Field(name)]) = parse(text).as_deref() {
        return Some(name.clone());
    }
    let hint = format!("list each field at the top of the record or row, which is returned whole. {QUOTING}");
    diagnostics.error(text.span, format!("`{}` would be taken for a name", text.value)).hint(hint).none()
}

/// With each `[]` at the end of the name before it.
pub(crate) fn from_steps(steps: &[ReferenceStep]) -> FieldPath {
    let mut fields: Vec<String> = Vec::new();
    for step in steps {
        match (step, fields.last_mut()) {
            (ReferenceStep::Field(name), _) => fields.push(name.clone()),
            (ReferenceStep::Each, Some(list)) => list.push_str("[]"),
            (ReferenceStep::Each, None) => fields.push("[]".to_owned()),
            (ReferenceStep::Keys, _) => {}
        }
    }
    fields.into_iter().collect()
}

fn steps(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<Vec<ReferenceStep>> {
    parse(text).or_else(|| {
        let hint = format!("write names with dots between them, or `.` for the whole reply. {QUOTING}");
        diagnostics.error(text.span, format!("`{}` is not the way to a field", text.value)).hint(hint).none()
    })
}

fn parse(text: &str) -> Option<Vec<ReferenceStep>> {
    // The spellings of JSONPath and of JSON Pointer would be taken for names.
    if text.starts_with("$.") || text.starts_with('/') {
        return None;
    }
    let mut steps = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix("[]") {
            steps.push(ReferenceStep::Each);
            rest = after;
        } else if let Some(after) = rest.strip_prefix('.') {
            rest = after;
        } else if let Some(quoted) = rest.strip_prefix('"') {
            let (name, after) = quoted.split_once('"')?;
            steps.push(ReferenceStep::Field(name.to_owned()));
            rest = after;
        } else {
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            if name.is_empty() || name == "*" {
                return None;
            }
            steps.push(ReferenceStep::Field(name.to_owned()));
            rest = after;
        }
    }
    Some(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_names_with_dots_between_them() {
        let field = |name: &str| ReferenceStep::Field(name.to_owned());
        for (text, steps) in [
            (".", Some(vec![])),
            ("metadata.reference", Some(vec![field("metadata"), field("reference")])),
            ("lines[].amount", Some(vec![field("lines"), ReferenceStep::Each, field("amount")])),
            (r#""a.b".c"#, Some(vec![field("a.b"), field("c")])),
            ("$.items", None),
            ("/data/id", None),
            ("lines[0]", None),
            ("lines.*", None),
            (r#""unclosed"#, None),
        ] {
            assert_eq!(parse(text), steps, "{text}");
        }
    }
}
