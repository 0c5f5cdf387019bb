//! Names that a bundle can have, and that the APIs of models take.

use remit_types::digest::Digest;
use remit_types::limits::MODEL_NAME_CHARS;

const DIGEST_CHARS: usize = 6;

/// Whether a reference can spell it.
pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
        && text.len() <= remit_types::limits::NAME_BYTES
}

/// The nearest name to `wanted` that is not taken.
pub(super) fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let name = nearest_name(wanted);
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    [name.clone()].into_iter().chain(numbered).map(shortened).find(|name| !is_taken(name)).unwrap_or_default()
}

/// With `_` in place of what no name can hold. It may still be too long.
pub(super) fn nearest_name(wanted: &str) -> String {
    let parts = wanted.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    let name = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("_");
    if is_name(name.get(..1).unwrap_or_default()) { name } else { format!("_{name}") }
}

/// Long names often differ only at their ends, so a digest of the whole stands for what is cut.
fn shortened(name: String) -> String {
    if name.len() <= MODEL_NAME_CHARS {
        return name;
    }
    let digest = Digest::of("remit import name", [&name]).to_string();
    format!("{name:.kept$}_{digest:.DIGEST_CHARS$}", kept = MODEL_NAME_CHARS - DIGEST_CHARS - 1)
}

/// `unitAmount`, `Unit-Amount` and `UNIT_AMOUNT` all as `unit_amount`.
pub(super) fn snake_case(name: &str) -> String {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for character in name.chars() {
        if character.is_uppercase() && after_lower_case {
            spaced.push(' ');
        }
        after_lower_case = character.is_lowercase() || character.is_numeric();
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    Vec::from_iter(spaced.split_whitespace()).join("_")
}

/// Whether `name`, in any spelling, is one of the words of `list`.
pub(super) fn is_one_of(name: &str, list: &str) -> bool {
    let name = snake_case(name);
    list.split(' ').any(|word| word == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gets_a_name_of_its_own() {
        for (wanted, expected) in [
            ("repos/get-one", "repos_get-one"),
            ("page[size]", "page_size"),
            ("3ds", "_3ds"),
            ("名", "_"),
            ("a", "a_2"),
        ] {
            assert_eq!(free_name(wanted, |name| name == "a"), expected);
        }
        let long = ["a", "b"].map(|end| free_name(&("x".repeat(200) + end), |_| false));
        assert_ne!(long[0], long[1]);
        assert_eq!(long[0].len(), MODEL_NAME_CHARS);
        assert_eq!(free_name(&"x".repeat(64), |name| name == "x".repeat(64)).len(), MODEL_NAME_CHARS);
    }
}
