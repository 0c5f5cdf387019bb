//! The way to a field of a system's reply, as a bundle writes it.

use remit_contract::{FieldPath, Step};

use crate::fault::Faults;
use crate::form::At;

const QUOTING: &str = "A key that really has a dot or a bracket goes in double quotes, as in `'\"a.b\"'`";

/// A path that may go through lists, such as `lines[].amount`.
pub(super) fn through_lists(text: &At<String>, faults: &mut Faults) -> Option<FieldPath> {
    Some(of_steps(&steps(text, faults)?))
}

/// A path to one field, such as `metadata.reference`.
pub(super) fn to_one_field(text: &At<String>, faults: &mut Faults) -> Option<FieldPath> {
    let steps = steps(text, faults)?;
    if steps.contains(&Step::Each) {
        let hint = format!("name one field, with no `[]`. {QUOTING}");
        return faults.error(text.place, format!("`{}` would be taken for a name", text.value)).hint(hint).none();
    }
    Some(of_steps(&steps))
}

/// The name of a field at the top of a record.
pub(super) fn top_level(text: &At<String>, faults: &mut Faults) -> Option<String> {
    if let Some([Step::Field(name)]) = parse(text).as_deref() {
        return Some(name.clone());
    }
    let hint = format!("list each field at the top of the record or row, which is returned whole. {QUOTING}");
    faults.error(text.place, format!("`{}` would be taken for a name", text.value)).hint(hint).none()
}

/// With each `[]` at the end of the name before it.
pub(super) fn of_steps(steps: &[Step]) -> FieldPath {
    let mut fields: Vec<String> = Vec::new();
    for step in steps {
        match (step, fields.last_mut()) {
            (Step::Field(name), _) => fields.push(name.clone()),
            (Step::Each, Some(list)) => list.push_str("[]"),
            (Step::Each, None) => fields.push("[]".to_owned()),
            (Step::Keys, _) => {}
        }
    }
    fields.into_iter().collect()
}

fn steps(text: &At<String>, faults: &mut Faults) -> Option<Vec<Step>> {
    parse(text).or_else(|| {
        let hint = format!("write names with dots between them, or `.` for the whole reply. {QUOTING}");
        faults.error(text.place, format!("`{}` is not the way to a field", text.value)).hint(hint).none()
    })
}

fn parse(text: &str) -> Option<Vec<Step>> {
    // The spellings of JSONPath and of JSON Pointer would be taken for names.
    if text.starts_with("$.") || text.starts_with('/') {
        return None;
    }
    let mut steps = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix("[]") {
            steps.push(Step::Each);
            rest = after;
        } else if let Some(after) = rest.strip_prefix('.') {
            rest = after;
        } else if let Some(quoted) = rest.strip_prefix('"') {
            let (name, after) = quoted.split_once('"')?;
            steps.push(Step::Field(name.to_owned()));
            rest = after;
        } else {
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            if name.is_empty() || name == "*" {
                return None;
            }
            steps.push(Step::Field(name.to_owned()));
            rest = after;
        }
    }
    Some(steps)
}
