//! The spellings of a UUID. Systems take them all for one id, so once keys and objects must too.

use remit_types::json::Json;
use uuid::Uuid;

use super::value::Value;

const URN_PREFIX: &str = "urn:uuid:";

/// Rewrites a UUID, given its value and the text that it came as.
#[derive(Clone, Copy)]
pub(crate) struct UuidSpelling(fn(Uuid, &str) -> String);

impl UuidSpelling {
    /// The one under which once keys and objects are stored.
    pub(crate) const CANONICAL: Self = Self(|uuid, _| uuid.hyphenated().to_string());

    /// Ledger schema 1 stored a digest of the spelling that was proposed. A digest cannot be respelled, so these are
    /// looked for as well.
    pub(crate) const OTHERS: [Self; 7] = [
        Self(|_, given| given.to_owned()),
        Self(|uuid, _| format!("{:X}", uuid.hyphenated())),
        Self(|uuid, _| format!("{:x}", uuid.simple())),
        Self(|uuid, _| format!("{:X}", uuid.simple())),
        Self(|uuid, _| format!("{:x}", uuid.braced())),
        Self(|uuid, _| format!("{:X}", uuid.braced())),
        Self(|uuid, _| format!("{:x}", uuid.urn())),
    ];

    pub(crate) fn of_text(self, text: &str) -> String {
        parse_uuid(text).map_or_else(|| text.to_owned(), |uuid| self.0(uuid, text))
    }

    pub(crate) fn of_value(self, value: &Value) -> Value {
        match value {
            Value::Text(text) | Value::Uuid(text) => Value::Text(self.of_text(text)),
            Value::List(items) => Value::List(items.iter().map(|item| self.of_value(item)).collect()),
            Value::Record(fields) => {
                Value::Record(fields.iter().map(|(name, field)| (name.clone(), self.of_value(field))).collect())
            }
            Value::Untyped(json) => Value::Untyped(self.of_json(json)),
            other => other.clone(),
        }
    }

    pub(crate) fn of_json(self, json: &Json) -> Json {
        match json {
            Json::String(text) => Json::String(self.of_text(text)),
            Json::Array(items) => Json::Array(items.iter().map(|item| self.of_json(item)).collect()),
            Json::Object(fields) => Json::object(fields.iter().map(|(name, field)| (name, self.of_json(field)))),
            other => other.clone(),
        }
    }
}

pub(super) fn parse_uuid(text: &str) -> Option<Uuid> {
    let bare = match text.split_at_checked(URN_PREFIX.len()) {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case(URN_PREFIX) => rest,
        _ => text,
    };
    Uuid::try_parse(bare).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_uuid_is_one_and_other_ids_keep_their_case() {
        let canonical = "7c9e6679-7425-40de-944b-e07fc1f90ae7";
        for text in [
            canonical,
            "7C9E6679-7425-40de-944B-E07FC1F90AE7",
            "7C9E6679742540DE944BE07FC1F90AE7",
            "{7c9e6679-7425-40de-944b-e07fc1f90ae7}",
            "urn:uuid:7c9e6679-7425-40de-944b-e07fc1f90ae7",
            "URN:UUID:7C9E6679-7425-40DE-944B-E07FC1F90AE7",
        ] {
            assert_eq!(UuidSpelling::CANONICAL.of_text(text), canonical, "{text}");
        }
        assert_eq!(UuidSpelling::CANONICAL.of_text("ch_3AbC"), "ch_3AbC");
    }
}
