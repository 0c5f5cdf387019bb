//! Text with holes for the parts of a request, such as `{timestamp}.{body|sha256|hex}`.

use remit_config::header_names::is_header_name;
use remit_config::signing::{RequestPart, SigningTemplate, TemplatePiece, Transform};
use strum::VariantNames;

use super::text;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::Spanned;

pub(crate) fn parse(written: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<SigningTemplate> {
    let mut pieces = Vec::new();
    let mut rest = written.as_str();
    while !rest.is_empty() {
        let (piece, after) = next_piece(rest, written.span, diagnostics)?;
        pieces.push(piece);
        rest = after;
    }
    if pieces.is_empty() {
        return diagnostics.error(written.span, "this is empty").hint("give it a value, or remove the key").none();
    }
    Some(SigningTemplate(pieces))
}

/// The same, for a value that is sent beside the signature, and so must come out as one line of text.
pub(crate) fn parse_sent(written: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<SigningTemplate> {
    let template = parse(written, diagnostics)?;
    for piece in &template.0 {
        match piece {
            TemplatePiece::Hole(part, steps) if gives_bytes(part, steps) => {
                let hint = "end the hole with an encoding, as in `{signature|hex}` or `{body|sha256|base64}`";
                diagnostics.error(written.span, "this would send raw bytes").hint(hint);
            }
            TemplatePiece::Text(text) if text.contains(char::is_control) => {
                diagnostics.error(written.span, "this has a line break or a control character").hint("remove it");
            }
            _ => {}
        }
    }
    Some(template)
}

fn gives_bytes(part: &RequestPart, steps: &[Transform]) -> bool {
    match steps.iter().rfind(|step| **step != Transform::Upper) {
        Some(last) => matches!(last, Transform::Sha256 | Transform::Sha512),
        None => matches!(part, RequestPart::Body | RequestPart::Signature),
    }
}

/// The piece that `text` starts with, and what follows it.
fn next_piece<'a>(text: &'a str, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<(TemplatePiece, &'a str)> {
    for (escape, sign) in [("{{", "{"), ("}}", "}"), ("$$", "$")] {
        if let Some(after) = text.strip_prefix(escape) {
            return Some((TemplatePiece::Text(sign.to_owned()), after));
        }
    }
    if let Some((name, after)) = text.strip_prefix("${").and_then(|inside| inside.split_once('}')) {
        if name.parse::<RequestPart>().is_ok() || !text::is_variable(name) {
            let hint =
                format!("for a part of the request, write `{{{name}}}`. `${{NAME}}` is read from the environment");
            return diagnostics.error(span, format!("`{name}` is not the name of a variable")).hint(hint).none();
        }
        return Some((TemplatePiece::Variable(name.to_owned()), after));
    }
    if let Some((inside, after)) = text.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
        return Some((hole(inside, span, diagnostics)?, after));
    }
    if text.starts_with(['{', '}']) {
        return diagnostics
            .error(span, "this has a brace with no partner")
            .hint("for a brace itself, write it twice")
            .none();
    }
    if text.starts_with("\\n") {
        let hint = "for a line break, put the text in double quotes";
        return diagnostics.error(span, "`\\n` would be taken as it is written").hint(hint).none();
    }
    if let Some(word) =
        text.strip_prefix('$').and_then(|after| after.split(|c: char| !c.is_ascii_lowercase() && c != '_').next())
        && word.parse::<RequestPart>().is_ok()
    {
        let problem = format!("`${word}` would be taken as it is written");
        return diagnostics.error(span, problem).hint(format!("write `{{{word}}}`")).none();
    }
    let next_sign = text.char_indices().skip(1).find(|(_, sign)| "{}$\\".contains(*sign));
    let (plain, after) = text.split_at(next_sign.map_or(text.len(), |(index, _)| index));
    Some((TemplatePiece::Text(plain.to_owned()), after))
}

fn hole(inside: &str, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<TemplatePiece> {
    let mut words = inside.split('|').map(str::trim);
    let name = words.next().unwrap_or_default();
    let part = match name.strip_prefix("header.") {
        Some(header) if header.eq_ignore_ascii_case("host") => RequestPart::Host,
        Some(header) if is_header_name(header) => RequestPart::Header(header.to_ascii_lowercase()),
        _ => match name.parse() {
            Ok(part) => part,
            Err(_) => return diagnostics.unknown(span, "part of a request", name, RequestPart::VARIANTS).none(),
        },
    };
    let step =
        |word: &str| word.parse().ok().or_else(|| diagnostics.unknown(span, "step", word, Transform::VARIANTS).none());
    Some(TemplatePiece::Hole(part, words.map(step).collect::<Option<_>>()?))
}
