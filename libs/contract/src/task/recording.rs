//! Keeps what a decision read of each record, so that it can be replayed.

use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::LookupName;
use remit_types::recorded::{DataSources, RecordedFields, RecordedLookups};

use crate::language::reference::{ReferenceStep, Root};
use crate::terms::lookup::{Lookup, RecordCurrency};
use crate::terms::profile::Terms;

/// The bindings that read records, the lookups, and the fields that each tool returns.
pub fn data_sources(terms: &Terms) -> DataSources {
    let read =
        terms.bindings.iter().filter(|binding| binding.value.depends_on(&|root| matches!(root, Root::Lookup(..))));
    let digest = |lookup| Digest::of("lookup", serde_json::to_string(lookup).ok());
    DataSources {
        bindings: read.map(|binding| (binding.name.clone(), binding.value.to_string())).collect(),
        lookups: terms.lookups.iter().map(|(name, lookup)| (name.clone(), digest(lookup))).collect(),
        fields: terms.grants.iter().map(|(name, grant)| (name.clone(), grant.fields.clone())).collect(),
    }
}

/// Keeps the part of `record` that `steps` lead into, and nothing else of it.
pub(crate) fn note(
    recorded: &mut RecordedLookups,
    (name, lookup): (&LookupName, &Lookup),
    params: &[String],
    record: &Json,
    steps: &[ReferenceStep],
) {
    let index = recorded.0.iter().position(|kept| kept.lookup == *name && kept.params == params).unwrap_or_else(|| {
        recorded.0.push(RecordedFields { lookup: name.clone(), params: params.to_vec(), fields: Json::Null });
        recorded.0.len() - 1
    });
    let Some(kept) = recorded.0.get_mut(index).filter(|_| *record != Json::Null) else { return };
    let currency = match lookup.minor_units.as_ref().map(|units| &units.currency) {
        Some(RecordCurrency::Field(field)) => field.get(record).map(|code| field.wrap(code.clone())),
        _ => None,
    };
    [extract(record, steps)].into_iter().chain(currency).for_each(|more| merge(&mut kept.fields, more));
}

/// An empty object stands for a value that is there and was not read.
fn extract(json: &Json, steps: &[ReferenceStep]) -> Json {
    let unread = || Json::Object([].into());
    match (json, steps) {
        (_, []) | (Json::Null, _) => json.clone(),
        (Json::Object(_), [ReferenceStep::Field(name), rest @ ..]) => {
            Json::object([(name, extract(json.get(name).unwrap_or(&Json::Null), rest))])
        }
        (Json::Array(items), [ReferenceStep::Each, rest @ ..]) => {
            Json::Array(items.iter().map(|item| extract(item, rest)).collect())
        }
        (Json::Object(entries), [ReferenceStep::Keys]) => Json::object(entries.keys().map(|key| (key, unread()))),
        _ => unread(),
    }
}

fn merge(kept: &mut Json, more: Json) {
    match (kept, more) {
        (Json::Object(fields), Json::Object(more)) => {
            more.into_iter().for_each(|(name, value)| merge(fields.entry(name).or_insert(Json::Null), value));
        }
        (Json::Array(items), Json::Array(more)) => {
            items.iter_mut().zip(more).for_each(|(item, value)| merge(item, value))
        }
        (kept, Json::Object(more)) if more.is_empty() && *kept != Json::Null => {}
        (kept, more) => *kept = more,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_read_is_kept() {
        let record = r#"{"cards": {"k1": {"pan": "4000"}}, "items": [{"sku": "a", "to": "1 High St"}], "note": "x"}"#;
        let record = Json::parse(record).unwrap();
        let field = |name: &str| ReferenceStep::Field(name.into());
        let mut kept = Json::Null;
        for steps in [
            &[field("cards"), ReferenceStep::Keys][..],
            &[field("items"), ReferenceStep::Each, field("sku")],
            &[field("items"), ReferenceStep::Each, field("size")],
            &[field("note"), field("author")],
        ] {
            merge(&mut kept, extract(&record, steps));
        }
        assert_eq!(kept.to_string(), r#"{"cards":{"k1":{}},"items":[{"size":null,"sku":"a"}],"note":{}}"#);
    }
}
