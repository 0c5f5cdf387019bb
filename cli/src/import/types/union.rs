//! One type for a value that has several forms. It takes whatever any of them does, or a note says what it leaves out.

use super::{Encoding, Field, Fields, Kind, add_note};
use crate::import::prose::{self, ARGUMENT_CHARS};

pub(super) const SEVERAL_TYPES_AS_TEXT: &str =
    "`text`, as it has several types. To bound it, keep the one that you need";
const SEVERAL_TYPES_AS_JSON: &str = "`json`, as it has several types. For rules to see it, keep the one that you need";
const MIXED: &str =
    "TODO: it has several forms, and this allows any mix of their fields. Keep those of the form that you need";

pub(super) fn join(mut forms: Vec<Field>, encoding: Encoding) -> Field {
    // Form APIs take `""` to clear a value of any type. As `json`, no rule could see that value.
    let is_empty_text = |form: &Field| matches!(&form.kind, Kind::Enum(values) if *values == [""]);
    let has_text = forms.iter().any(|form| matches!(form.kind, Kind::Text | Kind::Enum(_)) && !is_empty_text(form));
    let drops_empty_text = !has_text && forms.iter().any(is_empty_text) && !forms.iter().all(is_empty_text);
    if drops_empty_text {
        forms.retain(|form| !is_empty_text(form));
    }

    let mut field = match forms.len() {
        0 => Field::noted(Kind::Todo, "TODO: no value but null fits its schema. Write its type, or delete it"),
        1 => forms.swap_remove(0),
        _ => join_fields(forms, encoding),
    };
    if drops_empty_text {
        field.note("It also takes \"\". To send that, write it in its place under `call`");
    }
    field
}

fn join_fields(forms: Vec<Field>, encoding: Encoding) -> Field {
    let mut joined = Field { optional: forms.iter().any(|form| form.optional), ..Field::default() };
    if let Some(first) = forms.first() {
        joined.description.clone_from(&first.description);
        joined.pattern = first.pattern.clone().filter(|_| forms.iter().all(|form| form.pattern == first.pattern));
    }
    let mut kinds = Vec::new();
    for form in forms {
        form.notes.iter().for_each(|note| add_note(&mut joined.notes, note));
        kinds.push(form.kind);
    }
    joined.kind = join_kinds(kinds, encoding, &mut joined);
    if joined.kind.is_compound() {
        joined.pattern = None;
    }
    joined
}

/// What is lost is noted on `owner`.
fn join_kinds(kinds: Vec<Kind>, encoding: Encoding, owner: &mut Field) -> Kind {
    if kinds.contains(&Kind::Todo) {
        return Kind::Todo;
    }
    let members = kinds.into_iter().flat_map(|kind| match kind {
        Kind::Json(members) if !members.is_empty() => members,
        other => vec![other],
    });
    let mut distinct = Vec::<Kind>::new();
    for kind in members {
        if !distinct.iter_mut().any(|known| absorb(known, &kind, encoding, owner)) {
            distinct.push(kind);
        }
    }
    if distinct.len() == 1 {
        return distinct.swap_remove(0);
    }
    let is_text = encoding != Encoding::Json && !distinct.iter().any(|kind| kind.is_compound() || kind.holds_money());
    let mixed = Kind::Json(distinct);
    if !is_text {
        owner.note(SEVERAL_TYPES_AS_JSON);
        return mixed;
    }
    prose::append(&mut owner.description, &prose::shorten(&format!("Takes {}.", mixed.outline()), ARGUMENT_CHARS));
    owner.note(SEVERAL_TYPES_AS_TEXT);
    Kind::Text
}

/// Widens `known` to take what `other` does too. `false` if no type but `json` takes both.
fn absorb(known: &mut Kind, other: &Kind, encoding: Encoding, owner: &mut Field) -> bool {
    match (&mut *known, other) {
        (known, other) if known == other => {}
        (Kind::Enum(values), Kind::Enum(more)) => {
            let new = Vec::from_iter(more.iter().filter(|value| !values.contains(value)).cloned());
            values.extend(new);
        }
        (Kind::Integer | Kind::Decimal, Kind::Integer | Kind::Decimal) => *known = Kind::Decimal,
        (Kind::List { of, max_items }, Kind::List { of: other_of, max_items: other_max }) => {
            **of = join_kinds(vec![std::mem::take(of), (**other_of).clone()], encoding, owner);
            *max_items = max_items.zip(*other_max).map(|(first, second)| first.max(second));
        }
        (Kind::Map(of), Kind::Map(other_of)) => {
            **of = join_kinds(vec![std::mem::take(of), (**other_of).clone()], encoding, owner);
        }
        (Kind::Record(fields), Kind::Record(more)) => {
            join_records(fields, more, encoding);
            owner.note(MIXED);
        }
        (first, second) if is_string(first) && is_string(second) => {
            if first.holds_an_address() || second.holds_an_address() {
                owner.note("TODO: it may be an address. If it says who receives something, list it under `sends_to`");
            }
            *known = Kind::Text;
        }
        _ => return false,
    }
    true
}

/// A field stays required only if every form requires it.
fn join_records(fields: &mut Fields, more: &Fields, encoding: Encoding) {
    for (name, field) in fields.iter_mut() {
        match more.get(name) {
            Some(other) if other == field => {}
            Some(other) => *field = join_fields(vec![std::mem::take(field), other.clone()], encoding),
            None => field.optional = true,
        }
    }
    for (name, field) in more {
        fields.entry(name.clone()).or_insert_with(|| Field { optional: true, ..field.clone() });
    }
}

fn is_string(kind: &Kind) -> bool {
    use Kind::*;
    matches!(kind, Id | Text | Email | Url | Path | Date | Datetime | Uuid | Enum(_))
}
