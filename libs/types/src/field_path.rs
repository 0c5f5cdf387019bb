//! The way to one field of a system's reply, written `metadata.reference`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::json::Json;

/// Ends the name of a field that holds a list, as in `lines[].amount`.
pub const LIST_MARK: &str = "[]";

/// The empty path, written `.`, is the reply itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FieldPath(Vec<String>);

impl FieldPath {
    /// Whether it leads to the reply itself.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The fields that [`Self::get`] follows.
    pub fn fields(&self) -> &[String] {
        &self.0
    }

    /// The value that it leads to. It does not enter lists.
    pub fn get<'a>(&self, json: &'a Json) -> Option<&'a Json> {
        self.0.iter().try_fold(json, |json, field| json.get(field))
    }

    /// Puts `value` there, and makes an object of whatever stands in the way.
    pub fn set(&self, json: &mut Json, value: Json) {
        fn set(fields: &[String], json: Json, value: Json) -> Json {
            let Some((field, rest)) = fields.split_first() else { return value };
            let mut entries = if let Json::Object(entries) = json { entries } else { [].into() };
            let inner = entries.remove(field).unwrap_or(Json::Null);
            entries.insert(field.clone(), set(rest, inner, value));
            Json::Object(entries)
        }
        *json = set(&self.0, std::mem::replace(json, Json::Null), value);
    }

    /// The smallest reply that has `value` there.
    pub fn wrap(&self, value: Json) -> Json {
        let mut json = Json::Null;
        self.set(&mut json, value);
        json
    }

    /// The fields along it, whichever of them hold lists.
    pub fn names(&self) -> Vec<String> {
        let names = self.0.iter().map(|field| field.trim_end_matches(LIST_MARK));
        names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    /// Visits every value that it leads to. Each list on the way, or at its end, is entered whether or not the path
    /// marks it, so that no amount is passed over for a missing `[]`.
    pub fn visit_each(&self, json: &mut Json, visit: &mut dyn FnMut(&mut Json)) {
        visit_each(&self.names(), json, visit);
    }
}

fn visit_each(names: &[String], json: &mut Json, visit: &mut dyn FnMut(&mut Json)) {
    match (json, names.split_first()) {
        (Json::Array(items), _) => items.iter_mut().for_each(|item| visit_each(names, item, visit)),
        (found, None) => visit(found),
        (Json::Object(entries), Some((name, rest))) => {
            for (key, entry) in entries {
                if key.trim_end_matches(LIST_MARK) == name {
                    visit_each(rest, entry, visit);
                }
            }
        }
        _ => {}
    }
}

impl FromIterator<String> for FieldPath {
    fn from_iter<T: IntoIterator<Item = String>>(fields: T) -> Self {
        Self(fields.into_iter().collect())
    }
}

impl From<&str> for FieldPath {
    fn from(text: &str) -> Self {
        Self(text.split('.').filter(|field| !field.is_empty()).map(str::to_owned).collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() { f.write_str(".") } else { f.write_str(&self.0.join(".")) }
    }
}
