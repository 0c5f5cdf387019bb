//! Types as JSON Schema, for models.
//!
//! It uses only the keywords that the makers of models all take, and suits OpenAI's strict mode. A client that turns
//! that on makes every property required, so an optional one also takes `null`. Strict mode has no object with free
//! keys, so one goes as JSON text.

use remit_types::limits;
use remit_types::money::Currency;
use serde_json::{Map, Value, json};

use super::value_type::{Field, Type};

pub(crate) fn object_schema<'a>(
    fields: impl Iterator<Item = (&'a String, &'a Field)>,
    currency: Option<Currency>,
) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, field) in fields {
        properties.insert(name.clone(), field_schema(field, currency));
        if !field.optional {
            required.push(name);
        }
    }
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn field_schema(field: &Field, currency: Option<Currency>) -> Value {
    let mut schema = bare_schema(&field.kind, currency);
    if field.optional {
        schema = nullable(schema);
    }
    // Not the keyword `pattern`: each client has a dialect of its own.
    let pattern = field.pattern.as_ref().map(|pattern| format!("It matches {pattern}"));
    with_description(schema, [field.description.clone(), format_note(&field.kind, currency), pattern])
}

fn bare_schema(kind: &Type, currency: Option<Currency>) -> Value {
    let item_schema = |of| with_description(bare_schema(of, currency), [format_note(of, currency)]);
    let any_of = |types: &[&str]| json!({"anyOf": Vec::from_iter(types.iter().map(|name| json!({"type": name})))});
    match kind {
        Type::Id | Type::Text | Type::Email | Type::Url { .. } | Type::Path | Type::Uuid => json!({"type": "string"}),
        Type::Date | Type::Datetime | Type::Map { .. } => json!({"type": "string"}),
        Type::Integer => json!({"type": "integer"}),
        Type::Decimal => json!({"type": "number"}),
        Type::Boolean => json!({"type": "boolean"}),
        Type::Enum(values) => json!({"type": "string", "enum": values}),
        // Text comes first, since no client rounds that.
        Type::Money => any_of(&["string", "number"]),
        Type::Json => any_of(&["string", "number", "boolean"]),
        Type::List { of, max_items: limits::LIST_ITEMS } => json!({"type": "array", "items": item_schema(of)}),
        Type::List { of, max_items } => json!({"type": "array", "items": item_schema(of), "maxItems": max_items}),
        Type::Record(fields) => object_schema(fields.0.iter(), currency),
    }
}

/// How a value of this type is written, where its schema does not say.
fn format_note(kind: &Type, currency: Option<Currency>) -> Option<String> {
    Some(match kind {
        Type::Money => {
            let unit = currency.map_or("its currency".to_owned(), |currency| currency.to_string());
            format!("An amount in whole units of {unit}, with no symbol, such as 19.90")
        }
        Type::Email => "One email address, with no display name".to_owned(),
        Type::Url { .. } => "A URL".to_owned(),
        Type::Path => "A path".to_owned(),
        Type::Uuid => "A UUID".to_owned(),
        Type::Date => "A date, such as 2027-03-09".to_owned(),
        Type::Datetime => "A date and time with an offset, such as 2027-03-09T14:00:00Z".to_owned(),
        Type::Map { of, .. } => format!("An object, as JSON text. Each value matches {}", bare_schema(of, currency)),
        Type::Json => "Any JSON value. An object or a list goes as JSON text".to_owned(),
        _ => return None,
    })
}

fn nullable(mut schema: Value) -> Value {
    let null_type = json!({"type": "null"});
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.push(null_type);
        return schema;
    }
    json!({"anyOf": [schema, null_type]})
}

fn with_description(mut schema: Value, sentences: impl IntoIterator<Item = Option<String>>) -> Value {
    let joined = |text: String, next: String| format!("{}. {next}", text.trim_end().trim_end_matches('.'));
    if let Some(description) = sentences.into_iter().flatten().reduce(joined)
        && let Value::Object(keywords) = &mut schema
    {
        keywords.insert("description".to_owned(), description.into());
    }
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_optional_also_takes_null() {
        let typed = |name| json!({"type": name});
        for (kind, choices) in [
            (Type::Integer, vec![typed("integer"), typed("null")]),
            (Type::Money, vec![typed("string"), typed("number"), typed("null")]),
        ] {
            assert_eq!(nullable(bare_schema(&kind, None)), json!({"anyOf": choices}));
        }
    }
}
