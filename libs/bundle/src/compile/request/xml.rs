//! An XML body, and a reply that is XML.

use remit_contract::language::reference::Reference;
use remit_contract::language::request::{ATTRIBUTE_MARK, ReplyFormat, TEXT_KEY, Template, is_xml_name};
use remit_contract::language::value_type::Type;
use remit_types::field_path::PathStep;

use super::template::{self, is_one_value};
use crate::compile::field_paths::through_lists;
use crate::compile::reply::lists_along;
use crate::compile::resolve::NameResolver;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::reader::yaml::YamlNode;
use crate::schema::{ReplyWord, RequestKeys};

pub(super) fn body(
    node: &Spanned<YamlNode>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Template> {
    let document = template::body(node, resolver, diagnostics)?;
    let has_one_root = matches!(&document, Template::Map(root) if root.len() == 1
        && root.iter().all(|(name, element)| is_xml_name(name) && !matches!(element, Template::List(_))));
    if !has_one_root {
        let hint = "write it as a map with one key, such as `xml: {Payment: {Amount: $amount}}`";
        return diagnostics.error(node.span, "an XML body is one element").hint(hint).none();
    }

    for part in document.parts() {
        let Template::Map(entries) = part else { continue };
        for (key, value) in entries {
            let attribute = key.strip_prefix(ATTRIBUTE_MARK);
            if key != TEXT_KEY && !is_xml_name(attribute.unwrap_or(key)) {
                let hint = "write an element's name, `\"@name\"` for an attribute, or `\"#text\"` for text beside one";
                diagnostics.error(node.span, format!("`{key}` is no name in XML")).hint(hint);
            } else if (attribute.is_some() || key == TEXT_KEY) && !is_one_value(value, resolver) {
                diagnostics.error(node.span, format!("`{key}` takes one value")).hint("use an element for more");
            }
        }
    }
    for sent in document.references() {
        if resolver.type_of(sent).is_some_and(|kind| kind.has_free_keys()) {
            let message = format!("with `{sent}`, the model would choose the names of elements");
            diagnostics.error(node.span, message).hint("give it the type `record`");
        }
    }
    Some(document)
}

/// Whether its type has keys, which XML would take for the names of elements.
pub(crate) fn has_keys(reference: &Reference, resolver: NameResolver<'_>) -> bool {
    let is_keyed = |kind: &Type| matches!(kind, Type::Record(_) | Type::Map { .. } | Type::Json);
    resolver.declared_type(reference).is_some_and(|kind| kind.contains_type(&is_keyed))
}

pub(super) fn reply_format(form: &RequestKeys<'_>, diagnostics: &mut Diagnostics) -> ReplyFormat {
    let default = if form.xml.is_written() { ReplyWord::Xml } else { ReplyWord::Json };
    if form.reply.cloned().unwrap_or(default) == ReplyWord::Json {
        if let Some(span) = form.lists.key_span {
            diagnostics.error(span, "`lists` is for a reply that is XML").hint("add `reply: xml`, or remove this");
        }
        return ReplyFormat::Json;
    }
    let paths = form.lists.items().iter().filter_map(|text| through_lists(text, diagnostics));
    ReplyFormat::Xml { lists: paths.flat_map(|path| lists_along(&path.join(&[PathStep::Each]))).collect() }
}
