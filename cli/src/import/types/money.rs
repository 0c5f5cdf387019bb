//! The amounts among a tool's arguments. One call writes all its money in one form.

use super::{Amount, Field, Fields, Kind};

/// A description with one of these speaks of the system's units. A model gives money in whole ones.
const UNIT_WORDS: [&str; 5] = ["cent", "integer", "minor", "pence", "unit"];

/// Keeps as `money` the amounts that are written like the outermost one, and returns how that is.
pub(in crate::import) fn settle(arguments: &mut Fields) -> Option<Amount> {
    let (_, form) = arguments.values().filter_map(|field| outermost(&field.kind)).min()?;
    settle_fields(arguments, form);
    Some(form)
}

/// The depth and the form of the nearest amount.
fn outermost(kind: &Kind) -> Option<(usize, Amount)> {
    let (depth, form) = match kind {
        Kind::Money(form) => return Some((0, *form)),
        Kind::List { of, .. } => outermost(of)?,
        Kind::Record(fields) => fields.values().filter_map(|field| outermost(&field.kind)).min()?,
        _ => return None,
    };
    Some((depth + 1, form))
}

fn settle_fields(fields: &mut Fields, form: Amount) {
    for (name, field) in fields {
        if name.to_lowercase().starts_with("currency") && matches!(field.kind, Kind::Text | Kind::Enum(_)) {
            field.note("TODO: amounts are counted in the tool's `currency`. Point that here, or pin this to it");
        }
        settle_field(field, form);
    }
}

fn settle_field(field: &mut Field, form: Amount) {
    let mut kind = &mut field.kind;
    while let Kind::List { of, .. } = kind {
        kind = of;
    }
    match kind {
        Kind::Record(fields) => {
            settle_fields(fields, form);
            if field.kind.holds_money() {
                withhold_units(field);
            }
        }
        Kind::Money(own) if *own == form => {
            let plain = form.as_plain().name();
            field.note(format!("`money` is a guess, and is above zero. If that is wrong, write `{plain}`"));
            withhold_units(field);
        }
        Kind::Money(own) => {
            *kind = own.as_plain();
            field.note(
                "TODO: it seems to be money in another form than this call's, so no cost covers it. Delete it if so",
            );
        }
        _ => {}
    }
}

fn withhold_units(field: &mut Field) {
    if UNIT_WORDS.iter().any(|word| field.description.to_lowercase().contains(word)) {
        let description = std::mem::take(&mut field.description);
        field.note(format!("Kept from the model, which gives whole units: {description}"));
    }
}
