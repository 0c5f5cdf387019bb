//! A list that many values are looked for in, so that `each: {in: ..}` need not scan it for each.

use std::collections::HashMap;

use super::address::Email;
use super::compare::is_equal;
use super::uuid_spelling::parse_uuid;
use super::value::{Value, decimal_of};

/// Items by a key that every equal id, number or address shares. Equality itself is still [`is_equal`]'s to say.
pub(crate) struct ValueIndex(HashMap<Option<String>, Vec<Value>>);

impl ValueIndex {
    pub(crate) fn new(items: Vec<Value>) -> Self {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        for item in items {
            by_key.entry(key(&item)).or_default().push(item);
        }
        Self(by_key)
    }

    pub(crate) fn contains(&self, value: &Value) -> bool {
        let is_match = |item: &Value| is_equal(value, item) == Some(true);
        match key(value) {
            None => self.0.values().flatten().any(is_match),
            own => [own, None].iter().filter_map(|key| self.0.get(key)).flatten().any(is_match),
        }
    }
}

fn key(value: &Value) -> Option<String> {
    if matches!(value, Value::Url(_) | Value::Path(_)) {
        return None;
    }
    if let Some(uuid) = value.as_text().and_then(parse_uuid) {
        return Some(uuid.to_string());
    }
    let text = || value.as_text().map(|text| text.parse().map_or(text.to_owned(), |email: Email| email.to_string()));
    decimal_of(value).map(|number| number.to_string()).or_else(text)
}
