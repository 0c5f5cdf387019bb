//! The order in which a tool wrote its keys. XML needs it, and so do some JSON APIs that are XML underneath.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use remit_types::json::Json;
use serde::{Deserialize, Serialize, Serializer};

/// The keys of an object in order, each with the order inside its value. That of a list is its items'. Keys that are not
/// listed come last, sorted.
///
/// The order changes nothing of what a request asks for, so all orders are equal. A task can then delegate to one whose
/// tool differs only in that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KeyOrder(Vec<(String, KeyOrder)>);

/// Serialises with its keys in order.
struct OrderedJson<'a>(&'a Json, &'a KeyOrder);

static SORTED: KeyOrder = KeyOrder(Vec::new());

impl KeyOrder {
    /// Whether it is the order that keys have anyway.
    pub fn is_sorted(&self) -> bool {
        self.0.is_sorted_by_key(|(name, _)| name) && self.0.iter().all(|(_, inner)| inner.is_sorted())
    }

    /// An order that suits the items of one list, which may each lack keys that others have.
    pub fn merged(mut self, other: Self) -> Self {
        // Each new key goes just before the one that follows it in `other`.
        let mut position = self.0.len();
        for (name, inner) in other.0.into_iter().rev() {
            if let Some((known, (_, own))) = self.0.iter_mut().enumerate().find(|(_, (own, _))| *own == name) {
                *own = std::mem::take(own).merged(inner);
                position = known;
            } else {
                self.0.insert(position, (name, inner));
            }
        }
        self
    }

    /// `json` as compact text.
    pub fn write(&self, json: &Json) -> serde_json::Result<String> {
        serde_json::to_string(&OrderedJson(json, self))
    }

    /// The entries of `map` in order, each with the order inside it.
    pub(super) fn entries<'a, V>(&'a self, map: &'a BTreeMap<String, V>) -> Vec<(&'a String, &'a V, &'a Self)> {
        let mut unlisted = BTreeMap::from_iter(map);
        let mut entries =
            Vec::from_iter(self.0.iter().filter_map(|(name, inner)| Some((name, unlisted.remove(name)?, inner))));
        entries.extend(unlisted.into_iter().map(|(name, value)| (name, value, &SORTED)));
        entries
    }
}

impl FromIterator<(String, KeyOrder)> for KeyOrder {
    fn from_iter<T: IntoIterator<Item = (String, KeyOrder)>>(keys: T) -> Self {
        Self(keys.into_iter().collect())
    }
}

impl PartialEq for KeyOrder {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for KeyOrder {}

impl PartialOrd for KeyOrder {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for KeyOrder {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl Serialize for OrderedJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self(json, order) if order.0.is_empty() => json.serialize(serializer),
            Self(Json::Array(items), order) => serializer.collect_seq(items.iter().map(|item| Self(item, order))),
            Self(Json::Object(fields), order) => {
                let entries = order.entries(fields).into_iter();
                serializer.collect_map(entries.map(|(name, value, inner)| (name, Self(value, inner))))
            }
            Self(json, _) => json.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order_of(names: &str) -> KeyOrder {
        names.chars().map(|name| (name.to_string(), KeyOrder::default())).collect()
    }

    #[test]
    fn the_items_of_a_list_each_keep_their_order() {
        let order = KeyOrder::from_iter([("z".to_owned(), order_of("cb").merged(order_of("dca")))]);
        let json = Json::parse(r#"{"a": 1.50, "z": [{"b": 1, "c": 1}, {"a": 1, "c": 1, "d": 1}]}"#).unwrap();
        assert_eq!(order.write(&json).unwrap(), r#"{"z":[{"c":1,"b":1},{"d":1,"c":1,"a":1}],"a":1.50}"#);
    }
}
