//! Reads arguments as models really write them, before they are typed.
//!
//! A model that must fill in every property writes `""` for one that it means to leave out. Many write a list or a
//! record as JSON text. Only for `json` is that also a value of its type, and its schema asks for objects in that way.

use remit_types::json::Json;
use remit_types::json_parts::MemoryLeft;
use remit_types::limits;

use super::value_type::{Field, Fields, Type};

/// `arguments` were parsed from `text`. What is parsed here shares their limit on memory.
pub(crate) fn as_meant(mut arguments: Json, fields: &Fields, text: &str) -> Json {
    let mut memory = MemoryLeft(limits::PARSED_ARGUMENTS_BYTES.saturating_sub(Json::parsed_bytes(text)));
    read_fields(&mut arguments, fields, &mut memory);
    arguments
}

fn read_fields(json: &mut Json, fields: &Fields, memory: &mut MemoryLeft) {
    let Json::Object(given) = json else { return };
    for (name, value) in given {
        let Some(field) = fields.0.get(name) else { continue };
        if value.as_text() == Some("") && is_absent_when_empty(field) {
            *value = Json::Null;
        }
        read_value(value, &field.kind, memory);
    }
}

fn read_value(json: &mut Json, kind: &Type, memory: &mut MemoryLeft) {
    if kind.is_compound()
        && let Json::String(text) = json
        && text.trim_start().starts_with(['[', '{'])
        && memory.take(Json::parsed_bytes(text)).is_ok()
        && let Ok(parsed) = Json::parse(text)
    {
        *json = parsed;
    }
    match (kind, &mut *json) {
        (Type::Record(fields), _) => read_fields(json, fields, memory),
        (Type::List { of, .. }, Json::Array(items)) => items.iter_mut().for_each(|item| read_value(item, of, memory)),
        // No schema asks for a map's values as text, so text there is meant.
        (Type::Map { of, .. }, Json::Object(entries)) if **of != Type::Json => {
            entries.values_mut().for_each(|entry| read_value(entry, of, memory));
        }
        _ => {}
    }
}

fn is_absent_when_empty(field: &Field) -> bool {
    let takes_empty_text = field.kind.parse(&Json::from(""), None).is_ok();
    field.optional && !takes_empty_text
}
