//! `{$format: "app={task.app}"}`: text with values in it, none of which can change what the text means.

use remit_contract::language::reference::{Reference, ReferenceStep, Root};
use remit_contract::language::request::{FormatPiece, HoleText, Template};
use remit_contract::language::value_type::{Field, Type};

use super::amounts_in_text;
use crate::compile::resolve::NameResolver;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::Spanned;

pub(super) fn compile(
    text: &Spanned<String>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Template> {
    let mut pieces = Vec::new();
    let mut fixed = String::new();
    let mut rest = text.as_str();
    while let Some(position) = rest.find(['{', '}']) {
        let (before, from_brace) = rest.split_at(position);
        fixed += &resolver.sent_text(before, text.span, diagnostics)?;
        if let Some(after) = from_brace.strip_prefix("{{").or(from_brace.strip_prefix("}}")) {
            fixed.extend(from_brace.chars().next());
            rest = after;
        } else if let Some((inside, after)) = from_brace.strip_prefix('{').and_then(|open| open.split_once('}')) {
            let reference = resolver.reference(&text.with(inside.to_owned()), diagnostics)?;
            let allowed = hole_text(&reference, text.span, resolver, diagnostics)?;
            pieces.extend([FormatPiece::Text(std::mem::take(&mut fixed)), FormatPiece::Hole(reference, allowed)]);
            rest = after;
        } else {
            let hint = "write a value as `{name}`, and a brace itself as `{{` or `}}`";
            return diagnostics.error(text.span, "a brace in this text has no partner").hint(hint).none();
        }
    }
    pieces.push(FormatPiece::Text(fixed + &resolver.sent_text(rest, text.span, diagnostics)?));
    amounts_in_text::check(&pieces, text.span, resolver, diagnostics);
    Some(Template::Format(pieces))
}

fn hole_text(
    reference: &Reference,
    span: SourceSpan,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<HoleText> {
    let (problem, hint) = match (&reference.root, resolver.type_of(reference)) {
        _ if resolver.is_compound(reference) => ("is not one value", "send it whole, or with `$join`"),
        // Without it, the rest of the text would go too, and that may be what confines the request.
        _ if may_be_absent(reference, resolver) => {
            ("is optional", "make it required, and add a tool that does without")
        }
        (Root::Lookup(..), _) => {
            ("is a record's field, which can hold anything", "bind it in the profile, and write `task.NAME`")
        }
        // A lookup's parameter, or a part of the write's own reply.
        (Root::Argument(_) | Root::Result, None) => return Some(HoleText::Word),
        (Root::Argument(name), Some(kind)) => {
            let field = resolver.arguments.and_then(|arguments| field_at(arguments.0.get(name)?, &reference.steps));
            if has_fixed_characters(&kind) || field.is_some_and(|field| field.pattern.is_some()) {
                return Some(HoleText::Typed);
            }
            ("could change the meaning of the text around it", "give it a `pattern`, such as `\"[a-z0-9-]+\"`")
        }
        _ => return Some(HoleText::Unquoted),
    };
    diagnostics.error(span, format!("`{reference}` {problem}")).hint(hint).none()
}

fn may_be_absent(reference: &Reference, resolver: NameResolver<'_>) -> bool {
    let Root::Argument(name) = &reference.root else { return false };
    let Some(argument) = resolver.arguments.and_then(|arguments| arguments.0.get(name)) else { return false };
    let mut on_the_way = (0..=reference.steps.len()).filter_map(|end| field_at(argument, reference.steps.get(..end)?));
    on_the_way.any(|field| field.optional)
}

fn has_fixed_characters(kind: &Type) -> bool {
    use Type::*;
    matches!(kind, Integer | Decimal | Money | Boolean | Date | Datetime | Enum(_) | Uuid)
}

fn field_at<'a>(field: &'a Field, steps: &[ReferenceStep]) -> Option<&'a Field> {
    match (&field.kind, steps) {
        (_, []) => Some(field),
        (Type::Record(fields), [ReferenceStep::Field(name), rest @ ..]) => field_at(fields.0.get(name)?, rest),
        _ => None,
    }
}
