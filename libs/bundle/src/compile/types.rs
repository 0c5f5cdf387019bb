//! The declared types of arguments and inputs.

use remit_contract::language::value_type::{Field, Fields, Type};
use remit_types::limits;

use super::collect_all;
use crate::diagnostics::Faults;
use crate::reader::expression::is_name_char;
use crate::reader::typed::{Key, Map, ShortOrLong, Spanned};
use crate::schema::{TypeForm, TypeName};

pub(crate) fn fields(forms: &Key<Map<String, TypeForm>>, faults: &mut Faults) -> Option<Fields> {
    let compile = |(name, form): (&Spanned<String>, Option<&Spanned<TypeForm>>)| {
        check_name(name, faults);
        Some((name.value.clone(), field(form?, faults)?))
    };
    collect_all(forms.all().map(compile)).map(Fields).filter(|_| !forms.is_invalid())
}

/// Requires a name that a reference can spell.
pub(crate) fn check_name(name: &Spanned<String>, faults: &mut Faults) {
    let starts_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if !starts_well || !name.chars().all(is_name_char) || name.len() > limits::NAME_BYTES {
        let hint = "a name starts with a letter, and goes on with letters, digits, `_` or `-`";
        faults.error(name.place, format!("`{}` cannot be a name", name.value)).hint(hint);
    }
}

fn field(form: &Spanned<TypeForm>, faults: &mut Faults) -> Option<Field> {
    let (name, long) = match &form.value {
        ShortOrLong::Short(name) => (*name, None),
        ShortOrLong::Long(long) => (long.r#type.cloned()?, Some(long)),
    };
    for (owner, written_at) in long.iter().flat_map(|long| {
        use TypeName::{Enum, List, Record, Url};
        let of_lists = [(List, long.of.written_at), (List, long.max_items.written_at)];
        [(Enum, long.values.written_at), (Record, long.fields.written_at), (Url, long.assume_scheme.written_at)]
            .into_iter()
            .chain(of_lists)
    }) {
        if let Some(place) = written_at.filter(|_| owner != name) {
            faults.error(place, format!("this key is for the type `{owner}`, not `{name}`")).hint("remove it");
        }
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
        (TypeName::Url, _) => match long.and_then(|long| long.assume_scheme.spanned()) {
            Some(scheme) if scheme.value != "https" => {
                return faults.unknown(scheme.place, "scheme", scheme, ["https"]).none();
            }
            scheme => Type::Url { assume_https: scheme.is_some() },
        },
        (TypeName::Enum, Some(long)) if !long.values.items().is_empty() || long.values.is_invalid() => {
            Type::Enum(long.values.values())
        }
        (TypeName::Record, Some(long)) if long.fields.is_written() => Type::Record(fields(&long.fields, faults)?),
        (TypeName::List, Some(long)) if long.of.is_written() => {
            let max_items = long.max_items.get().map_or(limits::LIST_ITEMS, |most| *most as usize);
            if let Some(place) = long.max_items.written_at.filter(|_| max_items > limits::LIST_ITEMS) {
                faults.error(place, format!("a list has at most {} items", limits::LIST_ITEMS)).hint("split the call");
            }
            let of = long.of.spanned()?;
            let item = field(of, faults)?;
            if item.optional {
                faults.error(of.place, "an item cannot be optional").hint("put `optional` on the list itself");
            }
            Type::List { of: Box::new(item.kind), max_items }
        }
        (TypeName::Enum, _) => return incomplete(form, "{type: enum, values: [red, green]}", faults),
        (TypeName::Record, _) => return incomplete(form, "{type: record, fields: {name: text}}", faults),
        (TypeName::List, _) => return incomplete(form, "{type: list, of: id}", faults),
    };
    Some(Field { kind, optional: long.and_then(|long| long.optional.cloned()).unwrap_or(false) })
}

fn incomplete(form: &Spanned<TypeForm>, example: &str, faults: &mut Faults) -> Option<Field> {
    faults.error(form.place, "this type must say what it holds").hint(format!("write it like `{example}`")).none()
}
