//! Declared types, and the parsing that makes a value canonical.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;
use jiff::civil::Date;
use remit_types::json::Json;
use remit_types::money::{Currency, Money};
use remit_types::{limits, number};
use serde::{Deserialize, Serialize};

use super::address::{parse_path, parse_url};
use super::pattern::Pattern;
use super::type_error::TypeError;
use super::uuid_spelling::parse_uuid;
use super::value::Value;

/// The declared type of an argument, an input or a field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Type {
    /// Text or a whole number that names something. It is not empty, `.` or `..`, and has no control characters.
    Id,
    /// Any text.
    Text,
    /// A whole number that fits in 64 bits.
    Integer,
    /// An exact number of at most 28 digits.
    Decimal,
    /// `true` or `false`.
    Boolean,
    /// One of these words.
    Enum(Vec<String>),
    /// An amount above zero, in the tool's currency.
    Money,
    /// One mailbox, with no display name.
    Email,
    /// A URL with a host.
    Url {
        /// Whether text with no scheme is read as `https://`, and not refused.
        assume_https: bool,
    },
    /// A path with `/` between its parts.
    Path,
    /// A calendar day, written `YYYY-MM-DD`.
    Date,
    /// An instant, written with an offset.
    Datetime,
    /// Values of one type.
    List {
        /// The type of each item.
        of: Box<Type>,
        /// The most items that it may have.
        max_items: usize,
    },
    /// An object with these fields and no others.
    Record(Fields),
    /// A UUID in any of its spellings. It is sent in lower case, with hyphens.
    Uuid,
    /// An object with any keys, such as labels.
    Map {
        /// The type of each value.
        of: Box<Type>,
        /// The most entries that it may have.
        max_items: usize,
    },
    /// Any JSON value but `null`.
    Json,
}

/// One named part of [`Fields`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    /// Its type.
    pub kind: Type,
    /// Whether it may be absent or `null`.
    pub optional: bool,
    /// What the model is told that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What the whole of its text must match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Pattern>,
}

/// The arguments of a tool, the inputs of a profile, or the fields of a record, in the order written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fields(pub IndexMap<String, Field>);

impl Field {
    /// One that must be there, and has only its type.
    pub fn required(kind: Type) -> Self {
        Self { kind, optional: false, description: None, pattern: None }
    }

    fn parse(&self, json: &Json, currency: Option<Currency>) -> Result<Value, TypeError> {
        let value = self.kind.parse(json, currency)?;
        if let Some(pattern) = &self.pattern
            && !value.as_text().is_some_and(|text| pattern.is_match(text))
        {
            return Err(TypeError::new(format!("must match the pattern {pattern}")));
        }
        Ok(value)
    }
}

impl Fields {
    /// `null` is the same as absent. With no `currency`, money is read as a decimal above zero.
    pub fn parse(&self, json: &Json, currency: Option<Currency>) -> Result<BTreeMap<String, Value>, TypeError> {
        let Json::Object(given) = json else { return Err(TypeError::new("must be a JSON object")) };
        if let Some(unknown) = given.keys().find(|name| !self.0.contains_key(*name)) {
            let known = self.0.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(TypeError::new(format!("is unknown (known: {known})")).inside(quoted_key(unknown)));
        }
        let mut values = BTreeMap::new();
        for (name, field) in &self.0 {
            match given.get(name) {
                None | Some(Json::Null) if field.optional => {}
                None | Some(Json::Null) => return Err(TypeError::new("is missing").inside(name)),
                Some(json) => {
                    values.insert(name.clone(), field.parse(json, currency).map_err(|error| error.inside(name))?);
                }
            }
        }
        Ok(values)
    }
}

impl Type {
    /// Reads `json` as a canonical value of this type. With no `currency`, money is read as a decimal above zero.
    pub fn parse(&self, json: &Json, currency: Option<Currency>) -> Result<Value, TypeError> {
        let value = match (self, json) {
            (Self::Record(fields), _) => return fields.parse(json, currency).map(Value::Record),
            (Self::List { of, max_items }, Json::Array(items)) if items.len() <= *max_items => {
                let parse = |(index, item)| of.parse(item, currency).map_err(|error| error.inside(format!("{index}")));
                return items.iter().enumerate().map(parse).collect::<Result<_, _>>().map(Value::List);
            }
            (Self::Map { of, max_items }, Json::Object(entries)) if entries.len() <= *max_items => {
                let mut canonical = BTreeMap::new();
                for (key, entry) in entries {
                    let value = of.parse(entry, currency).map_err(|error| error.inside(quoted_key(key)))?;
                    canonical.insert(key.clone(), value.to_json());
                }
                Some(Value::Untyped(Json::Object(canonical)))
            }
            (Self::Json, Json::Null) => None,
            (Self::Json, _) => Some(Value::Untyped(json.clone())),
            (Self::Boolean, Json::Bool(value)) => Some(Value::Boolean(*value)),
            // `1e3` and `1000.0` name no id that a system would recognise.
            (Self::Id, Json::Number(number)) if number.as_str().contains(['.', 'e', 'E']) => None,
            _ => json.as_text().and_then(|text| self.parse_text(text, currency)),
        };
        value.ok_or_else(|| TypeError::new(format!("must be {}", self.describe(currency))))
    }

    fn parse_text(&self, text: &str, currency: Option<Currency>) -> Option<Value> {
        match self {
            Self::Id => is_id(text).then(|| Value::Text(text.to_owned())),
            Self::Text => Some(Value::Text(text.to_owned())),
            Self::Integer => number::parse_exact(text)
                .filter(|exact| exact.scale() == 0)?
                .mantissa()
                .try_into()
                .ok()
                .map(Value::Integer),
            Self::Decimal => number::parse_exact(text).map(Value::Decimal),
            Self::Boolean => text.parse().ok().map(Value::Boolean),
            Self::Enum(values) => values.iter().find(|value| *value == text).cloned().map(Value::Text),
            Self::Money => {
                let amount = number::parse_exact(text).filter(|amount| amount.mantissa() > 0)?;
                currency.map_or(Some(Value::Decimal(amount)), |currency| {
                    Money::new(amount, currency).ok().map(Value::Money)
                })
            }
            Self::Email => text.parse().ok().map(Value::Email),
            Self::Url { assume_https } => parse_url(text, *assume_https).map(Value::Url),
            Self::Path => parse_path(text).map(Value::Path),
            Self::Date => parse_date(text).map(Value::Date),
            Self::Datetime => text.parse().ok().map(Value::DateTime),
            Self::Uuid => parse_uuid(text).map(|uuid| Value::Uuid(uuid.to_string())),
            Self::List { .. } | Self::Record(_) | Self::Map { .. } | Self::Json => None,
        }
    }

    /// Whether a value of this type is, or holds, one that `is_wanted`.
    pub fn contains_type(&self, is_wanted: &dyn Fn(&Self) -> bool) -> bool {
        is_wanted(self)
            || match self {
                Self::List { of, .. } => of.contains_type(is_wanted),
                Self::Record(fields) => fields.0.values().any(|field| field.kind.contains_type(is_wanted)),
                // Their keys are free text.
                Self::Map { of, .. } => is_wanted(&Self::Text) || of.contains_type(is_wanted),
                Self::Json => is_wanted(&Self::Text),
                _ => false,
            }
    }

    /// Whether its value may be a list or an object.
    pub fn is_compound(&self) -> bool {
        matches!(self, Self::List { .. } | Self::Record(_) | Self::Map { .. } | Self::Json)
    }

    /// Whether it is a `map` or `json`, or holds one. The model then chooses keys, and no rule sees inside.
    pub fn has_free_keys(&self) -> bool {
        self.contains_type(&|kind| matches!(kind, Self::Map { .. } | Self::Json))
    }

    /// Whether it is money, or has money anywhere inside.
    pub fn contains_money(&self) -> bool {
        self.contains_type(&|kind| *kind == Self::Money)
    }

    fn describe(&self, currency: Option<Currency>) -> String {
        match (self, currency) {
            (Self::Enum(values), _) => return format!("one of: {}", values.join(", ")),
            (Self::List { max_items, .. }, _) => return format!("a list of at most {max_items} items"),
            (Self::Map { max_items, .. }, _) => return format!("a JSON object with at most {max_items} entries"),
            (Self::Money, Some(currency)) => {
                return format!(
                    "an amount of {currency} above zero, with at most {} decimal places",
                    currency.digits()
                );
            }
            (Self::Money, None) => "an amount above zero, such as \"19.90\"",
            (Self::Id, _) => "an id: text without control characters, and not empty, `.` or `..`",
            (Self::Text, _) => "text",
            (Self::Integer, _) => "a whole number",
            (Self::Decimal, _) => "a number of at most 28 digits",
            (Self::Boolean, _) => "true or false",
            (Self::Email, _) => "one email address, with no display name",
            (Self::Url { .. }, _) => "a URL with a scheme and a host",
            (Self::Path, _) => "a path with `/` between its parts, that does not climb above where it starts, and has no percent-encoded `..`",
            (Self::Date, _) => "a date, such as 2027-03-09",
            (Self::Datetime, _) => "a date and time with an offset, such as 2027-03-09T14:00:00Z",
            (Self::Record(_), _) => "a JSON object",
            (Self::Uuid, _) => "a UUID",
            (Self::Json, _) => "a JSON value other than null",
        }
        .to_owned()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Id => "id",
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Decimal => "decimal",
            Self::Boolean => "boolean",
            Self::Enum(_) => "enum",
            Self::Money => "money",
            Self::Email => "email",
            Self::Url { .. } => "url",
            Self::Path => "path",
            Self::Date => "date",
            Self::Datetime => "datetime",
            Self::List { .. } => "list",
            Self::Record(_) => "record",
            Self::Uuid => "uuid",
            Self::Map { .. } => "map",
            Self::Json => "json",
        })
    }
}

/// A key that the model chose, as an error may repeat it.
fn quoted_key(key: &str) -> String {
    key.chars().take(limits::NAME_BYTES).flat_map(char::escape_debug).collect()
}

fn is_id(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && text.len() <= limits::ID_BYTES && !text.contains(char::is_control)
}

/// Only `YYYY-MM-DD`: the library would also take a time, and drop it.
pub(super) fn parse_date(text: &str) -> Option<Date> {
    text.parse().ok().filter(|date: &Date| date.to_string() == text)
}
