//! The path of an HTTP request.

use remit_contract::language::request::PathPiece;

use super::amounts_in_text;
use crate::compile::resolve::{NameResolver, words_after};
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;

pub(super) fn compile(
    text: &Spanned<String>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<PathPiece>> {
    let mut pieces = Vec::new();
    let mut rest = text.as_str();
    while let Some((before, (reference, after))) =
        rest.split_once('{').and_then(|(before, more)| Some((before, more.split_once('}')?)))
    {
        let has_segments = reference.starts_with('+');
        let reference = resolver.reference(&text.with(reference.trim_start_matches('+').to_owned()), diagnostics)?;
        if resolver.is_optional(&reference) || resolver.is_compound(&reference) {
            let hint = "a path takes single values that are always there: use `query`";
            diagnostics.error(text.span, format!("`{reference}` cannot be part of a path")).hint(hint);
        }
        if has_segments {
            resolver.check_is_path(&reference, text.span, diagnostics);
        }
        let value = if has_segments { PathPiece::Segments(reference) } else { PathPiece::Reference(reference) };
        pieces.extend([PathPiece::Text(before.to_owned()), value]);
        rest = after;
    }
    pieces.push(PathPiece::Text(rest.to_owned()));

    let fixed: String = pieces.iter().map(|piece| if let PathPiece::Text(text) = piece { text } else { "x" }).collect();
    check_other_placeholders(&fixed.replace("$$", "%24"), text, resolver, diagnostics);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-._~!$&'()*+,;=:@%".contains(c);
    if !fixed.starts_with('/')
        || !fixed.chars().all(is_plain)
        || fixed.split('/').any(|part| matches!(part, "." | ".."))
    {
        let hint = "a path starts with `/` and is percent-encoded, and parameters go under `query`";
        return diagnostics.error(text.span, "this is not a path").hint(hint).none();
    }
    for piece in &mut pieces {
        if let PathPiece::Text(text) = piece {
            *text = text.replace("$$", "$");
        }
    }
    amounts_in_text::check(&amounts_in_text::text_of_path(&pieces), text.span, resolver, diagnostics);
    Some(pieces)
}

/// `/orders/$id` and `/orders/:id` are other frameworks' spellings.
fn check_other_placeholders(
    fixed: &str,
    text: &Spanned<String>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    for sign in ['$', ':'] {
        for word in words_after(sign, fixed) {
            let written = format!("{sign}{word}");
            let is_a_segment = fixed.split('/').any(|segment| segment == written);
            let is_qualified = ["task", "args"].contains(&word) && fixed.contains(&format!("{written}."));
            if is_qualified || is_a_segment && resolver.is_visible(word) && !resolver.is_argument(word) {
                let hint = "in a path, a reference goes in braces. For the sign itself, write `%24` or `%3A`";
                diagnostics.error(text.span, format!("`{written}` would be sent as it is written")).hint(hint);
            } else if is_a_segment || sign == '$' {
                resolver.note_if_not_sent(word, &written, text.span);
            }
        }
    }
}
