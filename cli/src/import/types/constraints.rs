//! Patterns, bounds and defaults. A type keeps what it can, and the model is told the rest.

use remit_contract::language::pattern::Pattern;
use remit_types::limits;
use serde_json::Value;

use super::{Field, Kind};
use crate::import::prose::{self, ARGUMENT_CHARS};
use crate::import::schema::Schema;

/// A bound from here on only restates the range of a machine's integer, and tells a model nothing.
const HUGE: f64 = i32::MAX as f64;

pub(super) fn add(schema: &Schema<'_>, field: &mut Field) {
    match &mut field.kind {
        Kind::Text | Kind::Email | Kind::Url | Kind::Path => add_pattern(schema, field),
        Kind::Integer | Kind::Decimal | Kind::Boolean => add_bounds(schema, field),
        Kind::List { max_items, .. } => {
            *max_items = schema.all("maxItems").filter_map(Value::as_u64).min();
            if max_items.take_if(|most| *most > limits::LIST_ITEMS as u64).is_some() {
                field.note(format!(
                    "It takes more items than the {} that Remit does. Split larger calls",
                    limits::LIST_ITEMS
                ));
            }
        }
        _ => {}
    }
    if let Some(default) = schema.get("default").filter(|value| !value.is_null() && *value != "")
        && !field.kind.is_compound()
    {
        tell(field, &format!("Default: {}.", default.as_str().map_or_else(|| default.to_string(), str::to_owned)));
    }
}

fn add_bounds(schema: &Schema<'_>, field: &mut Field) {
    if let Some(values) = schema.values() {
        let values = Vec::from_iter(values.iter().filter(|value| !value.is_null()).map(ToString::to_string)).join(", ");
        tell(field, &format!("One of: {values}."));
        field.note("Only text can be an `enum`. Keep it to its values with `one_of` in a profile");
    }
    for (key, exclusive_key, inclusive, exclusive) in
        [("minimum", "exclusiveMinimum", "At least", "Above"), ("maximum", "exclusiveMaximum", "At most", "Below")]
    {
        // OpenAPI 3.0 has a boolean under the exclusive key, and 3.1 a number.
        let plain = if schema.is(exclusive_key) { exclusive } else { inclusive };
        for (key, words) in [(key, plain), (exclusive_key, exclusive)] {
            if let Some(bound) = schema.get(key).and_then(number).filter(|bound| bound.abs() < HUGE) {
                tell(field, &format!("{words} {bound}."));
            }
        }
    }
    let is_wide = |bound: &Value| number(bound).is_some_and(|bound| bound.abs() > i64::MAX as f64);
    let has_wide_bound = schema.all("minimum").chain(schema.all("maximum")).any(is_wide);
    if field.kind == Kind::Integer && (has_wide_bound || schema.text("format") == Some("uint64")) {
        field.note("It may not fit an `integer`, which has 64 bits and a sign. `decimal` takes 28 digits");
    }
}

/// Some descriptions quote their bounds.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn add_pattern(schema: &Schema<'_>, field: &mut Field) {
    let Some(written) = schema.text("pattern") else { return };
    // JSON Schema looks for a pattern anywhere in the text, and Remit matches all of it.
    let whole = if is_anchored(written) { written.to_owned() } else { format!("(?s:.*)(?:{written})(?s:.*)") };
    if whole.parse::<Pattern>().is_ok() {
        field.pattern = Some(whole);
    } else {
        field.note(format!(
            "Remit cannot run its pattern, so write a simpler one: {}",
            prose::shorten(written, ARGUMENT_CHARS)
        ));
    }
}

/// Whether it can only match a whole text. `^a|b$` can match a part.
fn is_anchored(pattern: &str) -> bool {
    let mut open_groups = 0_usize;
    let mut in_class = false;
    let mut ends_anchored = false;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        ends_anchored = character == '$';
        match character {
            '\\' => _ = characters.next(),
            '[' | ']' => in_class = character == '[',
            _ if in_class => {}
            '(' => open_groups += 1,
            ')' => open_groups = open_groups.saturating_sub(1),
            '|' if open_groups == 0 => return false,
            _ => {}
        }
    }
    pattern.starts_with('^') && ends_anchored
}

fn tell(field: &mut Field, sentence: &str) {
    prose::append(&mut field.description, &prose::shorten_plain(sentence, ARGUMENT_CHARS));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pattern_with_both_ends_is_anchored() {
        for (pattern, expected) in [
            ("^a$", true),
            ("^(a|b)$", true),
            ("^[|(]$", true),
            ("^a|b$", false),
            ("^a", false),
            (r"^a\$", false),
            ("a$", false),
        ] {
            assert_eq!(is_anchored(pattern), expected, "{pattern}");
        }
    }
}
