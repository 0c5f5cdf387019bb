//! An HTTP request with references in place of its values.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use remit_types::json::Json;
use serde::{Deserialize, Serialize};

use super::key_order::KeyOrder;
use super::rendered::{HttpRequest, Method, ReplyFormat};
use super::template::{SentValues, Template};
use super::{parameters, xml};
use crate::language::reference::Reference;

/// Everything but the unreserved characters of RFC 3986.
pub const RESERVED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// An HTTP request with references in place of its values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpTemplate {
    /// The method, which no value can change.
    pub method: Method,
    /// The path below the system's address.
    pub path: Vec<PathPiece>,
    /// The query's parameters. A list gives one pair for each item.
    pub query: BTreeMap<String, Template>,
    /// The headers that the call adds to its system's own.
    pub headers: BTreeMap<String, Template>,
    /// A JSON body.
    pub json: Option<Template>,
    /// A form-encoded body.
    pub form: Option<BTreeMap<String, Template>>,
    /// The body is a Protocol Buffers message or XML, in which an empty list is the same as none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drops_empty_lists: bool,
    /// An XML body: one root element.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub xml: Option<Template>,
    /// The values in `xml` that are declared as records. The keys of any other must not become elements.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub xml_records: Vec<Reference>,
    /// The order of the query's parameters.
    #[serde(default, skip_serializing_if = "KeyOrder::is_sorted")]
    pub query_order: KeyOrder,
    /// The order of the body's keys.
    #[serde(default, skip_serializing_if = "KeyOrder::is_sorted")]
    pub body_order: KeyOrder,
    /// The header that takes a write's idempotency key, if it is not `Idempotency-Key`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_header: Option<String>,
    /// How the reply is written.
    #[serde(default, skip_serializing_if = "ReplyFormat::is_json")]
    pub reply: ReplyFormat,
}

/// One part of a templated path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathPiece {
    /// The bundle's own text, which is sent as it is.
    Text(String),
    /// A value, which is percent-encoded so that it stays inside one segment.
    Reference(Reference),
    /// `{+name}`: a relative path, whose slashes stay between segments.
    Segments(Reference),
}

impl HttpTemplate {
    pub(super) fn templates(&self) -> impl Iterator<Item = &Template> {
        let named = [&self.query, &self.headers].into_iter().chain(&self.form).flat_map(BTreeMap::values);
        named.chain(&self.json).chain(&self.xml)
    }

    pub(super) fn references(&self) -> Vec<&Reference> {
        let in_path = self.path.iter().filter_map(PathPiece::reference);
        in_path.chain(self.templates().flat_map(Template::references)).collect()
    }

    pub(super) fn render(&self, json_of: SentValues<'_>) -> Option<HttpRequest> {
        if self.drops_empty_lists {
            let mut values = self.references().into_iter().filter_map(|reference| json_of(reference).ok());
            if values.any(|value| holds_an_empty_list(&value)) {
                return None;
            }
        }
        let in_xml = self.xml.iter().flat_map(Template::references);
        let mut of_no_type = in_xml.filter(|reference| !self.xml_records.contains(reference));
        let is_an_object = |json: &Json| matches!(json, Json::Object(_));
        if of_no_type.any(|reference| json_of(reference).is_ok_and(|value| value.holds(&is_an_object))) {
            return None;
        }
        let headers = parameters::render(&self.headers, &KeyOrder::default(), json_of)?;
        // Anything else might not arrive as it was checked, or might start a header of its own.
        if !headers.iter().all(|(_, value)| is_header_value(value)) {
            return None;
        }

        Some(HttpRequest {
            method: self.method,
            path: render_path(&self.path, json_of)?,
            query: parameters::render(&self.query, &self.query_order, json_of)?,
            headers,
            json: self.json.as_ref().map(|template| template.render(json_of)).transpose().ok()?.flatten(),
            form: match &self.form {
                Some(fields) => Some(parameters::render(fields, &self.body_order, json_of)?),
                None => None,
            },
            xml: match &self.xml {
                Some(document) => Some(xml::write(&document.render(json_of).ok()??, &self.body_order)?),
                None => None,
            },
            json_order: self.body_order.clone(),
            key_header: self.key_header.clone(),
            reply: self.reply.clone(),
        })
    }
}

impl PathPiece {
    /// `None` for the bundle's own text.
    pub fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Text(_) => None,
            Self::Reference(reference) | Self::Segments(reference) => Some(reference),
        }
    }
}

/// Servers trim spaces, and disagree about anything beyond ASCII, so only the rest arrives as it was checked.
pub fn is_header_value(text: &str) -> bool {
    text.trim() == text && text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
}

fn holds_an_empty_list(json: &Json) -> bool {
    json.holds(&|part| matches!(part, Json::Array(items) if items.is_empty()))
}

fn render_path(pieces: &[PathPiece], json_of: SentValues<'_>) -> Option<String> {
    let mut path = String::new();
    for piece in pieces {
        match piece {
            PathPiece::Text(text) => path.push_str(text),
            PathPiece::Reference(reference) => path += &encode_segment(json_of(reference).ok()?.as_plain_text()?)?,
            PathPiece::Segments(reference) => {
                let value = json_of(reference).ok()?;
                path += &value.as_text()?.split('/').map(encode_segment).collect::<Option<Vec<_>>>()?.join("/");
            }
        }
    }
    // No encoding keeps these as data: URL parsers resolve `%2E%2E` too.
    if path.split('/').any(|segment| matches!(segment, "." | "..")) {
        return None;
    }
    Some(path)
}

/// `None` for an empty one, which would lead to another resource.
fn encode_segment(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(utf8_percent_encode(text, RESERVED_IN_URL).to_string()) }
}
