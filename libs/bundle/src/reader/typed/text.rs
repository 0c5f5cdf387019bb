//! Fixed text, and the way to say that text which looks like a reference is none.

use serde_json::{Value, json};

use super::{Definitions, Form};
use crate::diagnostics::Faults;
use crate::reader::yaml::{Node, YamlKind};

pub(crate) const VERBATIM: &str = "$verbatim";

/// Written as it is, or as `{$verbatim: TEXT}`.
#[derive(Debug)]
pub(crate) struct FixedText {
    pub(crate) text: String,
    pub(crate) is_verbatim: bool,
}

/// The value in `{$verbatim: VALUE}`.
pub(crate) fn verbatim(node: &Node) -> Option<&Node> {
    let YamlKind::Map(entries) = &*node.kind else { return None };
    let [entry] = entries.as_slice() else { return None };
    (entry.key == VERBATIM).then_some(&entry.value)
}

impl Form for FixedText {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let inner = verbatim(node);
        Some(Self { text: String::read(inner.unwrap_or(node), faults)?, is_verbatim: inner.is_some() })
    }

    fn schema(definitions: &mut Definitions) -> Value {
        let text = String::schema(definitions);
        let properties = json!({VERBATIM: text});
        let marked =
            json!({"type": "object", "properties": properties, "required": [VERBATIM], "additionalProperties": false});
        json!({"anyOf": [text, marked]})
    }
}
