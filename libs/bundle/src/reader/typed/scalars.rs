//! Single values.

use serde_json::{Value, json};

use super::{Definitions, Form};
use crate::diagnostics::Faults;
use crate::reader::yaml::{Node, YamlKind, YamlScalar};

/// Gives types that parse from text a form. `one_of` is for enums that list their own spellings.
macro_rules! scalar {
    ($($kind:ty),*) => {$(
        impl $crate::reader::typed::Form for $kind {
            fn read(node: &$crate::reader::yaml::Node, faults: &mut $crate::diagnostics::Faults) -> Option<Self> {
                let text = String::read(node, faults)?;
                text.parse().map_err(|error| faults.error(node.place, format!("`{text}` cannot be used here")).hint(error)).ok()
            }

            fn schema(definitions: &mut $crate::reader::typed::Definitions) -> serde_json::Value {
                String::schema(definitions)
            }
        }
    )*};
    (one_of: $($kind:ty),*) => {$(
        impl $crate::reader::typed::Form for $kind {
            fn read(node: &$crate::reader::yaml::Node, faults: &mut $crate::diagnostics::Faults) -> Option<Self> {
                let text = String::read(node, faults)?;
                text.parse().ok().or_else(|| faults.unknown(node.place, "value", &text, <$kind as strum::VariantNames>::VARIANTS).none())
            }

            fn schema(_: &mut $crate::reader::typed::Definitions) -> serde_json::Value {
                serde_json::json!({"enum": <$kind as strum::VariantNames>::VARIANTS})
            }
        }
    )*};
}
pub(crate) use scalar;

impl Form for YamlScalar {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        match &*node.kind {
            YamlKind::Scalar(scalar) => Some(scalar.clone()),
            YamlKind::Empty => {
                faults.error(node.place, "this has no value").hint("give it one, or remove the key").none()
            }
            _ => faults.error(node.place, "expected one value").hint("quote text that starts with `{` or `[`").none(),
        }
    }

    fn schema(_: &mut Definitions) -> Value {
        json!({"type": ["string", "number", "boolean"]})
    }
}

impl Form for String {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        YamlScalar::read(node, faults).map(|scalar| scalar.text)
    }

    fn schema(definitions: &mut Definitions) -> Value {
        YamlScalar::schema(definitions)
    }
}

impl Form for bool {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let text = String::read(node, faults)?;
        text.to_lowercase().parse().ok().or_else(|| faults.unknown(node.place, "value", &text, [true, false]).none())
    }

    fn schema(_: &mut Definitions) -> Value {
        json!({"type": "boolean"})
    }
}

impl Form for u32 {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let text = String::read(node, faults)?;
        let hint = format!("write digits alone, from 0 to {}", u32::MAX);
        text.parse().ok().or_else(|| faults.error(node.place, format!("`{text}` is not a count")).hint(hint).none())
    }

    fn schema(_: &mut Definitions) -> Value {
        json!({"type": "integer", "minimum": 0})
    }
}
