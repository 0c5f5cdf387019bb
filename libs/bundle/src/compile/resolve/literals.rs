//! Fixed text that its author meant as a reference. Nothing is ever pasted into text.

use remit_contract::language::reference::ReferenceStep;

use super::NameResolver;
use super::used_names::SuspectedReference;
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::expression::{self, PathExpr};
use crate::reader::typed::Spanned;
use crate::reader::typed::text::{FixedText, verbatim_hint};

impl NameResolver<'_> {
    /// Text in a request, with each `$$` made one dollar sign.
    pub(crate) fn sent_text(&self, text: &str, span: SourceSpan, diagnostics: &mut Diagnostics) -> Option<String> {
        let pieces = Vec::from_iter(text.split("$$"));
        if let Some(name) = pieces.iter().find_map(|piece| self.find_after('$', piece)) {
            let hint = "a reference is a whole value, and is never pasted into text. For a dollar sign, write `$$`";
            return diagnostics.error(span, format!("`${name}` would be sent as it is written")).hint(hint).none();
        }
        if let Some(reference) = self.find_braced_reference(text, span) {
            let hint = format!("braces are for paths. Write `${reference}` as a whole value. {}", verbatim_hint());
            return diagnostics
                .error(span, format!("`{{{reference}}}` would be sent as it is written"))
                .hint(hint)
                .none();
        }
        if pieces.iter().any(|piece| piece.contains("${")) {
            let hint = "only a system's own keys read the environment. For a dollar sign, write `$$`";
            return diagnostics.error(span, "`${..}` would be sent as it is written").hint(hint).none();
        }
        Some(pieces.join("$"))
    }

    /// Notes a whole value that may be a reference without its `$`.
    pub(crate) fn note_bare(&self, text: &str, span: SourceSpan) {
        match text.strip_prefix("task.") {
            Some(path) => self.note_if_task_has(path.split('.').next().unwrap_or(path), text, span),
            None => self.note_if_not_sent(text.strip_prefix("args.").unwrap_or(text), text, span),
        }
    }

    /// Notes `text`, which is an error if `name` is an argument that the request sends in no other way.
    pub(crate) fn note_if_not_sent(&self, name: &str, text: &str, span: SourceSpan) {
        if self.arguments.is_some_and(|arguments| arguments.0.contains_key(name)) {
            self.used.suspected_arguments.borrow_mut().push(SuspectedReference {
                span,
                text: text.to_owned(),
                name: name.to_owned(),
            });
        }
    }

    /// The text of a rule that takes no reference. `instead` says what does.
    pub(crate) fn fixed_text(
        &self,
        text: &Spanned<FixedText>,
        instead: &str,
        diagnostics: &mut Diagnostics,
    ) -> Option<String> {
        let FixedText { text: written, is_verbatim } = &text.value;
        let whole = expression::parse_path(written.strip_prefix('$').unwrap_or(written));
        let is_a_reference =
            whole.is_ok_and(|path| self.resolves(&path)) || self.find_braced_reference(written, text.span).is_some();
        if is_a_reference && !is_verbatim {
            let hint = format!("{instead}. {}", verbatim_hint());
            return diagnostics
                .error(text.span, format!("`{written}` would be taken as it is written"))
                .hint(hint)
                .none();
        }
        Some(written.clone())
    }

    /// The first `{REFERENCE}` or `{{ REFERENCE }}` in `text`.
    pub(crate) fn find_braced_reference<'t>(&self, text: &'t str, span: SourceSpan) -> Option<&'t str> {
        let mut is_doubled = false;
        for piece in text.split('{').skip(1) {
            let inside = piece.split_once('}').map_or("", |(inside, _)| inside);
            // With spaces, single braces are more likely GraphQL's or JSON's.
            let is_tight = is_doubled || inside.trim() == inside;
            is_doubled = piece.is_empty();
            if !is_tight {
                continue;
            }
            let Ok(path) = expression::parse_path(inside) else { continue };
            let is_qualified = matches!(path.name.as_str(), "args" | "task") && !path.steps.is_empty();
            if is_qualified || self.resolves(&path) || self.is_argument(&path.name) {
                return Some(inside.trim());
            }
            self.note_if_task_has(&path.name, &format!("{{{inside}}}"), span);
        }
        None
    }

    /// In a tool, notes `text` for each profile that grants it to check: the tool does not know their names.
    fn note_if_task_has(&self, name: &str, text: &str, span: SourceSpan) {
        if self.task.is_none() {
            self.used.suspected_task_names.borrow_mut().push(SuspectedReference {
                span,
                text: text.to_owned(),
                name: name.to_owned(),
            });
        }
    }

    /// Whether it would be a reference here.
    fn resolves(&self, path: &PathExpr) -> bool {
        match (path.name.as_str(), path.steps.first()) {
            (name, _) if path.params.is_some() => self.is_lookup(name),
            ("args", Some(ReferenceStep::Field(name))) => self.is_argument(name),
            ("task", Some(ReferenceStep::Field(name))) => self.task.is_some_and(|task| task.has(name)),
            (name, _) => self.is_visible(name),
        }
    }
}
