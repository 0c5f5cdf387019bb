//! Finds the references in a SQL statement. The statement is its author's own, so this need not parse it.

use remit_contract::language::request::OperationTemplate;
use remit_contract::language::sql::{SqlPart, SqlStatement};

use crate::compile::resolve::NameResolver;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;

const QUOTES_AND_COMMENTS: [(&str, &str); 4] = [("'", "'"), ("\"", "\""), ("--", "\n"), ("/*", "*/")];

pub(crate) fn compile(
    text: &Spanned<String>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<OperationTemplate> {
    let mut parts = Vec::new();
    let mut values = Vec::new();
    let mut plain = String::new();
    if let Some(reference) = resolver.find_braced_reference(text, text.span) {
        let hint =
            format!("write `${reference}`, with no quotes. For the braces themselves, write `'{{' || '{reference}}}'`");
        diagnostics.error(text.span, format!("`{{{reference}}}` names no value")).hint(hint);
    }
    if text.trim().is_empty() {
        diagnostics.error(text.span, "this statement is empty").hint("write one, such as `SELECT ..`");
    }
    let mut rest = text.trim();
    let mut has_ended = false;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        let is_blank = token.trim().is_empty() || token.starts_with("--") || token.starts_with("/*");
        rest = after;
        match token.strip_prefix('$') {
            _ if is_blank => plain.push_str(token),
            _ if has_ended => {
                let hint = "put several steps in a function, a procedure or a trigger";
                return diagnostics.error(text.span, "this is more than one statement").hint(hint).none();
            }
            _ if token == ";" => has_ended = true,
            Some(name) if !name.starts_with(char::is_alphabetic) => {
                return diagnostics.error(text.span, format!("`{token}` names no value")).hint("write `$name`").none();
            }
            Some(name) => {
                let reference = resolver.reference(&text.with(name.to_owned()), diagnostics)?;
                let index = values.iter().position(|known| *known == reference).unwrap_or(values.len());
                if index == values.len() {
                    values.push(reference);
                }
                parts.extend([SqlPart::Text(std::mem::take(&mut plain)), SqlPart::Parameter(index)]);
            }
            None => {
                let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
                // `::` is a cast, and `:name` is another library's spelling of a parameter.
                if token == ":"
                    && !plain.ends_with(':')
                    && let Some(name) = resolver.find_after(':', &[token, word].concat())
                {
                    diagnostics.error(text.span, format!("`:{name}` names no value")).hint(format!("write `${name}`"));
                }
                if let Some(name) = resolver.find_after('$', token) {
                    let hint =
                        format!("a value is bound, never pasted in: write `${name}`, or `'%' || ${name} || '%'`");
                    diagnostics.error(text.span, format!("`${name}` is inside quotes")).hint(hint);
                }
                plain.push_str(token);
            }
        }
    }
    parts.push(SqlPart::Text(plain));
    Some(OperationTemplate::Sql { statement: SqlStatement(parts), values })
}

/// Of the quoted text, comment, reference or single character that `text` starts with.
fn token_length(text: &str) -> usize {
    for (open, close) in QUOTES_AND_COMMENTS {
        if let Some(inside) = text.strip_prefix(open) {
            return inside.find(close).map_or(text.len(), |end| open.len() + end + close.len());
        }
    }
    let mut depth = 0;
    let is_in_reference = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth > 0 || depth == 0 && (c.is_alphanumeric() || "_.)[]".contains(c))
    };
    match text.strip_prefix('$') {
        Some(rest) => text.len() - rest.trim_start_matches(is_in_reference).len(),
        None => text.ceil_char_boundary(1),
    }
}
