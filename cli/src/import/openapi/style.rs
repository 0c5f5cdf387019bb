//! Lists and objects in a query or a form, as `style` and `explode` have them.

use serde_json::Value;

use crate::import::draft::{ToolDraft, reference, sent_as};
use crate::import::schema::{flag, text};
use crate::import::types::{Field, Kind};
use crate::import::yaml::Node;

const UNKNOWN_STYLE: &str = "it is an object, in no style that Remit writes. If the system takes `name[key]=value`, \
    make it `json` and send it with `$brackets`. If it takes JSON text, make it `text`";

/// Takes an argument, and sends it under `key`, which is `query` or `form`. `definition` has its `style` and `explode`.
pub(super) fn add(key: &'static str, name: &str, mut field: Field, definition: &Value, draft: &mut ToolDraft) {
    let style = text(definition, "style").unwrap_or("form");
    let explodes = flag(definition, "explode").unwrap_or(style == "form");
    // A form's field that has neither key is an object in JSON by the standard, and in brackets in most systems.
    let is_stated = key == "query" || definition.get("style").or(definition.get("explode")).is_some();
    if style != "deepObject" {
        prefer_a_list(&mut field);
    }
    let separator = match style {
        "form" => Some(","),
        "spaceDelimited" => Some(" "),
        "pipeDelimited" => Some("|"),
        _ => None,
    };

    let wrapper = match (&field.kind, separator) {
        (kind, _) if !kind.is_compound() => None,
        _ if style == "deepObject" => Some("$brackets"),
        (kind, Some(_)) if kind.is_list_of_single_values() => (!explodes).then_some("$join"),
        (Kind::Record(fields), Some(",")) if explodes && is_stated => {
            for (inner_name, inner) in fields {
                let mut inner = Field { optional: inner.optional || field.optional, ..inner.clone() };
                inner.note(format!("A part of `{name}`, whose fields are sent as parameters of their own"));
                field.notes.iter().for_each(|note| inner.note(note));
                if inner.kind.is_compound() && !inner.kind.is_list_of_single_values() {
                    inner.block(UNKNOWN_STYLE);
                }
                add(key, inner_name, inner, &Value::Null, draft);
            }
            return;
        }
        _ => {
            field.block(UNKNOWN_STYLE);
            None
        }
    };

    let argument = reference(&draft.add_argument(key, name, field));
    let with = separator.filter(|separator| *separator != ",").map(|separator| ("with", Node::text(separator)));
    let value = match wrapper {
        Some(form) => Node::map([(form, argument)].into_iter().chain(with)),
        None => argument,
    };
    draft.send(key, sent_as(name, value));
}

/// Of one value or a list of them, the list can send both.
pub(super) fn prefer_a_list(field: &mut Field) {
    if let Kind::Json(forms) = &field.kind
        && forms.iter().all(|form| !form.is_compound() || form.is_list_of_single_values())
        && let Some(list) = forms.iter().find(|form| form.is_list_of_single_values())
    {
        field.kind = list.clone();
        field.notes = vec!["It takes one value or a list. A list of one sends the same".to_owned()];
    }
}
