//! Notes the order in which a request's keys are written, which its template does not keep.

use remit_contract::language::request::{KeyOrder, Template};
use remit_contract::language::value_type::Type;

use crate::compile::resolve::NameResolver;
use crate::reader::typed::text::verbatim;
use crate::reader::yaml::{YamlKind, YamlNode};

/// The order inside `node`, which `template` was compiled from.
pub(super) fn of_node(node: &YamlNode, template: &Template, resolver: NameResolver<'_>) -> KeyOrder {
    match (&*node.kind, template) {
        (_, Template::Reference(reference)) => resolver.type_of(reference).as_ref().map(of_type).unwrap_or_default(),
        (_, Template::Literal(_)) => verbatim(node).map(as_written).unwrap_or_default(),
        (YamlKind::Map(entries), Template::Brackets(inner)) => {
            entries.first().map(|entry| of_node(&entry.value, inner, resolver)).unwrap_or_default()
        }
        (YamlKind::Map(entries), Template::Map(templates)) => of_entries(
            entries.iter().map(|entry| (entry.key.as_str(), &entry.value)),
            |name| templates.get(name),
            resolver,
        ),
        (YamlKind::List(items), Template::List(templates)) => {
            merged(items.iter().zip(templates).map(|(item, template)| of_node(item, template, resolver)))
        }
        _ => KeyOrder::default(),
    }
}

pub(super) fn of_entries<'a>(
    entries: impl Iterator<Item = (&'a str, &'a YamlNode)>,
    template_of: impl Fn(&str) -> Option<&'a Template>,
    resolver: NameResolver<'_>,
) -> KeyOrder {
    let entry = |(key, node): (&str, _)| {
        let name = key.replace("$$", "$");
        let inner = of_node(node, template_of(&name)?, resolver);
        Some((name, inner))
    };
    entries.filter_map(entry).collect()
}

/// A record's fields go in the order in which its type lists them.
fn of_type(kind: &Type) -> KeyOrder {
    match kind {
        Type::Record(fields) => fields.0.iter().map(|(name, field)| (name.clone(), of_type(&field.kind))).collect(),
        Type::List { of, .. } => of_type(of),
        _ => KeyOrder::default(),
    }
}

fn as_written(node: &YamlNode) -> KeyOrder {
    match &*node.kind {
        YamlKind::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), as_written(&entry.value))).collect(),
        YamlKind::List(items) => merged(items.iter().map(as_written)),
        YamlKind::Scalar(_) | YamlKind::Empty => KeyOrder::default(),
    }
}

fn merged(orders: impl Iterator<Item = KeyOrder>) -> KeyOrder {
    orders.reduce(KeyOrder::merged).unwrap_or_default()
}
