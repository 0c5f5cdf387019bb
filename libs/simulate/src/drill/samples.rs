//! Values of a type that differ from one serial number to the next.

use regex_syntax::hir::{Class, Hir, HirKind};
use remit_contract::language::value_type::{Field, Type};
use remit_types::json::Json;

pub(super) fn sample(kind: &Type, serial: usize) -> Json {
    Json::String(match kind {
        Type::Id | Type::Text => format!("{serial}-drill"),
        Type::Integer | Type::Decimal | Type::Money => (serial + 1).to_string(),
        Type::Boolean => (serial % 2 == 1).to_string(),
        Type::Enum(values) => values.first().cloned().unwrap_or_default(),
        Type::Email => format!("{serial}@elsewhere.example"),
        Type::Url { .. } => format!("https://elsewhere.example/{serial}"),
        Type::Path => format!("/elsewhere/{serial}"),
        Type::Date => format!("{}-01-01", 2000 + serial % 7_000),
        Type::Datetime => format!("{}-01-01T00:00:00Z", 2000 + serial % 7_000),
        Type::Uuid => format!("00000000-0000-4000-8000-{serial:012x}"),
        Type::Map { of, .. } => return Json::object([("drill", sample(of, serial))]),
        Type::Json => return Json::object([("drill", sample(&Type::Text, serial))]),
        Type::List { of, .. } => return Json::Array(vec![sample(of, serial)]),
        Type::Record(fields) => {
            return Json::object(
                fields.0.iter().map(|(name, field)| (name, fitted(sample(&field.kind, serial), field, serial))),
            );
        }
    })
}

/// `value`, unless `field` has a pattern that it does not match. Then a text that does.
pub(super) fn fitted(value: Json, field: &Field, serial: usize) -> Json {
    let Some(pattern) = &field.pattern else { return value };
    if value.as_text().is_some_and(|text| pattern.is_match(text)) {
        return value;
    }
    let Ok(parsed) = regex_syntax::parse(&pattern.to_string()) else { return value };
    Json::String(matching_text(&parsed, &mut { serial }))
}

/// The digits of `serial` pick among the choices, and are used up as they do.
fn matching_text(pattern: &Hir, serial: &mut usize) -> String {
    let mut pick = |choices: usize| {
        let digit = serial.checked_rem(choices).unwrap_or(0);
        *serial = serial.checked_div(choices).unwrap_or(0);
        digit
    };
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let is_in_class = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let plain = Vec::from_iter(('0'..='z').filter(char::is_ascii_alphanumeric).filter(is_in_class));
            String::from_iter(plain.get(pick(plain.len())).copied().or(class.iter().next().map(|range| range.start())))
        }
        HirKind::Alternation(branches) => {
            branches.get(pick(branches.len())).map(|branch| matching_text(branch, serial)).unwrap_or_default()
        }
        HirKind::Repetition(repeated) => {
            // Four characters tell more calls apart than a drill makes.
            let count = repeated.min.max(repeated.max.unwrap_or(u32::MAX).min(4));
            (0..count).map(|_| matching_text(&repeated.sub, serial)).collect()
        }
        HirKind::Capture(group) => matching_text(&group.sub, serial),
        HirKind::Concat(parts) => parts.iter().map(|part| matching_text(part, serial)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn texts_match_their_pattern_and_differ() {
        for pattern in ["[a-z]([-a-z0-9]*[a-z0-9])?", r"INV-\d{6}", "(web|api)-[A-Z]+"] {
            let field = Field { pattern: Some(pattern.parse().unwrap()), ..Field::required(Type::Id) };
            let texts = BTreeSet::from_iter((0..500).map(|serial| fitted(Json::Null, &field, serial).to_plain_text()));
            assert_eq!(texts.len(), 500, "{pattern}");
            assert!(texts.iter().all(|text| field.pattern.as_ref().unwrap().is_match(text)), "{pattern}");
        }
    }
}
