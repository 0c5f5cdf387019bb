//! Single values.

use serde_json::{Value, json};

use super::{Definitions, FromYaml};
use crate::diagnostics::Diagnostics;
use crate::reader::yaml::{YamlKind, YamlNode, YamlScalar};

/// Implements `FromYaml` by `FromStr`. `one_of` is for enums that list their own spellings.
macro_rules! scalar {
    ($($kind:ty),*) => {$(
        impl $crate::reader::typed::FromYaml for $kind {
            fn read(
                node: &$crate::reader::yaml::YamlNode,
                diagnostics: &mut $crate::diagnostics::Diagnostics,
            ) -> Option<Self> {
                let text = String::read(node, diagnostics)?;
                match text.parse() {
                    Ok(value) => Some(value),
                    Err(error) => {
                        diagnostics.error(node.span, format!("`{text}` cannot be used here")).hint(error).none()
                    }
                }
            }

            fn schema(definitions: &mut $crate::reader::typed::Definitions) -> serde_json::Value {
                String::schema(definitions)
            }
        }
    )*};
    (one_of: $($kind:ty),*) => {$(
        impl $crate::reader::typed::FromYaml for $kind {
            fn read(
                node: &$crate::reader::yaml::YamlNode,
                diagnostics: &mut $crate::diagnostics::Diagnostics,
            ) -> Option<Self> {
                let text = String::read(node, diagnostics)?;
                let known = <$kind as strum::VariantNames>::VARIANTS;
                text.parse().ok().or_else(|| diagnostics.unknown(node.span, "value", &text, known).none())
            }

            fn schema(_: &mut $crate::reader::typed::Definitions) -> serde_json::Value {
                serde_json::json!({"enum": <$kind as strum::VariantNames>::VARIANTS})
            }
        }
    )*};
}
pub(crate) use scalar;

impl FromYaml for YamlScalar {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        match &*node.kind {
            YamlKind::Scalar(scalar) => Some(scalar.clone()),
            YamlKind::Empty => {
                diagnostics.error(node.span, "this has no value").hint("give it one, or remove the key").none()
            }
            _ => {
                diagnostics.error(node.span, "expected one value").hint("quote text that starts with `{` or `[`").none()
            }
        }
    }

    fn schema(_: &mut Definitions) -> Value {
        json!({"type": ["string", "number", "boolean"]})
    }
}

impl FromYaml for String {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        YamlScalar::read(node, diagnostics).map(|scalar| scalar.text)
    }

    fn schema(definitions: &mut Definitions) -> Value {
        YamlScalar::schema(definitions)
    }
}

impl FromYaml for bool {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        let text = String::read(node, diagnostics)?;
        text.to_lowercase()
            .parse()
            .ok()
            .or_else(|| diagnostics.unknown(node.span, "value", &text, [true, false]).none())
    }

    fn schema(_: &mut Definitions) -> Value {
        json!({"type": "boolean"})
    }
}

impl FromYaml for u32 {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        let text = String::read(node, diagnostics)?;
        let hint = format!("write digits alone, from 0 to {}", u32::MAX);
        text.parse().ok().or_else(|| diagnostics.error(node.span, format!("`{text}` is not a count")).hint(hint).none())
    }

    fn schema(_: &mut Definitions) -> Value {
        json!({"type": "integer", "minimum": 0})
    }
}
