//! Confines each flaw in a reply's JSON to its own value, so that the rest can still be read.
//!
//! Real systems cut a text in the middle of an emoji, leave a raw line break in a string, or write `NaN`.

use std::borrow::Cow;

/// Takes a flawed value's place. A parser passes over it, and refuses to read it.
const UNREADABLE: &str = r#"{"\u0000":0,"\u0000":0}"#;
/// Takes the place of a flawed key.
const UNREADABLE_KEY: &str = r#""\u0000""#;
/// Not JSON, though Python's and Java's libraries write them.
const NON_FINITE_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
const SURROGATE_ESCAPE_BYTES: usize = r"\ud83d".len();

/// `text`, with each flawed value replaced by one that cannot be read.
pub fn isolate(text: &str) -> Cow<'_, str> {
    isolate_where(text, |string| serde_json::from_str::<String>(string).is_err())
}

/// The same, for text that was decoded with U+FFFD in place of bytes that are not text.
pub fn isolate_undecoded(text: &str) -> Cow<'_, str> {
    isolate_where(text, |string| string.contains(char::REPLACEMENT_CHARACTER))
}

/// `text`, with U+FFFD for each half of a surrogate pair that stands alone. That can make two texts equal, so it is for
/// what an agent reads, and not for what a rule compares.
pub fn replace_lone_surrogates(text: &str) -> Cow<'_, str> {
    let mut mended = Rewrite::of(text);
    let mut position = 0;
    while let Some(found) = text.get(position..).and_then(|rest| rest.find('\\')) {
        let start = position + found;
        let next = start + SURROGATE_ESCAPE_BYTES;
        position = match (code_unit_at(text, start), code_unit_at(text, next)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => next + SURROGATE_ESCAPE_BYTES,
            (Some(0xD800..=0xDFFF), _) => mended.replace(start, next, r"\ufffd"),
            _ => text.ceil_char_boundary(start + 2),
        };
    }
    mended.finish()
}

fn code_unit_at(text: &str, start: usize) -> Option<u16> {
    u16::from_str_radix(text.get(start..start + SURROGATE_ESCAPE_BYTES)?.strip_prefix(r"\u")?, 16).ok()
}

fn isolate_where(text: &str, is_flawed: impl Fn(&str) -> bool) -> Cow<'_, str> {
    let mut isolated = Rewrite::of(text);
    let mut position = 0;
    while let Some(found) = text.get(position..).and_then(|rest| rest.find(['"', 'N', 'I', '-'])) {
        let start = position + found;
        let rest = text.split_at(start).1;
        if let Some(number) = NON_FINITE_NUMBERS.iter().find(|number| rest.starts_with(**number)) {
            position = isolated.replace(start, start + number.len(), UNREADABLE);
        } else if let Some((string, after)) = split_string(rest) {
            position = start + string.len();
            if is_flawed(string) {
                let is_key = after.trim_start().starts_with(':');
                isolated.replace(start, position, if is_key { UNREADABLE_KEY } else { UNREADABLE });
            }
        } else if rest.starts_with('"') {
            break;
        } else {
            position = start + 1;
        }
    }
    isolated.finish()
}

/// The string that `text` starts with, quotes and all, and what follows it.
fn split_string(text: &str) -> Option<(&str, &str)> {
    let mut bytes = text.strip_prefix('"')?.bytes();
    loop {
        match bytes.next()? {
            b'"' => return text.split_at_checked(text.len() - bytes.len()),
            b'\\' => bytes.next(),
            _ => None,
        };
    }
}

/// A text with some ranges replaced, from its start to its end. It is copied only once one is.
struct Rewrite<'a> {
    original: &'a str,
    written: String,
    copied_until: usize,
}

impl<'a> Rewrite<'a> {
    fn of(original: &'a str) -> Self {
        Self { original, written: String::new(), copied_until: 0 }
    }

    /// Gives `end` back.
    fn replace(&mut self, start: usize, end: usize, replacement: &str) -> usize {
        self.written.extend([self.original.get(self.copied_until..start).unwrap_or_default(), replacement]);
        self.copied_until = end;
        end
    }

    fn finish(mut self) -> Cow<'a, str> {
        if self.copied_until == 0 {
            return Cow::Borrowed(self.original);
        }
        self.replace(self.original.len(), self.original.len(), "");
        Cow::Owned(self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Json;

    #[test]
    fn only_the_flawed_value_is_lost() {
        let deep = format!("{}{}", "[".repeat(70), "]".repeat(70));
        for flawed in [r#""a \ud83d""#, "\"a\nb\"", r#""a \x""#, "NaN", "-Infinity", r#"1, "b": 2"#] {
            let text = format!(r#"{{"a": "NaN \" -", "b": {flawed}, "c": -1.50}}"#);
            assert!(Json::parse(&isolate(&text)).is_err(), "{flawed}");
            let read = Json::parse_around_flaws(&isolate(&text)).unwrap();
            assert_eq!(read.to_string(), r#"{"a":"NaN \" -","b":null,"c":-1.50}"#, "{flawed}");
        }
        let read = Json::parse_around_flaws(&format!(r#"{{"a": 1, "b": {deep}}}"#)).unwrap();
        assert_eq!(read.get("a"), Some(&Json::from(1)));
    }

    #[test]
    fn a_flawed_key_loses_only_its_own_entry() {
        let read = Json::parse_around_flaws(&isolate(r#"{"\ud83d" : 1, "id": 2}"#)).unwrap();
        assert_eq!(read.to_string(), r#"{"id":2}"#);
    }

    #[test]
    fn half_of_a_pair_becomes_the_replacement_character() {
        for (text, expected) in [
            (r#""\ud83d\ude00 \ud83d""#, "😀 \u{fffd}"),
            (r#""\ude00\ud83d\ud83d\ude00""#, "\u{fffd}\u{fffd}😀"),
            (r#""\\ud83d é\n""#, "\\ud83d é\n"),
        ] {
            assert_eq!(Json::parse(&replace_lone_surrogates(text)).unwrap(), Json::from(expected), "{text}");
        }
    }
}
