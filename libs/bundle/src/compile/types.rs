//! The declared types of arguments and inputs.

use remit_contract::language::pattern::Pattern;
use remit_contract::language::value_type::{Field, Fields, Type};
use remit_types::limits;

use super::values::collect_all;
use crate::diagnostics::Diagnostics;
use crate::reader::expression::is_name_char;
use crate::reader::typed::{Map, Property, ShortOrLong, Spanned};
use crate::schema::LongTypeForm;
use crate::schema::{TypeForm, TypeName};

pub(crate) fn fields(forms: &Property<Map<String, TypeForm>>, diagnostics: &mut Diagnostics) -> Option<Fields> {
    let compile = |(name, form): (&Spanned<String>, Option<&Spanned<TypeForm>>)| {
        check_name(name, diagnostics);
        Some((name.value.clone(), field(form?, diagnostics)?))
    };
    if forms.is_invalid() {
        return None;
    }
    collect_all(forms.all().map(compile)).map(Fields)
}

/// Requires a name that a reference can spell.
pub(crate) fn check_name(name: &Spanned<String>, diagnostics: &mut Diagnostics) {
    let starts_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if !starts_well || !name.chars().all(is_name_char) || name.len() > limits::NAME_BYTES {
        let hint = "a name starts with a letter, and goes on with letters, digits, `_` or `-`";
        diagnostics.error(name.span, format!("`{}` cannot be a name", name.value)).hint(hint);
    }
}

fn field(form: &Spanned<TypeForm>, diagnostics: &mut Diagnostics) -> Option<Field> {
    let (name, long) = match &form.value {
        ShortOrLong::Short(name) => (*name, None),
        ShortOrLong::Long(long) => (long.r#type.cloned()?, Some(long)),
    };
    if let Some(long) = long {
        check_keys_of_other_types(name, long, diagnostics);
    }

    let kind = match (name, long) {
        (TypeName::Id, _) => Type::Id,
        (TypeName::Text, _) => Type::Text,
        (TypeName::Integer, _) => Type::Integer,
        (TypeName::Decimal, _) => Type::Decimal,
        (TypeName::Boolean, _) => Type::Boolean,
        (TypeName::Money, _) => Type::Money,
        (TypeName::Email, _) => Type::Email,
        (TypeName::Path, _) => Type::Path,
        (TypeName::Date, _) => Type::Date,
        (TypeName::Datetime, _) => Type::Datetime,
        (TypeName::Uuid, _) => Type::Uuid,
        (TypeName::Json, _) => Type::Json,
        (TypeName::Url, _) => match long.and_then(|long| long.assume_scheme.spanned()) {
            Some(scheme) if scheme.value != "https" => {
                return diagnostics.unknown(scheme.span, "scheme", scheme, ["https"]).none();
            }
            scheme => Type::Url { assume_https: scheme.is_some() },
        },
        (TypeName::Enum, Some(long)) if !long.values.items().is_empty() || long.values.is_invalid() => {
            Type::Enum(long.values.values())
        }
        (TypeName::Record, Some(long)) if long.fields.is_written() => Type::Record(fields(&long.fields, diagnostics)?),
        (TypeName::List | TypeName::Map, Some(long)) if long.of.is_written() => collection(name, long, diagnostics)?,
        (TypeName::Map, _) => return incomplete(form, "{type: map, of: text}", diagnostics),
        (TypeName::Enum, _) => return incomplete(form, "{type: enum, values: [red, green]}", diagnostics),
        (TypeName::Record, _) => return incomplete(form, "{type: record, fields: {name: text}}", diagnostics),
        (TypeName::List, _) => return incomplete(form, "{type: list, of: id}", diagnostics),
    };
    let Some(long) = long else { return Some(Field::required(kind)) };
    let pattern = match long.pattern.spanned() {
        Some(text) => Some(pattern(text, diagnostics)?),
        None => None,
    };
    Some(Field {
        kind,
        optional: long.optional.cloned().unwrap_or(false),
        description: long.description.cloned(),
        pattern,
    })
}

/// A `list` or a `map`.
fn collection(name: TypeName, form: &LongTypeForm, diagnostics: &mut Diagnostics) -> Option<Type> {
    let max_items = form.max_items.get().map_or(limits::LIST_ITEMS, |most| *most as usize);
    if let Some(span) = form.max_items.key_span
        && max_items > limits::LIST_ITEMS
    {
        diagnostics.error(span, format!("a {name} has at most {} items", limits::LIST_ITEMS)).hint("split the call");
    }
    let item_form = form.of.spanned()?;
    let item = field(item_form, diagnostics)?;
    if item.optional || item.description.is_some() {
        let hint = format!("put that on the {name} itself");
        diagnostics.error(item_form.span, "an item cannot be optional, or have a description").hint(hint);
    }
    if item.pattern.is_some() {
        diagnostics.error(item_form.span, "an item cannot have a `pattern`").hint("bound the items in a profile");
    }

    let of = Box::new(item.kind);
    if name == TypeName::List {
        return Some(Type::List { of, max_items });
    }
    if of.contains_type(&|kind| matches!(kind, Type::Money | Type::Email | Type::Url { .. })) {
        let hint = "no cost or `sends_to` could cover them. Use a `record`, or a list of records";
        diagnostics.error(item_form.span, "a map cannot hold money or addresses").hint(hint);
    }
    Some(Type::Map { of, max_items })
}

fn pattern(text: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<Pattern> {
    match text.parse::<Pattern>() {
        Ok(pattern) => Some(pattern),
        Err(error) => {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            diagnostics.error(text.span, "this is not a regular expression").hint(cause).none()
        }
    }
}

fn check_keys_of_other_types(name: TypeName, form: &LongTypeForm, diagnostics: &mut Diagnostics) {
    use TypeName::*;
    for (owners, key_span) in [
        (&[Enum][..], form.values.key_span),
        (&[Record], form.fields.key_span),
        (&[Url], form.assume_scheme.key_span),
        (&[List, Map], form.of.key_span),
        (&[List, Map], form.max_items.key_span),
        (&[Id, Text, Email, Url, Path], form.pattern.key_span),
    ] {
        if let Some(span) = key_span
            && !owners.contains(&name)
        {
            let owners = Vec::from_iter(owners.iter().map(|owner| format!("`{owner}`"))).join(" or ");
            diagnostics.error(span, format!("this key is for the type {owners}, not `{name}`")).hint("remove it");
        }
    }
}

fn incomplete(form: &Spanned<TypeForm>, example: &str, diagnostics: &mut Diagnostics) -> Option<Field> {
    diagnostics.error(form.span, "this type must say what it holds").hint(format!("write it like `{example}`")).none()
}
