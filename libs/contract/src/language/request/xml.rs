//! Writes a request's body as XML. A value is only ever the text of an element or an attribute.

use quick_xml::escape::escape;
use remit_types::json::Json;

use super::key_order::KeyOrder;

/// Starts the key of an attribute, in a request and in a reply.
pub const ATTRIBUTE_MARK: char = '@';
/// The key of an element's own text, where it has attributes too.
pub const TEXT_KEY: &str = "#text";

/// `None` if a name is none that XML allows, or a value has a character that XML cannot hold.
pub(super) fn write(document: &Json, order: &KeyOrder) -> Option<String> {
    let Json::Object(root) = document else { return None };
    let [(name, value, inner_order)] = order.entries(root)[..] else { return None };
    if matches!(value, Json::Array(_)) {
        return None;
    }
    let mut xml = r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned();
    write_element(name, value, inner_order, &mut xml)?;
    Some(xml)
}

/// Whether `name` can name an element or an attribute, with or without a namespace's prefix.
pub fn is_xml_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
}

fn write_element(name: &str, value: &Json, order: &KeyOrder, xml: &mut String) -> Option<()> {
    if !is_xml_name(name) {
        return None;
    }
    match value {
        Json::Array(items) if items.iter().any(|item| matches!(item, Json::Array(_))) => return None,
        Json::Array(items) => items.iter().try_for_each(|item| write_element(name, item, order, xml))?,
        Json::Null => xml.extend(["<", name, "/>"]),
        Json::Object(fields) => {
            let (attributes, content): (Vec<_>, Vec<_>) =
                order.entries(fields).into_iter().partition(|(key, ..)| key.starts_with(ATTRIBUTE_MARK));
            xml.extend(["<", name]);
            for (key, value, _) in attributes {
                let attribute = key.strip_prefix(ATTRIBUTE_MARK).filter(|name| is_xml_name(name))?;
                xml.extend([" ", attribute, "=\"", &escaped(value)?, "\""]);
            }
            xml.push('>');
            for (key, value, inner_order) in content {
                if key == TEXT_KEY {
                    xml.push_str(&escaped(value)?);
                } else {
                    write_element(key, value, inner_order, xml)?;
                }
            }
            xml.extend(["</", name, ">"]);
        }
        single => xml.extend(["<", name, ">", &escaped(single)?, "</", name, ">"]),
    }
    Some(())
}

/// A parser turns a raw tab or line break into a space in an attribute, and a carriage return into a line feed anywhere.
fn escaped(value: &Json) -> Option<String> {
    let text = value.as_plain_text()?;
    if text.contains(|c: char| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'))
    {
        return None;
    }
    Some(escape(text).replace('\r', "&#13;").replace('\n', "&#10;").replace('\t', "&#9;"))
}
