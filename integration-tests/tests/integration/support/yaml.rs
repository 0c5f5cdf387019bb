//! A YAML document as a tree that can be edited by path and written out again.
//!
//! Scalars stay text, and keep whether they were quoted, because that is how Remit reads them: `0.10` must not become
//! `0.1` on its way through a test. Aliases and `<<` are expanded, so an edit changes only the place that it names.

use std::collections::HashMap;
use std::fmt::Write;

use granit_parser::{Event, Parser, ScalarStyle};

/// A YAML value. A map keeps the order of its keys.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Yaml {
    Scalar { text: String, is_quoted: bool },
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

/// A list or a map whose end has not been read yet.
struct PartialCollection {
    anchor: usize,
    children: Vec<Yaml>,
}

impl Yaml {
    #[track_caller]
    pub(super) fn parse(source: &str) -> Self {
        let mut document = PartialCollection { anchor: 0, children: Vec::new() };
        let mut open = Vec::new();
        let mut anchors = HashMap::<usize, Self>::new();
        for next in Parser::new_from_str(source) {
            let (event, _) = next.unwrap_or_else(|error| panic!("{error} in\n{source}"));
            let (value, anchor) = match event {
                Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                    open.push(PartialCollection { anchor: anchor_id, children: Vec::new() });
                    continue;
                }
                Event::Scalar { value, style, anchor_id, .. } => {
                    let is_quoted = !matches!(style, ScalarStyle::Plain { .. });
                    (Self::Scalar { text: value.into_owned(), is_quoted }, anchor_id)
                }
                Event::SequenceEnd { .. } => {
                    let list = open.pop().unwrap();
                    (Self::List(list.children), list.anchor)
                }
                Event::MappingEnd { .. } => {
                    let map = open.pop().unwrap();
                    (Self::map_of(&map.children), map.anchor)
                }
                Event::Alias { anchor_id, .. } => (anchors[&anchor_id].clone(), 0),
                _ => continue,
            };
            if anchor != 0 {
                anchors.insert(anchor, value.clone());
            }
            open.last_mut().unwrap_or(&mut document).children.push(value);
        }
        document.children.pop().expect("the YAML is empty")
    }

    /// Pairs keys with values. `<<` brings in the entries of another map that this one does not set itself.
    fn map_of(keys_and_values: &[Self]) -> Self {
        let mut entries = Vec::new();
        let mut inherited = Vec::new();
        for pair in keys_and_values.chunks(2) {
            match pair {
                [Self::Scalar { text, .. }, Self::Map(merged)] if text == "<<" => inherited.extend(merged.clone()),
                [Self::Scalar { text, .. }, value] => entries.push((text.clone(), value.clone())),
                _ => panic!("a key must be text: {pair:?}"),
            }
        }
        inherited.retain(|(key, _)| entries.iter().all(|(own, _)| own != key));
        entries.extend(inherited);
        Self::Map(entries)
    }

    /// The value at `path`, whose steps are keys or list indexes with dots between them. The empty path is `self`.
    pub(super) fn at(&mut self, path: &str) -> Option<&mut Self> {
        path.split_terminator('.').try_fold(self, |value, step| match value {
            Self::Map(entries) => entries.iter_mut().find(|(key, _)| key == step).map(|(_, child)| child),
            Self::List(items) => items.get_mut(step.parse::<usize>().ok()?),
            Self::Scalar { .. } => None,
        })
    }

    /// Adds a key that this map does not have.
    pub(super) fn insert(&mut self, key: &str, value: Self) -> Result<(), &'static str> {
        let Self::Map(entries) = self else { return Err("is not in a map") };
        if entries.iter().any(|(existing, _)| existing == key) {
            return Err("exists already");
        }
        entries.push((key.to_owned(), value));
        Ok(())
    }

    /// Removes a key of this map, or an index of this list.
    pub(super) fn remove(&mut self, step: &str) -> Result<(), &'static str> {
        self.at(step).ok_or("does not exist")?;
        match self {
            Self::Map(entries) => entries.retain(|(key, _)| key != step),
            Self::List(items) => drop(items.remove(step.parse().unwrap())),
            Self::Scalar { .. } => {}
        }
        Ok(())
    }

    /// The document in block style.
    pub(super) fn render(&self) -> String {
        let mut text = String::new();
        self.write(&mut text, 0);
        format!("{}\n", text.trim_start())
    }

    /// Writes what follows a `key:` or a `-`.
    fn write(&self, out: &mut String, depth: usize) {
        let indent = "  ".repeat(depth);
        match self {
            Self::Scalar { text, is_quoted: true } => write!(out, " {}", quote(text)).unwrap(),
            Self::Scalar { text, is_quoted: false } => write!(out, " {text}").unwrap(),
            Self::List(items) if items.is_empty() => out.push_str(" []"),
            Self::Map(entries) if entries.is_empty() => out.push_str(" {}"),
            Self::List(items) => {
                for item in items {
                    write!(out, "\n{indent}-").unwrap();
                    item.write(out, depth + 1);
                }
            }
            Self::Map(entries) => {
                for (key, value) in entries {
                    let is_plain = key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
                    let key = if is_plain { key.clone() } else { quote(key) };
                    write!(out, "\n{indent}{key}:").unwrap();
                    value.write(out, depth + 1);
                }
            }
        }
    }
}

/// A double-quoted YAML scalar in ASCII.
fn quote(text: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ => format!("\\U{:08x}", u32::from(letter)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
