//! The names and values of a query, a form or a request's headers.

use std::collections::BTreeMap;

use remit_types::json::Json;

use super::key_order::KeyOrder;
use super::template::{SentValues, Template};

/// Names and values, in order. A name may repeat.
pub(super) type Pairs = Vec<(String, String)>;

/// A list becomes one pair for each item. `None` if a value is missing, would vanish, or would not stay data.
pub(super) fn render(
    templates: &BTreeMap<String, Template>,
    order: &KeyOrder,
    json_of: SentValues<'_>,
) -> Option<Pairs> {
    let mut pairs = Vec::new();
    for (name, template, inner_order) in order.entries(templates) {
        let Some(value) = template.render(json_of).ok()? else { continue };
        let pairs_before = pairs.len();
        match (template, value) {
            (Template::Brackets(_), value) => add_bracketed(name.clone(), &value, inner_order, &mut pairs)?,
            (_, Json::Array(items)) => {
                for item in items {
                    pairs.push((name.clone(), item.as_plain_text()?.to_owned()));
                }
            }
            (_, single) => pairs.push((name.clone(), single.as_plain_text()?.to_owned())),
        }

        // A value that was given and makes no pair is a filter that is not there, which matches everything.
        let is_given = || template.references().into_iter().any(|reference| json_of(reference).is_ok());
        if pairs.len() == pairs_before && is_given() {
            return None;
        }
    }
    Some(pairs)
}

fn add_bracketed(name: String, value: &Json, order: &KeyOrder, pairs: &mut Pairs) -> Option<()> {
    match value {
        Json::Array(items) if items.is_empty() => return None,
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                add_bracketed(format!("{name}[{index}]"), item, order, pairs)?;
            }
        }
        Json::Object(fields) => {
            for (key, field, inner_order) in order.entries(fields) {
                // A model chooses the keys of a map, and must not name another parameter with one.
                if key.is_empty() || key.contains(['[', ']']) {
                    return None;
                }
                add_bracketed(format!("{name}[{key}]"), field, inner_order, pairs)?;
            }
        }
        single => pairs.push((name, single.as_plain_text()?.to_owned())),
    }
    Some(())
}
