//! An amount in a `$format` or a path must not run together with what is beside it, and be read as a larger one.

use percent_encoding::percent_decode_str;
use remit_contract::language::reference::Reference;
use remit_contract::language::request::{FormatPiece, HoleText, PathPiece};
use remit_contract::language::value_type::Type;

use crate::compile::resolve::NameResolver;
use crate::diagnostics::{Diagnostics, SourceSpan};

/// What a number can have between two of its digits.
const INSIDE_NUMBERS: [char; 3] = ['.', ',', 'e'];

pub(super) fn check(
    pieces: &[FormatPiece],
    span: SourceSpan,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) {
    if let Some(amount) = amount_beside_digits(pieces, resolver) {
        let hint = "the system could read a larger amount. Put a word or a sign such as `/` between them";
        diagnostics.error(span, format!("`{amount}` touches a digit or another value")).hint(hint);
    }
}

/// An amount that could run together with what is next to it. There is a text, perhaps empty, on each side of a hole.
pub(crate) fn amount_beside_digits<'a>(pieces: &'a [FormatPiece], resolver: NameResolver<'_>) -> Option<&'a Reference> {
    pieces.windows(3).enumerate().find_map(|(position, window)| {
        let [FormatPiece::Text(before), FormatPiece::Hole(value, _), FormatPiece::Text(after)] = window else {
            return None;
        };
        let [before, after] = [before, after].map(|text| text.to_ascii_lowercase().replace("e+", "e"));
        let before = before.trim_end_matches(INSIDE_NUMBERS);
        let after = after.trim_start_matches(INSIDE_NUMBERS);
        let touches_a_digit = before.ends_with(char::is_numeric) || after.starts_with(char::is_numeric);
        let touches_a_value = before.is_empty() && position > 0 || after.is_empty() && position + 3 < pieces.len();
        let is_money = resolver.declared_type(value) == Some(Type::Money);
        (is_money && (touches_a_digit || touches_a_value)).then_some(value)
    })
}

/// A path as the text that a system reads, where an escape such as `%20` is no digits.
pub(crate) fn text_of_path(path: &[PathPiece]) -> Vec<FormatPiece> {
    let as_text = |piece: &PathPiece| match piece {
        PathPiece::Text(text) => FormatPiece::Text(percent_decode_str(text).decode_utf8_lossy().into_owned()),
        PathPiece::Reference(value) | PathPiece::Segments(value) => FormatPiece::Hole(value.clone(), HoleText::Typed),
    };
    path.iter().map(as_text).collect()
}
