//! The values in a request: its body, its parameters and its headers.

use std::collections::BTreeMap;

use remit_contract::language::request::Template;
use remit_contract::language::value_type::Type;
use remit_types::json::Json;

use super::format;
use crate::compile::resolve::NameResolver;
use crate::compile::values::collect_all;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::text::verbatim;
use crate::reader::typed::{FromYaml, Map, Property, Spanned};
use crate::reader::yaml::{YamlEntry, YamlKind, YamlNode, YamlScalar};

const FORMAT: &str = "$format";
const JOIN: &str = "$join";
const BRACKETS: &str = "$brackets";
const SEPARATOR: &str = "with";

/// A JSON or XML body.
pub(super) fn body(node: &YamlNode, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Option<Template> {
    if let Some(span) = brackets(node).map(|entry| entry.span) {
        let hint = "it goes directly under a name in `query` or `form`";
        return diagnostics.error(span, format!("`{BRACKETS}` means nothing here")).hint(hint).none();
    }
    compile(node, resolver, diagnostics)
}

fn compile(node: &YamlNode, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Option<Template> {
    if let Some(value) = verbatim(node) {
        return Some(Template::Literal(value.to_json()));
    }
    match &*node.kind {
        YamlKind::List(items) => {
            collect_all(items.iter().map(|item| body(item, resolver, diagnostics))).map(Template::List)
        }
        YamlKind::Map(entries)
            if let [entry] = entries.as_slice()
                && entry.key == FORMAT =>
        {
            let text = String::read(&entry.value, diagnostics)?;
            format::compile(&Spanned { span: entry.value.span, value: text }, resolver, diagnostics)
        }
        YamlKind::Map(entries) if entries.iter().any(|entry| entry.key == JOIN) => join(entries, resolver, diagnostics),
        YamlKind::Map(entries) => {
            let entries = entries.iter().map(|entry| {
                let name = name(&entry.key, entry.span, resolver, diagnostics);
                name.zip(body(&entry.value, resolver, diagnostics))
            });
            collect_all(entries).map(Template::Map)
        }
        YamlKind::Scalar(_) | YamlKind::Empty => {
            scalar(&YamlScalar::read(node, diagnostics)?, node.span, resolver, diagnostics)
        }
    }
}

/// An MCP tool's `arguments`.
pub(crate) fn arguments(
    key: &Property<Map<String, YamlNode>>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Template> {
    let entries = key
        .entries()
        .map(|(key, node)| name(key, key.span, resolver, diagnostics).zip(body(node, resolver, diagnostics)));
    collect_all(entries).map(Template::Map)
}

/// A `query` or a `form`.
pub(crate) fn parameters(
    key: &Property<Map<String, YamlNode>>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<BTreeMap<String, Template>> {
    collect_all(
        key.entries()
            .map(|(key, node)| name(key, key.span, resolver, diagnostics).zip(parameter(node, resolver, diagnostics))),
    )
}

pub(crate) fn parameter(
    node: &YamlNode,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Template> {
    if let Some(entry) = brackets(node) {
        return Some(Template::Brackets(Box::new(body(&entry.value, resolver, diagnostics)?)));
    }
    let template = compile(node, resolver, diagnostics)?;
    if matches!(&template, Template::List(items) if items.is_empty()) {
        return diagnostics
            .error(node.span, "an empty list would not be sent")
            .hint("remove it, or write `\"\"`")
            .none();
    }
    if !is_parameter(&template, resolver) {
        let hint = "send it in `json`, write `{$brackets: VALUE}`, or name each part as in `\"metadata[order]\"`";
        return diagnostics.error(node.span, "this takes one value, or a list of them").hint(hint).none();
    }
    Some(template)
}

/// Whether it may be one value, or a list of single values.
pub(crate) fn is_parameter(template: &Template, resolver: NameResolver<'_>) -> bool {
    match template {
        Template::List(items) => items.iter().all(|item| is_one_value(item, resolver)),
        Template::Reference(reference) => match resolver.declared_type(reference) {
            Some(Type::List { of, .. }) => !of.is_compound(),
            Some(kind) => !kind.is_compound(),
            None => true,
        },
        Template::Brackets(_) => true,
        other => is_one_value(other, resolver),
    }
}

pub(crate) fn is_one_value(template: &Template, resolver: NameResolver<'_>) -> bool {
    match template {
        Template::Literal(json) => json.as_plain_text().is_some(),
        Template::Reference(reference) => !resolver.is_compound(reference),
        Template::Format(_) => !template.references().into_iter().any(|hole| resolver.is_compound(hole)),
        Template::Join { .. } => true,
        Template::List(_) | Template::Map(_) | Template::Brackets(_) => false,
    }
}

fn brackets(node: &YamlNode) -> Option<&YamlEntry> {
    let YamlKind::Map(entries) = &*node.kind else { return None };
    let [entry] = entries.as_slice() else { return None };
    (entry.key == BRACKETS).then_some(entry)
}

/// `{$join: LIST}`, or `{$join: LIST, with: "|"}`.
fn join(entries: &[YamlEntry], resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Option<Template> {
    let mut list = None;
    let mut separator = ',';
    for entry in entries {
        if entry.key == JOIN {
            let items = body(&entry.value, resolver, diagnostics)?;
            let may_be_a_list = match &items {
                Template::Reference(reference) => resolver.type_of(reference).is_none() || resolver.is_list(reference),
                other => matches!(other, Template::List(_)),
            };
            if !may_be_a_list || !is_parameter(&items, resolver) {
                let message = format!("`{JOIN}` takes a list of single values");
                return diagnostics.error(entry.span, message).hint("send anything else as it is").none();
            }
            list = Some(Box::new(items));
        } else if entry.key != SEPARATOR {
            return diagnostics.unknown(entry.span, "key", &entry.key, [SEPARATOR]).none();
        } else if let Ok(given) = String::read(&entry.value, diagnostics)?.parse() {
            separator = given;
        } else {
            return diagnostics
                .error(entry.span, "a separator is one character")
                .hint("quote it, as in `\"|\"`")
                .none();
        }
    }
    Some(Template::Join { list: list?, separator })
}

fn scalar(
    scalar: &YamlScalar,
    span: SourceSpan,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Template> {
    if let Some(text) = scalar.text.strip_prefix('$').filter(|text| !text.starts_with('$')) {
        return resolver.reference(&Spanned { span, value: text.to_owned() }, diagnostics).map(Template::Reference);
    }
    let Json::String(text) = scalar.to_json() else { return Some(Template::Literal(scalar.to_json())) };
    resolver.note_bare(&text, span);
    resolver.sent_text(&text, span, diagnostics).map(|text| Template::Literal(Json::String(text)))
}

/// The name of a field or a parameter. Many systems have names such as `$top`, so a dollar sign alone is no error.
fn name(text: &str, span: SourceSpan, resolver: NameResolver<'_>, diagnostics: &mut Diagnostics) -> Option<String> {
    let is_qualified = text.starts_with("$task.") || text.starts_with("$args.");
    if is_qualified || resolver.find_braced_reference(text, span).is_some() {
        let hint = "only a value can be a reference. Write a tool for each name";
        return diagnostics.error(span, format!("the name `{text}` would be sent as it is written")).hint(hint).none();
    }
    if let Some(argument) = text.strip_prefix('$') {
        resolver.note_if_not_sent(argument, text, span);
    }
    Some(text.replace("$$", "$"))
}
