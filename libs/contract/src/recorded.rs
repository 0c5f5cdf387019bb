//! The parts of records that a decision read, kept beside its receipt so that it can be replayed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Digest, Json, Lookup, LookupName, RecordCurrency, Root, Step, Terms, ToolName, limits};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded(pub Vec<RecordedFields>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedFields {
    pub lookup: LookupName,
    pub params: Vec<String>,
    /// As the system gave them. `null` if it had no such record.
    pub fields: Json,
}

/// Where a task's bindings, records and results came from. What was recorded stands in only for the same sources.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sources {
    bindings: BTreeMap<String, String>,
    lookups: BTreeMap<LookupName, Digest>,
    fields: BTreeMap<ToolName, BTreeSet<String>>,
}

impl Sources {
    pub fn of(terms: &Terms) -> Self {
        let read = terms.bindings.iter().filter(|it| it.value.draws_on(&|root| matches!(root, Root::Lookup(..))));
        let digest = |lookup| Digest::of("lookup", serde_json::to_string(lookup).ok());
        Self {
            bindings: read.map(|it| (it.name.clone(), it.value.to_string())).collect(),
            lookups: terms.lookups.iter().map(|(name, lookup)| (name.clone(), digest(lookup))).collect(),
            fields: terms.grants.iter().map(|(name, grant)| (name.clone(), grant.fields.clone())).collect(),
        }
    }

    /// The first thing in these that was not `recorded`.
    pub fn beyond(&self, recorded: &Self) -> Option<String> {
        let binding = self.bindings.iter().find(|(name, it)| recorded.bindings.get(*name) != Some(it));
        let lookup = self.lookups.iter().find(|(name, it)| recorded.lookups.get(*name).is_some_and(|own| own != *it));
        let field =
            self.fields.iter().find_map(|(tool, it)| Some((tool, it.difference(recorded.fields.get(tool)?).next()?)));
        (binding.map(|(name, _)| format!("the binding `{name}`")))
            .or(lookup.map(|(name, _)| format!("this form of the lookup `{name}`")))
            .or(field.map(|(tool, field)| format!("the field `{field}` of `{tool}`")))
    }
}

impl Recorded {
    /// Keeps the part of `record` that `steps` lead into, and nothing else of it.
    pub(crate) fn note(
        &mut self,
        (name, lookup): (&LookupName, &Lookup),
        params: &[String],
        record: &Json,
        steps: &[Step],
    ) {
        let index = self.0.iter().position(|it| it.lookup == *name && it.params == params).unwrap_or_else(|| {
            self.0.push(RecordedFields { lookup: name.clone(), params: params.to_vec(), fields: Json::Null });
            self.0.len() - 1
        });
        let Some(kept) = self.0.get_mut(index).filter(|_| *record != Json::Null) else { return };
        let currency = match lookup.minor_units.as_ref().map(|it| &it.currency) {
            Some(RecordCurrency::Field(field)) => field.get(record).map(|code| field.holding(code.clone())),
            _ => None,
        };
        [part(record, steps)].into_iter().chain(currency).for_each(|more| merge(&mut kept.fields, more));
    }

    /// `None` if there is nothing to keep. Where there is too much, see [`Self::was_too_large`].
    pub(crate) fn bounded(self) -> Option<Box<Self>> {
        if self.0.is_empty() {
            return None;
        }
        let fits = serde_json::to_vec(&self).is_ok_and(|json| json.len() <= limits::RECORDED_BYTES);
        Some(Box::new(if fits { self } else { Self::default() }))
    }

    /// Whether records were read, and none is kept.
    pub fn was_too_large(&self) -> bool {
        self.0.is_empty()
    }
}

/// An empty object stands for a value that is there and was not read.
fn part(json: &Json, steps: &[Step]) -> Json {
    let unread = || Json::Object([].into());
    match (json, steps) {
        (_, []) | (Json::Null, _) => json.clone(),
        (Json::Object(_), [Step::Field(name), rest @ ..]) => {
            Json::object([(name, part(json.get(name).unwrap_or(&Json::Null), rest))])
        }
        (Json::Array(items), [Step::Each, rest @ ..]) => Json::Array(items.iter().map(|it| part(it, rest)).collect()),
        (Json::Object(entries), [Step::Keys]) => Json::object(entries.keys().map(|key| (key, unread()))),
        _ => unread(),
    }
}

fn merge(kept: &mut Json, more: Json) {
    match (kept, more) {
        (Json::Object(fields), Json::Object(more)) => {
            more.into_iter().for_each(|(name, it)| merge(fields.entry(name).or_insert(Json::Null), it));
        }
        (Json::Array(items), Json::Array(more)) => items.iter_mut().zip(more).for_each(|(item, it)| merge(item, it)),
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
        let (record, field, mut kept) =
            (Json::parse(record).unwrap(), |name: &str| Step::Field(name.into()), Json::Null);
        for steps in [
            &[field("cards"), Step::Keys][..],
            &[field("items"), Step::Each, field("sku")],
            &[field("items"), Step::Each, field("size")],
            &[field("note"), field("author")],
        ] {
            merge(&mut kept, part(&record, steps));
        }
        assert_eq!(kept.to_string(), r#"{"cards":{"k1":{}},"items":[{"size":null,"sku":"a"}],"note":{}}"#);
    }
}
