//! YAML as a tree that keeps each node's span. Scalars stay text until the schema says what they are.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, Span};
use remit_types::json::Json;
use remit_types::limits;
use remit_types::number::Number;

use crate::diagnostics::{Diagnostics, SourceSpan};

#[derive(Clone, Debug)]
pub(crate) struct YamlNode {
    pub(crate) span: SourceSpan,
    pub(crate) kind: Rc<YamlKind>,
    /// How many nodes this holds. Each alias counts as a copy here and in `depth`, because that is what reading it
    /// costs.
    size: usize,
    depth: usize,
}

#[derive(Debug)]
pub(crate) enum YamlKind {
    Empty,
    Scalar(YamlScalar),
    List(Vec<YamlNode>),
    Map(Vec<YamlEntry>),
}

#[derive(Clone, Debug)]
pub(crate) struct YamlScalar {
    pub(crate) text: String,
    pub(crate) is_quoted: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct YamlEntry {
    pub(crate) key: String,
    pub(crate) span: SourceSpan,
    pub(crate) value: YamlNode,
}

/// A list or map whose end has not come yet.
struct OpenCollection {
    span: SourceSpan,
    anchor: usize,
    children: Vec<YamlNode>,
}

/// `None` if the file is not YAML. A file of comments alone is an empty node.
pub(crate) fn parse(file: usize, text: &str, diagnostics: &mut Diagnostics) -> Option<YamlNode> {
    let mut open = Vec::<OpenCollection>::new();
    let mut anchors = HashMap::<usize, YamlNode>::new();
    let mut document = None;
    for next in Parser::new_from_str(text) {
        let (event, span) = match next {
            Ok((event, Span { start, end, .. })) => (event, span_between(file, &start, &end)),
            Err(error) => {
                let hint = "indent with spaces, close every bracket, and quote text that holds `: `, `#`, `{` or `[`";
                let span = span_between(file, error.marker(), error.marker());
                return diagnostics.error(span, format!("this is not valid YAML: {}", error.info())).hint(hint).none();
            }
        };
        let (node, anchor) = match event {
            Event::Scalar { tag: Some(_), .. }
            | Event::SequenceStart { tag: Some(_), .. }
            | Event::MappingStart { tag: Some(_), .. } => {
                return diagnostics
                    .error(span, "YAML tags are not read")
                    .hint("quote text that starts with `!`")
                    .none();
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(OpenCollection { span, anchor: anchor_id, children: Vec::new() });
                continue;
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let scalar =
                    YamlScalar { text: value.into_owned(), is_quoted: !matches!(style, ScalarStyle::Plain { .. }) };
                // The parser gives `~` for a value that is left out. A `~` that is written out is text.
                let is_left_out = scalar.text == "~" && text.get(span.start..span.end) != Some("~");
                let is_empty = !scalar.is_quoted && (scalar.text.is_empty() || is_left_out);
                let kind = Rc::new(if is_empty { YamlKind::Empty } else { YamlKind::Scalar(scalar) });
                (YamlNode { span, kind, size: 1 + (span.end - span.start) / 64, depth: 1 }, anchor_id)
            }
            Event::SequenceEnd { .. } => open.pop()?.close(YamlKind::List),
            Event::MappingEnd { .. } => open.pop()?.close(|children| YamlKind::Map(map_entries(children, diagnostics))),
            Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id) {
                Some(node) => (node.clone(), 0),
                None => {
                    return diagnostics
                        .error(span, "this alias is inside its own anchor")
                        .hint("write the value out")
                        .none();
                }
            },
            _ => continue,
        };

        if node.size > limits::YAML_NODES || node.depth > limits::YAML_DEPTH {
            let message = format!("this has over {} values or {} levels", limits::YAML_NODES, limits::YAML_DEPTH);
            return diagnostics
                .error(node.span, message)
                .hint("each use of an alias counts. Split the file, or nest less")
                .none();
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        if let Some(parent) = open.last_mut() {
            parent.children.push(node);
        } else if !matches!(*node.kind, YamlKind::Empty) {
            if document.is_some() {
                let hint = "put it in a file of its own";
                return diagnostics.error(node.span, "this is a second YAML document").hint(hint).none();
            }
            document = Some(node);
        }
    }
    Some(document.unwrap_or(YamlNode {
        span: SourceSpan::start_of(file),
        kind: Rc::new(YamlKind::Empty),
        size: 1,
        depth: 1,
    }))
}

impl YamlNode {
    pub(crate) fn from_key(entry: &YamlEntry) -> Self {
        let kind = Rc::new(YamlKind::Scalar(YamlScalar { text: entry.key.clone(), is_quoted: false }));
        Self { span: entry.span, kind, size: 1, depth: 1 }
    }

    pub(crate) fn with_span(&self, span: SourceSpan) -> Self {
        Self { span, ..self.clone() }
    }

    pub(crate) fn to_json(&self) -> Json {
        match &*self.kind {
            YamlKind::Empty => Json::Null,
            YamlKind::Scalar(scalar) => scalar.to_json(),
            YamlKind::List(items) => Json::Array(items.iter().map(Self::to_json).collect()),
            YamlKind::Map(entries) => Json::object(entries.iter().map(|entry| (&entry.key, entry.value.to_json()))),
        }
    }
}

impl YamlScalar {
    /// For places that call for no type: JSON's own spellings of numbers, booleans and null, and otherwise text.
    pub(crate) fn to_json(&self) -> Json {
        match self.text.as_str() {
            text if self.is_quoted => Json::from(text),
            "true" => Json::Bool(true),
            "false" => Json::Bool(false),
            "null" => Json::Null,
            text => Number::parse(text).map_or_else(|| Json::from(text), Json::Number),
        }
    }
}

impl OpenCollection {
    fn close(self, kind: impl FnOnce(Vec<YamlNode>) -> YamlKind) -> (YamlNode, usize) {
        let size = self.children.iter().fold(1, |size: usize, child| size.saturating_add(child.size));
        let depth = 1 + self.children.iter().map(|child| child.depth).max().unwrap_or(0);
        (YamlNode { span: self.span, kind: Rc::new(kind(self.children)), size, depth }, self.anchor)
    }
}

/// Pairs keys with values. `<<` brings in the entries of other maps that this one does not set itself.
fn map_entries(children: Vec<YamlNode>, diagnostics: &mut Diagnostics) -> Vec<YamlEntry> {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut lines = HashMap::new();
    for [key, value] in children.as_chunks().0 {
        let YamlKind::Scalar(YamlScalar { text, is_quoted }) = &*key.kind else {
            diagnostics.error(key.span, "a key must be plain text").hint("quote a value that starts with `{`");
            continue;
        };
        if let Some(line) = lines.insert(text, key.span.line) {
            diagnostics
                .error(key.span, format!("the key `{text}` is repeated"))
                .hint(format!("it is also on line {line}"));
        } else if text == "<<" && !is_quoted {
            merged.extend(if let YamlKind::List(maps) = &*value.kind {
                maps.as_slice()
            } else {
                std::slice::from_ref(value)
            });
        } else {
            // An empty value has no text to point at, so its errors are shown at its key.
            let span = if matches!(*value.kind, YamlKind::Empty) { key.span } else { value.span };
            entries.push(YamlEntry { key: text.clone(), span: key.span, value: value.with_span(span) });
        }
    }
    let mut taken: HashSet<_> = lines.into_keys().collect();
    for source in merged {
        match &*source.kind {
            YamlKind::Map(more) => entries.extend(more.iter().filter(|entry| taken.insert(&entry.key)).cloned()),
            _ => {
                diagnostics
                    .error(source.span, "`<<` takes a map, or a list of maps")
                    .hint("point it at a map's anchor");
            }
        }
    }
    entries
}

fn span_between(file: usize, start: &Marker, end: &Marker) -> SourceSpan {
    let start_byte = start.byte_offset().unwrap_or_default();
    SourceSpan {
        file,
        line: start.line(),
        start: start_byte,
        end: end.byte_offset().unwrap_or_default().max(start_byte),
    }
}
