//! Reads an XML reply as JSON, so that the same paths lead into it.
//!
//! An element is a field, under its name without a namespace's prefix. One with only text is that text. Any other is an
//! object, with its attributes as `@name` and its text as `#text`. No DTD is read, so no entity is expanded or fetched.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use remit_contract::language::request::{ATTRIBUTE_MARK, TEXT_KEY};
use remit_types::field_path::{FieldPath, PathStep};
use remit_types::json::Json;
use remit_types::json_parts::MemoryLeft;
use remit_types::limits;

/// Why a reply is not read as XML.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum XmlError {
    Malformed,
    /// It would take more than [`limits::PARSED_BYTES`].
    TooLarge,
}

/// An element whose end has not come yet.
#[derive(Default)]
struct OpenElement {
    fields: BTreeMap<String, Json>,
    text: String,
    has_children: bool,
    /// It has `xsi:nil="true"`.
    is_nil: bool,
}

struct DocumentReader<'a> {
    /// The elements that are lists even with one item, by their names from the root.
    lists: &'a BTreeSet<Vec<String>>,
    /// The names of the open elements.
    names: Vec<String>,
    current: OpenElement,
    /// Those around `current`. The first is the document.
    ancestors: Vec<OpenElement>,
    memory: MemoryLeft,
}

/// No less than `text` takes once it is read, found without reading it.
pub(crate) fn most_parsed_bytes(text: &str) -> usize {
    text.len() + text.bytes().filter(|byte| b"<=".contains(byte)).count() * Json::object_bytes(1)
}

/// The document, as an object with one field, and about how much memory that takes.
pub(crate) fn parse(text: &str, lists: &BTreeSet<Vec<String>>) -> Result<(Json, usize), XmlError> {
    let mut events = Reader::from_str(text);
    events.config_mut().expand_empty_elements = true;
    let mut document = DocumentReader {
        lists,
        names: Vec::new(),
        current: OpenElement::default(),
        ancestors: Vec::new(),
        memory: MemoryLeft(limits::PARSED_BYTES),
    };
    loop {
        match events.read_event().map_err(malformed)? {
            Event::Start(start) => document.open(&start)?,
            Event::End(_) => document.close()?,
            Event::Text(text) => document.current.text += &text.xml10_content().map_err(malformed)?,
            Event::CData(text) => document.current.text += &text.xml10_content().map_err(malformed)?,
            Event::GeneralRef(reference) => document.current.text += &resolve(&reference)?,
            Event::Eof => return document.finish(),
            Event::Empty(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => {}
        }
    }
}

/// The encoding that a document's declaration names.
pub(crate) fn declared_encoding(bytes: &[u8]) -> Option<Vec<u8>> {
    let Event::Decl(declaration) = Reader::from_reader(bytes).read_event().ok()? else { return None };
    Some(declaration.encoding()?.ok()?.into_owned())
}

impl DocumentReader<'_> {
    fn open(&mut self, start: &BytesStart<'_>) -> Result<(), XmlError> {
        // With the lists between them, the elements then nest no deeper than JSON may.
        if self.names.len() >= limits::JSON_DEPTH / 2 {
            return Err(XmlError::Malformed);
        }
        let mut element = OpenElement::default();
        for attribute in start.attributes() {
            let attribute = attribute.map_err(malformed)?;
            let name = str::from_utf8(attribute.key.local_name().into_inner()).map_err(malformed)?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(malformed)?;
            let prefix = attribute.key.prefix().map(|prefix| prefix.into_inner());
            if prefix.is_some() && name == "nil" {
                element.is_nil = matches!(&*value, "true" | "1");
            } else if attribute.key.as_namespace_binding().is_none() && prefix != Some(b"xsi") {
                self.take_memory(Json::object_bytes(0) + name.len() + value.len())?;
                add_field(&mut element.fields, format!("{ATTRIBUTE_MARK}{name}"), Json::from(&*value), false);
            }
        }
        self.names.push(str::from_utf8(start.local_name().into_inner()).map_err(malformed)?.to_owned());
        self.current.has_children = true;
        self.ancestors.push(std::mem::replace(&mut self.current, element));
        Ok(())
    }

    fn close(&mut self) -> Result<(), XmlError> {
        let parent = self.ancestors.pop().ok_or(XmlError::Malformed)?;
        let OpenElement { mut fields, text, has_children, is_nil } = std::mem::replace(&mut self.current, parent);
        let has_text = !text.trim().is_empty();
        // Only an empty element shows that its lists are empty. Any other may be an error, or have a list whose name
        // is mistyped.
        if !has_children && !has_text && fields.is_empty() {
            fields = self.empty_lists();
        }

        let is_list = self.lists.contains(&self.names);
        let name = self.names.pop().ok_or(XmlError::Malformed)?;
        self.take_memory(Json::object_bytes(fields.len()) + name.len() + text.len())?;
        let value = if is_nil {
            Json::Null
        } else if fields.is_empty() {
            Json::String(text)
        } else {
            if has_text {
                fields.insert(TEXT_KEY.to_owned(), Json::String(text));
            }
            Json::Object(fields)
        };
        add_field(&mut self.current.fields, name, value, is_list);
        Ok(())
    }

    /// The outermost lists below the open element, at whatever depth, each with no items.
    fn empty_lists(&self) -> BTreeMap<String, Json> {
        let mut element = Json::Null;
        let inside = self.lists.iter().filter_map(|list| list.strip_prefix(self.names.as_slice()));
        // Backwards, so that a list replaces those that would be inside its items.
        for names in inside.filter(|names| !names.is_empty()).rev() {
            FieldPath::from_iter(names.iter().cloned().map(PathStep::Field)).set(&mut element, Json::Array(Vec::new()));
        }
        if let Json::Object(fields) = element { fields } else { BTreeMap::new() }
    }

    fn finish(self) -> Result<(Json, usize), XmlError> {
        let is_one_element = self.current.fields.len() == 1 && self.current.text.trim().is_empty();
        if !self.ancestors.is_empty() || !is_one_element {
            return Err(XmlError::Malformed);
        }
        Ok((Json::Object(self.current.fields), limits::PARSED_BYTES - self.memory.0))
    }

    fn take_memory(&mut self, bytes: usize) -> Result<(), XmlError> {
        self.memory.take(bytes).map_err(|_| XmlError::TooLarge)
    }
}

/// A name that repeats makes a list, whether or not it was declared as one, so that no rule takes one value for the only one.
fn add_field(fields: &mut BTreeMap<String, Json>, name: String, value: Json, is_list: bool) {
    match fields.entry(name) {
        Entry::Vacant(new) => {
            new.insert(if is_list { Json::Array(vec![value]) } else { value });
        }
        Entry::Occupied(repeated) => match repeated.into_mut() {
            Json::Array(items) => items.push(value),
            first => *first = Json::Array(vec![std::mem::replace(first, Json::Null), value]),
        },
    }
}

fn resolve(reference: &BytesRef<'_>) -> Result<String, XmlError> {
    if let Some(character) = reference.resolve_char_ref().map_err(malformed)? {
        return Ok(character.to_string());
    }
    resolve_xml_entity(&reference.decode().map_err(malformed)?).map(str::to_owned).ok_or(XmlError::Malformed)
}

fn malformed<E>(_: E) -> XmlError {
    XmlError::Malformed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, XmlError> {
        let lists =
            ["a.item", "r.page.row", "r.page.row.tag"].map(|path| path.split('.').map(str::to_owned).collect()).into();
        parse(text, &lists).map(|(json, _)| json.to_string())
    }

    #[test]
    fn elements_are_fields() {
        for (xml, json) in [
            ("<?xml version='1.0'?>\n<b> 1 &lt; &#50;<![CDATA[<&>]]></b>", r#"{"b":" 1 < 2<&>"}"#),
            (
                r#"<s:b xmlns:s="u" xmlns="v">  <s:c Ccy="A&amp;B">9</s:c> </s:b>"#,
                r##"{"b":{"c":{"#text":"9","@Ccy":"A&B"}}}"##,
            ),
            (r#"<b><c xsi:nil="true"/><d xsi:type="xs:int">1</d><e/></b>"#, r#"{"b":{"c":null,"d":"1","e":""}}"#),
            ("<b><c>1</c><d/><c>2</c><c>3</c></b>", r#"{"b":{"c":["1","2","3"],"d":""}}"#),
            ("<a><item>1</item></a>", r#"{"a":{"item":["1"]}}"#),
            ("<a>\n</a>", r#"{"a":{"item":[]}}"#),
            ("<r/>", r#"{"r":{"page":{"row":[]}}}"#),
            (r#"<a error="denied"/>"#, r#"{"a":{"@error":"denied"}}"#),
            ("<a><Item>1</Item></a>", r#"{"a":{"Item":"1"}}"#),
        ] {
            assert_eq!(read(xml).as_deref(), Ok(json), "{xml}");
        }
    }

    #[test]
    fn what_is_not_one_whole_document_is_refused() {
        let entity = r#"<!DOCTYPE a [<!ENTITY e "expanded">]><a>&e;</a>"#;
        for xml in ["", "{}", "<a>", "<a></b>", "<a/><b/>", "<a/>text", entity, &"<a>".repeat(100_000)] {
            assert_eq!(read(xml), Err(XmlError::Malformed), "{xml:.40}");
        }
        assert_eq!(read(&format!("<a>{}</a>", "<b><c/></b>".repeat(50_000))), Err(XmlError::TooLarge));
    }
}
