//! Fixed text that its author meant as a reference. Nothing is ever pasted into text.

use remit_contract::language::reference::ReferenceStep;

use super::NameResolver;
use crate::diagnostics::{Faults, SourceSpan};
use crate::reader::expression::{self, PathExpr};
use crate::reader::typed::Spanned;
use crate::reader::typed::text::{FixedText, VERBATIM};

/// Fixed text that looks like a reference. It is an error only if `name` turns out to mean something.
pub(crate) struct SuspectedReference {
    pub(crate) place: SourceSpan,
    pub(crate) text: String,
    pub(crate) name: String,
}

impl NameResolver<'_> {
    /// Text in a request, with each `$$` made one dollar sign.
    pub(crate) fn sent_text(&self, text: &str, place: SourceSpan, faults: &mut Faults) -> Option<String> {
        let pieces = Vec::from_iter(text.split("$$"));
        if let Some(name) = pieces.iter().find_map(|piece| self.find_after('$', piece)) {
            let hint = "a reference is a whole value, and is never pasted into text. For a dollar sign, write `$$`";
            return faults.error(place, format!("`${name}` would be sent as it is written")).hint(hint).none();
        }
        if let Some(reference) = self.find_braced_reference(text, place) {
            let hint = format!("braces are for paths. Write `${reference}` as a whole value. {}", verbatim_hint());
            return faults.error(place, format!("`{{{reference}}}` would be sent as it is written")).hint(hint).none();
        }
        if pieces.iter().any(|piece| piece.contains("${")) {
            let hint = "only a system's own keys read the environment. For a dollar sign, write `$$`";
            return faults.error(place, "`${..}` would be sent as it is written").hint(hint).none();
        }
        Some(pieces.join("$"))
    }

    /// Notes a whole value that may be a reference without its `$`.
    pub(crate) fn note_bare(&self, text: &str, place: SourceSpan) {
        match text.strip_prefix("task.") {
            Some(path) => self.note_if_task_has(path.split('.').next().unwrap_or(path), text, place),
            None => self.note_if_not_sent(text.strip_prefix("args.").unwrap_or(text), text, place),
        }
    }

    /// `text` is a fault if `name` is an argument that the request sends in no other way.
    pub(crate) fn note_if_not_sent(&self, name: &str, text: &str, place: SourceSpan) {
        if self.arguments.is_some_and(|arguments| arguments.0.contains_key(name)) {
            self.used.suspected_arguments.borrow_mut().push(SuspectedReference {
                place,
                text: text.to_owned(),
                name: name.to_owned(),
            });
        }
    }

    /// The text of a rule that takes no reference. `instead` says what does.
    pub(crate) fn fixed_text(&self, text: &Spanned<FixedText>, instead: &str, faults: &mut Faults) -> Option<String> {
        let FixedText { text: written, is_verbatim } = &text.value;
        let whole = expression::parse_path(written.strip_prefix('$').unwrap_or(written));
        let is_a_reference =
            whole.is_ok_and(|path| self.resolves(&path)) || self.find_braced_reference(written, text.place).is_some();
        if is_a_reference && !is_verbatim {
            let hint = format!("{instead}. {}", verbatim_hint());
            return faults.error(text.place, format!("`{written}` would be taken as it is written")).hint(hint).none();
        }
        Some(written.clone())
    }

    /// The first `{REFERENCE}` or `{{ REFERENCE }}` in `text`.
    pub(crate) fn find_braced_reference<'t>(&self, text: &'t str, place: SourceSpan) -> Option<&'t str> {
        let mut is_doubled = false;
        for piece in text.split('{').skip(1) {
            let inside = piece.split_once('}').map_or("", |(inside, _)| inside);
            // With spaces, single braces are more likely GraphQL's or JSON's.
            let is_tight = is_doubled || inside.trim() == inside;
            is_doubled = piece.is_empty();
            let Some(path) = expression::parse_path(inside).ok().filter(|_| is_tight) else { continue };
            let is_qualified = matches!(path.name.as_str(), "args" | "task") && !path.steps.is_empty();
            if is_qualified || self.resolves(&path) || self.is_argument(&path.name) {
                return Some(inside.trim());
            }
            self.note_if_task_has(&path.name, &format!("{{{inside}}}"), place);
        }
        None
    }

    /// A tool does not know the names that a profile will have.
    fn note_if_task_has(&self, name: &str, text: &str, place: SourceSpan) {
        if self.task.is_none() {
            self.used.suspected_task_names.borrow_mut().push(SuspectedReference {
                place,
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

impl SuspectedReference {
    pub(crate) fn report(&self, reference: &str, faults: &mut Faults) {
        let hint = format!(
            "for its value, write `${reference}` as a whole value, or `{{{reference}}}` in a path. {}",
            verbatim_hint()
        );
        faults.error(self.place, format!("`{}` would be sent as it is written", self.text)).hint(hint);
    }
}

pub(crate) fn verbatim_hint() -> String {
    format!("If these very characters are meant, write the value as `{{{VERBATIM}: TEXT}}`")
}
