//! An outsider's descriptions, made short and plain enough for a person to review before a model reads them.

use remit_types::invisible::{TextRun, text_runs};

pub(super) const TOOL_CHARS: usize = 300;
pub(super) const ARGUMENT_CHARS: usize = 160;
/// How much of a description is looked at.
const SOURCE_CHARS: usize = 1_000;
/// Any other text in angle brackets is more likely a placeholder, as in `<owner>/<name>`.
const HTML_TAGS: [&str; 14] =
    ["a", "b", "br", "code", "div", "em", "i", "li", "ol", "p", "pre", "span", "strong", "ul"];

/// As many sentences of its first paragraph as fit in `most` characters, on one line, without markup or anything invisible.
pub(super) fn shorten(text: &str, most: usize) -> String {
    let paragraph = Vec::from_iter(text.trim().lines().take_while(|line| !line.trim().is_empty())).join(" ");
    let start: String = paragraph.chars().take(SOURCE_CHARS).collect();
    shorten_plain(&without_links(&without_tags(&start)), most)
}

/// The same for text in which nothing is markup, such as a default.
pub(super) fn shorten_plain(text: &str, most: usize) -> String {
    let plain = visible(&text.chars().take(SOURCE_CHARS).collect::<String>());
    let line = Vec::from_iter(plain.split_whitespace()).join(" ");
    if line.chars().count() <= most {
        return line;
    }
    let fitting: String = line.chars().take(most).collect();
    let ends_a_sentence =
        |end: &usize| fitting.get(..*end).is_some_and(|text| !text.ends_with("e.g") && !text.ends_with("i.e"));
    match fitting.rmatch_indices(". ").map(|(end, _)| end).find(ends_a_sentence) {
        Some(end) => format!("{}.", fitting.split_at(end).0),
        None => format!("{}...", fitting.rsplit_once(' ').map_or(fitting.as_str(), |(words, _)| words)),
    }
}

/// Adds a sentence to `text`.
pub(super) fn append(text: &mut String, sentence: &str) {
    if !text.is_empty() && !sentence.is_empty() {
        text.push_str(if text.ends_with(['.', '?', '!', ':']) { " " } else { ". " });
    }
    text.push_str(sentence);
}

fn visible(text: &str) -> String {
    if text.is_ascii() {
        return text.replace(|c: char| c.is_ascii_control(), " ");
    }
    let shown = |run| match run {
        TextRun::Plain(text) | TextRun::RightToLeft(text) => text,
        TextRun::Invisible(character) if character.is_whitespace() => " ".to_owned(),
        TextRun::Invisible(_) => String::new(),
    };
    text_runs(text).into_iter().map(shown).collect()
}

fn without_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches('/').split([' ', '/', '>']).next().unwrap_or_default();
        match piece.split_once('>') {
            Some((_, after)) if matches!(name, "br" | "li" | "p") => plain.extend([" ", after]),
            Some((_, after)) if HTML_TAGS.contains(&name) => plain.push_str(after),
            _ => plain.extend(["<", piece]),
        }
    }
    plain
}

/// Keeps the words of each `[words](address)`.
fn without_links(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("](") {
        let Some(((lead, words), (_, tail))) = before.rsplit_once('[').zip(after.split_once(')')) else { break };
        plain.extend([lead, words]);
        rest = tail;
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_becomes_one_short_plain_line() {
        for (text, expected) in [
            ("<p>Pay <code>it</code>.</p>\n<p>Now.</p>\r\n\r\nLater.", "Pay it. Now."),
            ("See [the list](https://a.example/b) of <owner>", "See the list of <owner>"),
            ("Pay\u{e0041}\u{202e} it\u{2028}now", "Pay it now"),
            ("One is here. Two is here. Three is too long to fit.", "One is here. Two is here."),
            ("A code, e.g. one that goes on and on without an end", "A code, e.g. one that goes on..."),
            ("हिंदी", "हिंदी"),
        ] {
            assert_eq!(shorten(text, 32), expected);
        }
    }
}
