//! What a value's name suggests where its schema says only text or a number. Each guess is marked as one.

use super::union::SEVERAL_TYPES_AS_TEXT;
use super::{Amount, Field, Kind};
use crate::import::names::snake_case;
use crate::import::schema::Schema;

/// The last word of a name for an amount.
const MONEY: &str = "amount amounts balance cents cost fee pence price subtotal total";
/// With one of these, a name is about an amount and holds none.
const NOT_MONEY: &str =
    "basis bps code count currency description display id ids mode name percent percentage rate type";
const MINOR_UNITS: [&str; 5] = ["in minor unit", "in [minor unit", "in cents", "in pence", "smallest currency unit"];
const PATHS: &str = "dir directory filepath path paths";

/// The name to guess by. A `value` beside a currency is an amount.
pub(super) fn meaning_of<'a>(name: &'a str, mut siblings: impl Iterator<Item = &'a str>) -> &'a str {
    let is_currency = |sibling: &str| sibling.to_lowercase().starts_with("currency");
    if name.eq_ignore_ascii_case("value") && siblings.any(is_currency) { "amount" } else { name }
}

pub(super) fn by_name(name: &str, schema: &Schema<'_>, may_move_money: bool, field: &mut Field) {
    let name = snake_case(name);
    let words = Vec::from_iter(name.split('_'));
    let last = words.last().copied().unwrap_or_default();
    let is_described_as_money =
        field.kind == Kind::Integer && schema.text("description").is_some_and(names_minor_units);
    if may_move_money && (names_money(&words) || is_described_as_money && !is_in(NOT_MONEY, last)) {
        // Text called `price` or `balance` is as often the id of one.
        let is_numeral = words.contains(&"amount") || seems_a_numeral(schema);
        mark_money(&mut field.kind, is_numeral);
        if field.kind.holds_money() {
            field.pattern = None;
            // They are in the system's units, and a model gives money in whole ones.
            field.description.clear();
            return;
        }
    }

    let kind = match &mut field.kind {
        Kind::List { of, .. } => of,
        other => other,
    };
    if *kind != Kind::Text || field.notes.iter().any(|note| note == SEVERAL_TYPES_AS_TEXT) {
        return;
    }
    *kind = match last {
        "uuid" | "uuids" | "guid" | "guids" if field.pattern.is_none() => Kind::Uuid,
        "email" | "emails" => Kind::Email,
        "url" | "urls" => Kind::Url,
        _ if is_in(PATHS, last) => Kind::Path,
        _ => return,
    };
    let note = format!("`{}` is a guess from its name. If that is wrong, write `text`", kind.name());
    field.note(note);
}

fn names_money(words: &[&str]) -> bool {
    let last = words.iter().rfind(|word| **word != "decimal").copied().unwrap_or_default();
    (is_in(MONEY, last) || words.contains(&"amount")) && !words.iter().any(|word| is_in(NOT_MONEY, word))
}

/// Whether a description says what an amount is counted in.
pub(in crate::import) fn names_minor_units(description: &str) -> bool {
    let description = description.to_lowercase();
    MINOR_UNITS.iter().any(|words| description.contains(words))
}

fn seems_a_numeral(schema: &Schema<'_>) -> bool {
    matches!(schema.text("format"), Some("decimal" | "double" | "float" | "money" | "number"))
        || schema.text("example").is_some_and(|example| example.parse::<f64>().is_ok())
        || schema.text("pattern").is_some_and(|pattern| pattern.contains(r"\.") || pattern.contains("[.]"))
}

fn mark_money(kind: &mut Kind, text_counts: bool) {
    match kind {
        Kind::Integer => *kind = Kind::Money(Amount::Integer),
        Kind::Decimal => *kind = Kind::Money(Amount::Number),
        Kind::Text if text_counts => *kind = Kind::Money(Amount::Text),
        Kind::List { of, .. } | Kind::Map(of) => mark_money(of, text_counts),
        Kind::Json(kinds) => kinds.iter_mut().for_each(|kind| mark_money(kind, text_counts)),
        _ => {}
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}
