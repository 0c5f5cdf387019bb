//! The digest that pins a tool's input schema. The order of a `required` list means nothing, and servers that keep it in
//! a set give another each time that they start.

use std::sync::LazyLock;

use remit_types::cache::Cache;
use remit_types::digest::Digest;
use remit_types::json::Json;

/// The most orders in which a schema is tried against a pin: all of those of seven names.
const MAX_ORDERS: usize = 5_040;
/// The most text that is hashed in those tries.
const MAX_SEARCH_BYTES: usize = 16 * 1024 * 1024;
const SEARCH_CACHE_BYTES: usize = 256 * 1024;
/// Their values are data, in which `required` is no keyword.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];
/// Their keys are names, and no keywords.
const MAP_KEYWORDS: [&str; 5] = ["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];

/// What each search found, by the sorted schema's digest and the pin, since a tool is checked before each call.
static SEARCHES: LazyLock<Cache<(Digest, Digest), bool>> = LazyLock::new(|| Cache::new(SEARCH_CACHE_BYTES));

/// Of `schema` as it stands.
pub(super) fn digest(schema: &Json) -> Digest {
    Digest::of("mcp-schema", [schema.to_string()])
}

/// `schema`, with each `required` list in order.
pub(super) fn sorted(schema: &Json) -> Json {
    let mut sorted = schema.clone();
    for list in required_lists(&mut sorted) {
        list.sort();
    }
    sorted
}

/// Whether `pinned` is the digest of `schema` with its `required` lists in some order.
///
/// A pin may have been made from the order that the server had that day. A digest does not tell which that was, so
/// the others are tried, within a bound.
pub(super) fn matches(schema: &Json, pinned: Digest) -> bool {
    let sorted = sorted(schema);
    let sorted_digest = digest(&sorted);
    if sorted_digest == pinned || digest(schema) == pinned {
        return true;
    }
    let key = (sorted_digest, pinned);
    SEARCHES.get(&key).unwrap_or_else(|| {
        let is_found = search(sorted, pinned);
        SEARCHES.insert(key, is_found, size_of::<(Digest, Digest)>());
        is_found
    })
}

fn search(mut schema: Json, pinned: Digest) -> bool {
    for _ in 0..MAX_ORDERS.min(MAX_SEARCH_BYTES / schema.to_string().len()) {
        // As in an odometer, a list that comes round to its first order moves the next one on.
        if !required_lists(&mut schema).into_iter().any(|list| next_order(list)) {
            return false;
        }
        if digest(&schema) == pinned {
            return true;
        }
    }
    false
}

/// Puts `list` in the next order, as a dictionary would have them. After the last it sorts it, and gives `false`.
fn next_order(list: &mut [Json]) -> bool {
    let Some(pivot) = list.windows(2).rposition(|pair| pair.first() < pair.last()) else {
        list.reverse();
        return false;
    };
    let successor = list.iter().rposition(|item| Some(item) > list.get(pivot)).unwrap_or(pivot);
    list.swap(pivot, successor);
    list.split_at_mut(pivot + 1).1.reverse();
    true
}

fn required_lists(schema: &mut Json) -> Vec<&mut Vec<Json>> {
    let keywords = match schema {
        Json::Object(keywords) => keywords,
        Json::Array(schemas) => return schemas.iter_mut().flat_map(required_lists).collect(),
        _ => return Vec::new(),
    };
    let mut lists = Vec::new();
    for (keyword, value) in keywords.iter_mut().filter(|(keyword, _)| !DATA_KEYWORDS.contains(&keyword.as_str())) {
        if keyword == "required" {
            if let Json::Array(names) = value {
                lists.push(names);
            }
        } else if MAP_KEYWORDS.contains(&keyword.as_str()) {
            if let Json::Object(schemas) = value {
                lists.extend(schemas.values_mut().flat_map(required_lists));
            }
        } else {
            lists.extend(required_lists(value));
        }
    }
    lists
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema(text: &str) -> Json {
        Json::parse(&text.replace('\'', "\"")).unwrap()
    }

    #[test]
    fn only_the_order_of_a_required_list_may_differ_from_what_was_pinned() {
        for (pinned, listed, is_same) in [
            ("{'required':['b','c','a']}", "{'required':['b','c','a']}", true),
            ("{'required':['a','b']}", "{'required':['b','a']}", true),
            ("{'required':['g','f','e','d','c','b','a']}", "{'required':['b','a','c','d','e','f','g']}", true),
            (
                "{'required':['b','a'],'properties':{'default':{'anyOf':[{'required':['z','x','y']}]}}}",
                "{'required':['a','b'],'properties':{'default':{'anyOf':[{'required':['y','z','x']}]}}}",
                true,
            ),
            ("{'required':['b','a']}", "{'required':['a']}", false),
            ("{'required':['b','a']}", "{'required':['a','c']}", false),
            ("{'required':['b','a']}", "{'required':['a','b'],'type':'object'}", false),
            ("{'default':{'required':['a','b']}}", "{'default':{'required':['b','a']}}", false),
            ("{'prefixItems':[{'const':1},{'const':2}]}", "{'prefixItems':[{'const':2},{'const':1}]}", false),
        ] {
            assert_eq!(matches(&schema(listed), digest(&schema(pinned))), is_same, "{pinned} and {listed}");
        }
    }

    #[test]
    fn a_list_too_long_to_search_matches_a_pin_of_its_own_order_or_of_the_sorted_one() {
        let of = |names: &str| {
            let names = names.chars().map(|name| Json::String(name.to_string()));
            Json::object([("required", Json::Array(names.collect()))])
        };
        let listed = of("lkjihgfedcab");
        assert!(matches(&listed, digest(&listed)));
        assert!(matches(&listed, digest(&of("abcdefghijkl"))));
        assert!(!matches(&listed, digest(&of("lkjihgfedcba"))));
    }
}
