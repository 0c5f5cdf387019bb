//! Keeps what a decision read of each record, so that it can be replayed.

use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::LookupName;
use remit_types::recorded::{DataSources, RecordedFields, RecordedLookups};

use crate::language::reference::{ReferenceStep, follow_untyped};
use crate::language::request::{KeyOrder, OperationTemplate};
use crate::terms::lookup::Lookup;
use crate::terms::profile::Terms;

/// The bindings that read records, the lookups, and the fields that each tool returns.
pub fn data_sources(terms: &Terms) -> DataSources {
    let read = terms.bindings.iter().filter(|binding| binding.value.depends_on_lookup());
    DataSources {
        bindings: read.map(|binding| (binding.name.clone(), binding.value.to_string())).collect(),
        lookups: terms.lookups.iter().map(|(name, lookup)| (name.clone(), digest_of(lookup))).collect(),
        fields: terms.grants.iter().map(|(name, grant)| (name.clone(), grant.fields.clone())).collect(),
    }
}

/// The order of a request's keys does not change which record it finds.
fn digest_of(lookup: &Lookup) -> Digest {
    let mut lookup = lookup.clone();
    if let OperationTemplate::Http(http) = &mut lookup.call.operation {
        http.query_order = KeyOrder::default();
        http.body_order = KeyOrder::default();
    }
    Digest::of("lookup", serde_json::to_string(&lookup).ok())
}

/// Keeps the part of `record` that `steps` lead into, and nothing else of it.
pub(super) fn note(
    recorded: &mut RecordedLookups,
    name: &LookupName,
    lookup: &Lookup,
    params: &[String],
    record: &Json,
    steps: &[ReferenceStep],
) {
    let is_this_record = |kept: &RecordedFields| kept.lookup == *name && kept.params == params;
    if !recorded.0.iter().any(is_this_record) {
        recorded.0.push(RecordedFields { lookup: name.clone(), params: params.to_vec(), fields: Json::Null });
    }
    // That there was no such record is all there is to keep.
    if *record == Json::Null {
        return;
    }

    let Some(kept) = recorded.0.iter_mut().find(|kept| is_this_record(kept)) else { return };
    merge(&mut kept.fields, extract(record, steps));

    // A replay could not read the record's amounts without their currency.
    if let Some(currency) = lookup.currency_steps()
        && follow_untyped(record, &currency).is_ok()
    {
        merge(&mut kept.fields, extract(record, &currency));
    }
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
        (Json::Array(items), [ReferenceStep::Item(index), rest @ ..]) => {
            let read = index.in_list_of(items.len());
            let kept = |(position, item)| if Some(position) == read { extract(item, rest) } else { unread() };
            Json::Array(items.iter().enumerate().map(kept).collect())
        }
        (Json::Object(entries), [ReferenceStep::Keys]) => Json::object(entries.keys().map(|key| (key, unread()))),
        _ => unread(),
    }
}

/// Adds `more` to what is kept of the same record. A value that was read is never replaced by the mark for unread.
fn merge(kept: &mut Json, more: Json) {
    match (kept, more) {
        (Json::Object(fields), Json::Object(more)) => {
            for (name, value) in more {
                merge(fields.entry(name).or_insert(Json::Null), value);
            }
        }
        (Json::Array(items), Json::Array(more)) => {
            for (item, value) in items.iter_mut().zip(more) {
                merge(item, value);
            }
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
