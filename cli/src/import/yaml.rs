//! Writing text from a server or a description into YAML, so that it can add no keys and hide nothing.

use serde_json::Value;

/// As a YAML scalar that stays one, whatever its source wrote.
pub(super) fn quoted(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        && !["true", "false", "null"].contains(&text);
    if is_word { text.to_owned() } else { escaped(&Value::from(text).to_string()) }
}

/// Spells out what a reviewer could not see, or YAML would take for a line break.
pub(super) fn escaped(json: &str) -> String {
    let spell = |c: char| match c {
        _ if c.is_ascii_graphic() || c.escape_debug().len() == 1 => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    json.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_stays_one_visible_scalar() {
        let cases = [
            ("list_files", "list_files"),
            ("true", r#""true""#),
            ("12", r#""12""#),
            ("a\nduty: read", r#""a\nduty: read""#),
            ("a\u{2028}b", r#""a\U00002028b""#),
            ("Zoë", r#""Zoë""#),
        ];
        for (text, expected) in cases {
            assert_eq!(quoted(text), expected);
        }
    }
}
