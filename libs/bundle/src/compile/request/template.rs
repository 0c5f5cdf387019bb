//! The values in a request: its body, its parameters and its headers.

use std::collections::BTreeMap;

use remit_contract::language::request::Template;
use remit_contract::language::value_type::Type;
use remit_types::json::Json;

use crate::compile::collect_all;
use crate::compile::resolve::NameResolver;
use crate::diagnostics::{Faults, SourceSpan};
use crate::reader::typed::text::verbatim;
use crate::reader::typed::{Form, Key, Map, Spanned};
use crate::reader::yaml::{Node, YamlKind, YamlScalar};

pub(crate) fn compile(node: &Node, names: NameResolver<'_>, faults: &mut Faults) -> Option<Template> {
    if let Some(value) = verbatim(node) {
        return Some(Template::Literal(value.to_json()));
    }
    match &*node.kind {
        YamlKind::List(items) => collect_all(items.iter().map(|item| compile(item, names, faults))).map(Template::List),
        YamlKind::Map(entries) => {
            let entries = entries.iter().map(|entry| {
                let name = name(&entry.key, entry.place, names, faults);
                name.zip(compile(&entry.value, names, faults))
            });
            collect_all(entries).map(Template::Map)
        }
        YamlKind::Scalar(_) | YamlKind::Empty => scalar(&YamlScalar::read(node, faults)?, node.place, names, faults),
    }
}

/// An MCP tool's `arguments`.
pub(crate) fn arguments(
    key: &Key<Map<String, Node>>,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<Template> {
    let entries =
        key.entries().map(|(key, node)| name(key, key.place, names, faults).zip(compile(node, names, faults)));
    collect_all(entries).map(Template::Map)
}

/// A `query` or a `form`.
pub(crate) fn parameters(
    key: &Key<Map<String, Node>>,
    names: NameResolver<'_>,
    faults: &mut Faults,
) -> Option<BTreeMap<String, Template>> {
    collect_all(
        key.entries().map(|(key, node)| name(key, key.place, names, faults).zip(parameter(node, names, faults))),
    )
}

pub(crate) fn parameter(node: &Node, names: NameResolver<'_>, faults: &mut Faults) -> Option<Template> {
    let template = compile(node, names, faults)?;
    if matches!(&template, Template::List(items) if items.is_empty()) {
        return faults.error(node.place, "an empty list would not be sent").hint("remove it, or write `\"\"`").none();
    }
    if !is_parameter(&template, names) {
        let hint = "send it in `json`, or name each part as the system does, such as `\"metadata[order]\"`";
        return faults.error(node.place, "this takes one value, or a list of them").hint(hint).none();
    }
    Some(template)
}

/// Whether it may be one value, or a list of single values.
pub(crate) fn is_parameter(template: &Template, names: NameResolver<'_>) -> bool {
    match template {
        Template::List(items) => items.iter().all(|item| is_one_value(item, names)),
        Template::Reference(reference) => match names.declared_type(reference) {
            Some(Type::List { of, .. }) => !of.is_compound(),
            Some(kind) => !kind.is_compound(),
            None => true,
        },
        other => is_one_value(other, names),
    }
}

pub(crate) fn is_one_value(template: &Template, names: NameResolver<'_>) -> bool {
    match template {
        Template::Literal(json) => json.as_plain_text().is_some(),
        Template::Reference(reference) => !names.is_compound(reference),
        Template::List(_) | Template::Map(_) => false,
    }
}

fn scalar(scalar: &YamlScalar, place: SourceSpan, names: NameResolver<'_>, faults: &mut Faults) -> Option<Template> {
    if let Some(text) = scalar.text.strip_prefix('$').filter(|text| !text.starts_with('$')) {
        return names.reference(&Spanned { place, value: text.to_owned() }, faults).map(Template::Reference);
    }
    let Json::String(text) = scalar.to_json() else { return Some(Template::Literal(scalar.to_json())) };
    names.note_bare(&text, place);
    names.sent_text(&text, place, faults).map(|text| Template::Literal(Json::String(text)))
}

/// The name of a field or a parameter. Many systems have names such as `$top`, so a dollar sign alone is no fault.
fn name(text: &str, place: SourceSpan, names: NameResolver<'_>, faults: &mut Faults) -> Option<String> {
    let is_qualified = text.starts_with("$task.") || text.starts_with("$args.");
    if is_qualified || names.find_braced_reference(text, place).is_some() {
        let hint = "only a value can be a reference. Write a tool for each name";
        return faults.error(place, format!("the name `{text}` would be sent as it is written")).hint(hint).none();
    }
    if let Some(argument) = text.strip_prefix('$') {
        names.note_if_not_sent(argument, text, place);
    }
    Some(text.replace("$$", "$"))
}
