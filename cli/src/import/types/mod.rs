//! The types of a draft's arguments.
//!
//! [`drafter`] reads a schema in full, [`union`] joins its alternatives and [`guess`] goes by names. [`fit`] then cuts
//! the result down to what a bundle can hold and a person can read, and [`money`] settles the amounts that are left.

pub(super) mod drafter;
pub(super) mod fit;
pub(super) mod money;

mod constraints;
pub(super) mod guess;
mod union;

use indexmap::IndexMap;

use super::yaml::{Entry, Node};

pub(super) type Fields = IndexMap<String, Field>;

/// An argument, or a field of one.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Field {
    pub(super) kind: Kind,
    pub(super) optional: bool,
    /// For the model.
    pub(super) description: String,
    pub(super) pattern: Option<String>,
    /// For the person who classifies the tool.
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Kind {
    Id,
    Text,
    Integer,
    Decimal,
    Boolean,
    Email,
    Url,
    Path,
    Date,
    Datetime,
    Uuid,
    Money(Amount),
    Enum(Vec<String>),
    List {
        of: Box<Kind>,
        max_items: Option<u64>,
    },
    Map(Box<Kind>),
    Record(Fields),
    /// With the types that it stands in for, where those are known.
    Json(Vec<Kind>),
    /// A person must choose.
    #[default]
    Todo,
}

/// How a schema has an amount written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Amount {
    Integer,
    Number,
    Text,
}

/// How values are written where they are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Json,
    /// A path, a query, a header or a form, where `7` and `"7"` are the same.
    Text,
    Xml,
}

impl Field {
    pub(super) fn of(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub(super) fn noted(kind: Kind, note: impl ToString) -> Self {
        Self { kind, notes: vec![note.to_string()], ..Self::default() }
    }

    pub(super) fn note(&mut self, note: impl ToString) {
        add_note(&mut self.notes, note);
    }

    /// Leaves the type for a person to choose, so that the tool cannot run until they have read `note`.
    pub(super) fn block(&mut self, note: &str) {
        self.kind = Kind::Todo;
        self.pattern = None;
        self.note(format!("TODO: {note}"));
    }

    pub(super) fn to_entry(&self, name: &str) -> Entry {
        let mut keys = Vec::new();
        keys.extend(self.optional.then(|| ("optional", Node::plain(true))));
        keys.extend(self.pattern.as_ref().map(|pattern| ("pattern", Node::text(pattern))));
        keys.extend((!self.description.is_empty()).then(|| ("description", Node::text(&self.description))));
        Entry::new(name, self.kind.to_node(keys)).with_notes(&self.notes)
    }
}

fn add_note(notes: &mut Vec<String>, note: impl ToString) {
    let note = note.to_string();
    if !notes.contains(&note) {
        notes.push(note);
    }
}

impl Kind {
    /// Whether its value may be a list or an object.
    pub(super) fn is_compound(&self) -> bool {
        matches!(self, Self::List { .. } | Self::Map(_) | Self::Record(_) | Self::Json(_))
    }

    pub(super) fn is_list_of_single_values(&self) -> bool {
        matches!(self, Self::List { of, .. } if !of.is_compound())
    }

    /// Whether it is, holds or stands in for a type that `is_wanted`.
    fn holds(&self, is_wanted: fn(&Self) -> bool) -> bool {
        is_wanted(self)
            || match self {
                Self::List { of, .. } | Self::Map(of) => of.holds(is_wanted),
                Self::Record(fields) => fields.values().any(|field| field.kind.holds(is_wanted)),
                Self::Json(kinds) => kinds.iter().any(|kind| kind.holds(is_wanted)),
                _ => false,
            }
    }

    fn holds_money(&self) -> bool {
        self.holds(|kind| matches!(kind, Self::Money(_)))
    }

    fn holds_an_address(&self) -> bool {
        self.holds(|kind| matches!(kind, Self::Email | Self::Url))
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Decimal => "decimal",
            Self::Boolean => "boolean",
            Self::Email => "email",
            Self::Url => "url",
            Self::Path => "path",
            Self::Date => "date",
            Self::Datetime => "datetime",
            Self::Uuid => "uuid",
            Self::Money(_) => "money",
            Self::Enum(_) => "enum",
            Self::List { .. } => "list",
            Self::Map(_) => "map",
            Self::Record(_) => "record",
            Self::Json(_) => "json",
            Self::Todo => "TODO",
        }
    }

    /// What it takes, in a few words for a model.
    fn outline(&self) -> String {
        match self {
            Self::Enum(values) => Vec::from_iter(values.iter().map(|value| format!("`{value}`"))).join(" or "),
            Self::List { of, .. } => format!("[{}]", of.outline()),
            Self::Map(of) => format!("{{KEY: {}}}", of.outline()),
            Self::Record(fields) => {
                let mut fields = Vec::from_iter(fields);
                fields.sort_by_key(|(_, field)| field.optional);
                let names =
                    fields.iter().map(|(name, field)| format!("{name}{}", if field.optional { "?" } else { "" }));
                format!("{{{}}}", Vec::from_iter(names).join(", "))
            }
            Self::Json(kinds) if !kinds.is_empty() => Vec::from_iter(kinds.iter().map(Self::outline)).join(" or "),
            Self::Money(amount) => amount.as_plain().outline(),
            other => other.name().to_owned(),
        }
    }

    fn to_node(&self, mut keys: Vec<(&'static str, Node)>) -> Node {
        match self {
            Self::Enum(values) => {
                keys.push(("values", Node::List(values.iter().map(|value| Node::text(value)).collect())))
            }
            Self::List { of, max_items } => {
                keys.extend(max_items.map(|most| ("max_items", Node::plain(most))));
                keys.push(("of", of.to_node(Vec::new())));
            }
            Self::Map(of) => keys.push(("of", of.to_node(Vec::new()))),
            Self::Record(fields) => {
                keys.push(("fields", Node::Block(fields.iter().map(|(name, field)| field.to_entry(name)).collect())));
            }
            _ => {}
        }
        let name = Node::plain(self.name());
        if keys.is_empty() { name } else { Node::map([("type", name)].into_iter().chain(keys)) }
    }
}

impl Amount {
    /// The type that sends it as it stands.
    fn as_plain(self) -> Kind {
        match self {
            Self::Integer => Kind::Integer,
            Self::Number => Kind::Decimal,
            Self::Text => Kind::Text,
        }
    }
}
