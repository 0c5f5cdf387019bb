//! Writing YAML with comments, so that text from a server or a description can add no keys and hide nothing.

use remit_types::invisible::{TextRun, text_runs};
use serde_json::Value;

/// The width up to which a map or a list stays on one line.
const LINE_CHARS: usize = 120;
/// YAML takes a key of over 1024 characters only after a `?`.
const PLAIN_KEY_BYTES: usize = 1_000;
/// What some reader of YAML takes for no text, in any letter case.
const KEYWORDS: [&str; 9] = ["true", "false", "null", "y", "n", "yes", "no", "on", "off"];

#[derive(Clone, Debug)]
pub(super) enum Node {
    /// As it is to be written.
    Scalar(String),
    List(Vec<Node>),
    /// A map that goes on one line if it fits and has no comments.
    Map(Vec<Entry>),
    /// A map that has a line for each key.
    Block(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) key: String,
    value: Node,
    /// The comments above it.
    notes: Vec<String>,
    /// The comment at the end of its line.
    remark: Option<String>,
}

impl Node {
    /// Any text, as a scalar that stays one.
    pub(super) fn text(text: &str) -> Self {
        Self::Scalar(quoted(text))
    }

    /// A number, a boolean or a word of Remit's own. Never an outsider's text.
    pub(super) fn plain(value: impl ToString) -> Self {
        Self::Scalar(value.to_string())
    }

    /// A placeholder that `remit check` refuses.
    pub(super) fn todo() -> Self {
        Self::plain("TODO")
    }

    pub(super) fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| Entry::new(key, value)).collect())
    }

    pub(super) fn from_json(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::text(text),
            Value::Array(items) => Self::List(items.iter().map(Self::from_json).collect()),
            Value::Object(entries) => {
                Self::map(entries.iter().map(|(key, item)| (key.as_str(), Self::from_json(item))))
            }
            other => Self::plain(other),
        }
    }

    /// `None` if it needs lines of its own.
    fn on_one_line(&self) -> Option<String> {
        let entry = |entry: &Entry| {
            let has_comments = !entry.notes.is_empty() || entry.remark.is_some();
            if has_comments { None } else { Some(format!("{}: {}", quoted(&entry.key), entry.value.on_one_line()?)) }
        };
        Some(match self {
            Self::Scalar(text) => text.clone(),
            Self::List(items) => {
                format!("[{}]", items.iter().map(Self::on_one_line).collect::<Option<Vec<_>>>()?.join(", "))
            }
            Self::Block(entries) if !entries.is_empty() => return None,
            Self::Map(entries) | Self::Block(entries) => {
                format!("{{{}}}", entries.iter().map(entry).collect::<Option<Vec<_>>>()?.join(", "))
            }
        })
    }
}

impl Entry {
    pub(super) fn new(key: &str, value: Node) -> Self {
        Self { key: key.to_owned(), value, notes: Vec::new(), remark: None }
    }

    pub(super) fn with_notes(mut self, notes: impl IntoIterator<Item: ToString>) -> Self {
        self.notes.extend(notes.into_iter().map(|note| note.to_string()));
        self
    }

    pub(super) fn with_remark(self, remark: impl ToString) -> Self {
        Self { remark: Some(remark.to_string()), ..self }
    }

    pub(super) fn write(&self, indent: &str, lines: &mut Vec<String>) {
        for note in &self.notes {
            write_comment(note, indent, lines);
        }
        let mut key = quoted(&self.key);
        if key.len() > PLAIN_KEY_BYTES {
            lines.push(format!("{indent}? {}", std::mem::take(&mut key)));
        }
        let head = format!("{indent}{key}:");
        let remark = self.remark.as_ref().map(|remark| format!("   # {}", escaped(remark))).unwrap_or_default();
        let inner = format!("{indent}  ");
        match (&self.value, self.value.on_one_line()) {
            (_, Some(line)) if head.len() + line.len() < LINE_CHARS => lines.push(format!("{head} {line}{remark}")),
            (Node::Scalar(text), _) => lines.push(format!("{head} {text}{remark}")),
            (Node::List(items), _) => {
                lines.push(format!("{head}{remark}"));
                let items = Vec::from_iter(items.iter().filter_map(Node::on_one_line));
                let rows = fill(items.iter().map(String::as_str), ", ", inner.len() + 2);
                lines.push(format!("{inner}[{}]", rows.join(&format!(",\n{inner} "))));
            }
            (Node::Map(entries) | Node::Block(entries), _) => {
                lines.push(format!("{head}{remark}"));
                entries.iter().for_each(|entry| entry.write(&inner, lines));
            }
        }
    }
}

pub(super) fn write_comment(text: &str, indent: &str, lines: &mut Vec<String>) {
    let rows = fill(escaped(text).split(' '), " ", indent.len() + 2);
    lines.extend(rows.iter().map(|row| format!("{indent}# {row}")));
}

/// Puts as many of `pieces` on each line as fit beside `margin`.
fn fill<'a>(pieces: impl Iterator<Item = &'a str>, separator: &str, margin: usize) -> Vec<String> {
    let mut rows = Vec::<String>::new();
    for piece in pieces {
        match rows.last_mut() {
            Some(row) if margin + row.len() + separator.len() + piece.len() <= LINE_CHARS => {
                row.extend([separator, piece])
            }
            _ => rows.push(piece.to_owned()),
        }
    }
    rows
}

/// As a YAML scalar that stays one, whatever its source wrote.
fn quoted(text: &str) -> String {
    let name = text.strip_prefix(['$', '/']).unwrap_or(text);
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte))
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_word { text.to_owned() } else { escaped(&Value::from(text).to_string()) }
}

/// Spells out what a reviewer could not see, or YAML would take for a line break.
pub(super) fn escaped(text: &str) -> String {
    if text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
        return text.to_owned();
    }
    let spell = |run| match run {
        TextRun::Plain(text) | TextRun::RightToLeft(text) => text,
        TextRun::Invisible(character) => format!("\\U{:08x}", u32::from(character)),
    };
    text_runs(text).into_iter().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_stays_one_visible_scalar() {
        let cases = [
            ("list_files", "list_files"),
            ("true", r#""true""#),
            ("NO", r#""NO""#),
            ("12", r#""12""#),
            ("<<", r#""<<""#),
            ("a\nduty: read", r#""a\nduty: read""#),
            ("a\u{2028}b", r#""a\U00002028b""#),
            ("a\u{3164}b", r#""a\U00003164b""#),
            ("Zoë", r#""Zoë""#),
        ];
        for (text, expected) in cases {
            assert_eq!(quoted(text), expected);
        }
    }

    #[test]
    fn a_comment_never_ends_early() {
        let mut lines = Vec::new();
        Entry::new("a", Node::plain(1)).with_notes(["x\nb: 2"]).with_remark("y\rc: 3").write("", &mut lines);
        assert_eq!(lines, [r"# x\U0000000ab: 2", r"a: 1   # y\U0000000dc: 3"]);
    }
}
