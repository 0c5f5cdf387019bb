//! JSON with references in place of some values, and the values that are made of it.

use std::collections::BTreeMap;

use remit_types::json::Json;
use serde::{Deserialize, Serialize};

use crate::language::reference::{NoValue, Reference};

/// Gives each reference its value, as the system is to get it.
pub(crate) type SentValues<'a> = &'a dyn Fn(&Reference) -> Result<Json, NoValue>;

/// JSON with references in place of some values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Template {
    /// A constant.
    Literal(Json),
    /// A value. If it is an optional that was left out, its key or item is left out too.
    Reference(Reference),
    /// A list of templates.
    List(Vec<Template>),
    /// An object of templates.
    Map(BTreeMap<String, Template>),
    /// `$format`: text with values in it. It needs them all, since its own text may be a filter.
    Format(Vec<FormatPiece>),
    /// `$join`: the items of a list as one text.
    Join {
        /// The list.
        list: Box<Template>,
        /// What goes between two items, and so may not be in one.
        separator: char,
    },
    /// `$brackets`: in a query or a form, one parameter for each value inside, named as in `items[0][price]`.
    Brackets(Box<Template>),
}

/// One part of a `$format`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FormatPiece {
    /// The bundle's own text.
    Text(String),
    /// A value, and the characters that it may have.
    Hole(Reference, HoleText),
}

/// What keeps a value from changing the meaning of the text around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoleText {
    /// Its type, or its `pattern`, already says which characters it has.
    Typed,
    /// No model chose it, so it may have anything but what ends a quoted text: a quote, a backslash or a control
    /// character.
    Unquoted,
    /// A lookup's parameter has no type, and a model may have chosen it. It is one word.
    Word,
}

impl Template {
    /// Every reference in it, however deep.
    pub fn references(&self) -> Vec<&Reference> {
        self.parts().into_iter().flat_map(Self::own_references).collect()
    }

    /// The template itself, and every template inside it.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = match self {
            Self::Literal(_) | Self::Reference(_) | Self::Format(_) => Vec::new(),
            Self::List(items) => items.iter().flat_map(Self::parts).collect(),
            Self::Map(entries) => entries.values().flat_map(Self::parts).collect(),
            Self::Join { list: inner, .. } | Self::Brackets(inner) => inner.parts(),
        };
        std::iter::once(self).chain(inner).collect()
    }

    /// `Ok(None)` for an optional that was left out. A value that would not stay data counts as missing.
    pub(super) fn render(&self, json_of: SentValues<'_>) -> Result<Option<Json>, NoValue> {
        match self.render_given(json_of) {
            Err(NoValue::Omitted) => Ok(None),
            rendered => rendered.map(Some),
        }
    }

    fn render_given(&self, json_of: SentValues<'_>) -> Result<Json, NoValue> {
        match self {
            Self::Literal(json) => Ok(json.clone()),
            Self::Reference(reference) => json_of(reference),
            Self::List(items) => {
                let items = items.iter().filter_map(|item| item.render(json_of).transpose());
                items.collect::<Result<_, _>>().map(Json::Array)
            }
            Self::Map(entries) => {
                let mut rendered = BTreeMap::new();
                for (name, entry) in entries {
                    rendered.extend(entry.render(json_of)?.map(|json| (name.clone(), json)));
                }
                Ok(Json::Object(rendered))
            }
            Self::Format(pieces) => {
                pieces.iter().map(|piece| piece.render(json_of)).collect::<Result<_, _>>().map(Json::String)
            }
            Self::Join { list, separator } => match (list.render_given(json_of)?, &**list) {
                (Json::Array(items), Self::List(_)) if items.is_empty() => Err(NoValue::Omitted),
                (items, _) => join(&items, *separator).ok_or(NoValue::Missing),
            },
            Self::Brackets(inner) => inner.render_given(json_of),
        }
    }

    fn own_references(&self) -> Vec<&Reference> {
        match self {
            Self::Reference(reference) => vec![reference],
            Self::Format(pieces) => pieces.iter().filter_map(FormatPiece::reference).collect(),
            _ => Vec::new(),
        }
    }
}

impl FormatPiece {
    fn reference(&self) -> Option<&Reference> {
        if let Self::Hole(reference, _) = self { Some(reference) } else { None }
    }

    fn render(&self, json_of: SentValues<'_>) -> Result<String, NoValue> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Hole(reference, allowed) => match json_of(reference).or(Err(NoValue::Missing))?.as_plain_text() {
                Some(text) if allowed.allows(text) => Ok(text.to_owned()),
                _ => Err(NoValue::Missing),
            },
        }
    }
}

impl HoleText {
    fn allows(self, text: &str) -> bool {
        // With nothing in its hole, `label=` or `author:` may match everything.
        if text.is_empty() {
            return false;
        }
        match self {
            Self::Typed => true,
            Self::Unquoted => !text.contains(|c: char| c.is_control() || "\"'`\\".contains(c)),
            // In a search, a leading `-` turns a word into its opposite.
            Self::Word => !text.starts_with('-') && text.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c)),
        }
    }
}

/// `None` unless the system could split it into the same items again. An empty list would be a filter that is not there.
fn join(list: &Json, separator: char) -> Option<Json> {
    let Json::Array(items) = list else { return None };
    let items: Vec<_> = items.iter().map(Json::as_plain_text).collect::<Option<_>>()?;
    if items.is_empty() || items.iter().any(|item| item.is_empty() || item.contains(separator)) {
        return None;
    }
    Some(Json::String(items.join(&separator.to_string())))
}
