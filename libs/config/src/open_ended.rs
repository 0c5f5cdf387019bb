//! Spots arguments that take a query, a command or a URL as free text, which no rule can bound.

use remit_contract::language::value_type::Type;
use remit_contract::terms::tool::Tool;

const SQL_WORDS: &[&str] = &["sql"];
const SHELL_WORDS: &[&str] = &["bash", "cmd", "command", "script", "shell"];
const URL_WORDS: &[&str] = &["endpoint", "href", "uri", "url", "webhook"];

/// Whether an argument seems to take a query, a command or a URL as free text.
pub fn is_open_ended(tool: &Tool) -> bool {
    tool.args.0.iter().any(|(name, field)| open_ended_warning(tool, name, &field.kind).is_some())
}

/// If the argument `name` seems to take a query, a command or a URL as free text: the problem, and a hint.
pub fn open_ended_warning(tool: &Tool, name: &str, kind: &Type) -> Option<(&'static str, &'static str)> {
    let is_about_sql = has_word(&format!("{} {}", tool.name, tool.description), &["sql", "database"]);
    let is_statement = has_word(name, SQL_WORDS) || is_about_sql && has_word(name, &["query", "statement"]);
    let is_text = kind.contains_type(&|kind| *kind == Type::Text);
    if is_text && is_statement {
        Some(("takes free-form SQL, which no rule can bound", "grant named statements instead, one tool for each"))
    } else if is_text && has_word(name, SHELL_WORDS) {
        Some(("takes a command, which no rule can bound", "grant a service with closed inputs instead"))
    } else if holds_id_or_text(kind) && has_word(name, URL_WORDS) {
        Some(("takes any URL", "give it the type `url`, and bound it with `hosts`"))
    } else {
        None
    }
}

/// Whether the type is an id or text, or holds one.
pub fn holds_id_or_text(kind: &Type) -> bool {
    kind.contains_type(&|kind| matches!(kind, Type::Id | Type::Text))
}

/// Whether one of the words of `name`, in the singular, is among `wanted`. `payee_ids` has the word `payee`, and
/// `toAddress` has `to`.
pub fn has_word(name: &str, wanted: &[&str]) -> bool {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        previous = c;
    }
    spaced.split(|c: char| !c.is_alphabetic()).any(|word| wanted.contains(&word.strip_suffix('s').unwrap_or(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_split_into_whole_words() {
        for (name, word, expected) in [
            ("payee_ids", "payee", true),
            ("toAddress", "to", true),
            ("callback-URL", "url", true),
            ("recipients", "recipient", true),
            ("total", "to", false),
            ("curl", "url", false),
        ] {
            assert_eq!(has_word(name, &[word]), expected, "{name}");
        }
    }
}
