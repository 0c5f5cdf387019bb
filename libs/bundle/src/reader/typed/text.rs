//! Fixed text, and the way to say that text which looks like a reference is none.

use serde_json::{Value, json};

use super::{Definitions, FromYaml};
use crate::diagnostics::Diagnostics;
use crate::reader::yaml::{YamlKind, YamlNode};

pub(crate) const VERBATIM: &str = "$verbatim";

/// Written as it is, or as `{$verbatim: TEXT}`.
#[derive(Debug)]
pub(crate) struct FixedText {
    pub(crate) text: String,
    pub(crate) is_verbatim: bool,
}

/// The value in `{$verbatim: VALUE}`.
pub(crate) fn verbatim(node: &YamlNode) -> Option<&YamlNode> {
    let YamlKind::Map(entries) = &*node.kind else { return None };
    let [entry] = entries.as_slice() else { return None };
    (entry.key == VERBATIM).then_some(&entry.value)
}

impl FromYaml for FixedText {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        let inner = verbatim(node);
        Some(Self { text: String::read(inner.unwrap_or(node), diagnostics)?, is_verbatim: inner.is_some() })
    }

    fn schema(definitions: &mut Definitions) -> Value {
        let text = String::schema(definitions);
        let properties = json!({VERBATIM: text});
        let marked =
            json!({"type": "object", "properties": properties, "required": [VERBATIM], "additionalProperties": false});
        json!({"anyOf": [text, marked]})
    }
}

pub(crate) fn verbatim_hint() -> String {
    format!("If these very characters are meant, write the value as `{{{VERBATIM}: TEXT}}`")
}
