//! YAML as a tree that keeps each node's span. Scalars stay text until the schema says what they are.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, Span};
use remit_types::json::Json;
use remit_types::limits;
use remit_types::number::Number;

use crate::diagnostics::{Faults, SourceSpan};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) place: SourceSpan,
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
    List(Vec<Node>),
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
    pub(crate) place: SourceSpan,
    pub(crate) value: Node,
}

/// A list or map whose end has not come yet.
struct OpenCollection {
    place: SourceSpan,
    anchor: usize,
    children: Vec<Node>,
}

/// `None` if the file is not YAML. A file of comments alone is an empty node.
pub(crate) fn parse(file: usize, text: &str, faults: &mut Faults) -> Option<Node> {
    let mut open = Vec::<OpenCollection>::new();
    let mut anchors = HashMap::<usize, Node>::new();
    let mut document = None;
    for next in Parser::new_from_str(text) {
        let (event, place) = match next {
            Ok((event, Span { start, end, .. })) => (event, span_between(file, &start, &end)),
            Err(error) => {
                let hint = "indent with spaces, close every bracket, and quote text that holds `: `, `#`, `{` or `[`";
                let place = span_between(file, error.marker(), error.marker());
                return faults.error(place, format!("this is not valid YAML: {}", error.info())).hint(hint).none();
            }
        };
        let (node, anchor) = match event {
            Event::Scalar { tag: Some(_), .. }
            | Event::SequenceStart { tag: Some(_), .. }
            | Event::MappingStart { tag: Some(_), .. } => {
                return faults.error(place, "YAML tags are not read").hint("quote text that starts with `!`").none();
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(OpenCollection { place, anchor: anchor_id, children: Vec::new() });
                continue;
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let scalar =
                    YamlScalar { text: value.into_owned(), is_quoted: !matches!(style, ScalarStyle::Plain { .. }) };
                let is_empty = !scalar.is_quoted
                    && (scalar.text.is_empty() || text.get(place.start..place.end) != Some("~") && scalar.text == "~");
                let shape = Rc::new(if is_empty { YamlKind::Empty } else { YamlKind::Scalar(scalar) });
                (Node { place, kind: shape, size: 1 + (place.end - place.start) / 64, depth: 1 }, anchor_id)
            }
            Event::SequenceEnd { .. } => open.pop()?.close(YamlKind::List),
            Event::MappingEnd { .. } => open.pop()?.close(|children| YamlKind::Map(map_entries(children, faults))),
            Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id) {
                Some(node) => (node.clone(), 0),
                None => {
                    return faults
                        .error(place, "this alias is inside its own anchor")
                        .hint("write the value out")
                        .none();
                }
            },
            _ => continue,
        };
        if node.size > limits::YAML_NODES || node.depth > limits::YAML_DEPTH {
            let message = format!("this has over {} values or {} levels", limits::YAML_NODES, limits::YAML_DEPTH);
            return faults
                .error(node.place, message)
                .hint("each use of an alias counts. Split the file, or nest less")
                .none();
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match (open.last_mut(), &document) {
            (Some(parent), _) => parent.children.push(node),
            _ if matches!(*node.kind, YamlKind::Empty) => {}
            (None, None) => document = Some(node),
            (None, Some(_)) => {
                return faults
                    .error(node.place, "this is a second YAML document")
                    .hint("put it in a file of its own")
                    .none();
            }
        }
    }
    Some(document.unwrap_or(Node {
        place: SourceSpan::start_of(file),
        kind: Rc::new(YamlKind::Empty),
        size: 1,
        depth: 1,
    }))
}

impl Node {
    pub(crate) fn from_key(entry: &YamlEntry) -> Self {
        let shape = Rc::new(YamlKind::Scalar(YamlScalar { text: entry.key.clone(), is_quoted: false }));
        Self { place: entry.place, kind: shape, size: 1, depth: 1 }
    }

    pub(crate) fn with_span(&self, place: SourceSpan) -> Self {
        Self { place, ..self.clone() }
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
    fn close(self, shape: impl FnOnce(Vec<Node>) -> YamlKind) -> (Node, usize) {
        let size = self.children.iter().fold(1, |size: usize, child| size.saturating_add(child.size));
        let depth = 1 + self.children.iter().map(|child| child.depth).max().unwrap_or(0);
        (Node { place: self.place, kind: Rc::new(shape(self.children)), size, depth }, self.anchor)
    }
}

/// Pairs keys with values. `<<` brings in the entries of other maps that this one does not set itself.
fn map_entries(children: Vec<Node>, faults: &mut Faults) -> Vec<YamlEntry> {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut lines = HashMap::new();
    for [key, value] in children.as_chunks().0 {
        let YamlKind::Scalar(YamlScalar { text, is_quoted }) = &*key.kind else {
            faults.error(key.place, "a key must be plain text").hint("quote a value that starts with `{`");
            continue;
        };
        if let Some(line) = lines.insert(text, key.place.line) {
            faults.error(key.place, format!("the key `{text}` is repeated")).hint(format!("it is also on line {line}"));
        } else if text == "<<" && !is_quoted {
            merged.extend(if let YamlKind::List(maps) = &*value.kind {
                maps.as_slice()
            } else {
                std::slice::from_ref(value)
            });
        } else {
            // Nothing has no place of its own to point at.
            let place = if matches!(*value.kind, YamlKind::Empty) { key.place } else { value.place };
            entries.push(YamlEntry { key: text.clone(), place: key.place, value: value.with_span(place) });
        }
    }
    let mut taken: HashSet<_> = lines.into_keys().collect();
    for source in merged {
        match &*source.kind {
            YamlKind::Map(more) => entries.extend(more.iter().filter(|entry| taken.insert(&entry.key)).cloned()),
            _ => {
                faults.error(source.place, "`<<` takes a map, or a list of maps").hint("point it at a map's anchor");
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
