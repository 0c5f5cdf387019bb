//! What `remit check` shows: the diagnostics of a bundle, sorted, with the source lines that they point at.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use remit_config::policy_file::{PolicyDiagnostic, Severity};
use serde::Serialize;

use crate::diagnostics::{Diagnostic, Diagnostics, SourceSpan};
use crate::reader::sources::BundleSources;

/// Everything found in a bundle: errors first, each kind in the order of the files.
#[derive(Debug)]
pub struct CheckReport {
    sources: BundleSources,
    diagnostics: Vec<Diagnostic>,
}

/// One diagnostic with its file's name, as `remit check --json` prints it.
#[derive(Debug, Serialize)]
pub struct ReportEntry<'a> {
    /// Whether it stops the bundle from being used.
    pub severity: Severity,
    /// The path of the file, as it was read.
    pub file: String,
    /// The line in that file, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: &'a str,
    /// What to do about it.
    pub hint: Option<&'a str>,
}

impl CheckReport {
    pub(crate) fn new(sources: BundleSources, diagnostics: Diagnostics) -> Self {
        Self { sources, diagnostics: diagnostics.into_sorted() }
    }

    pub(crate) fn with_policy_diagnostics(mut self, more: Vec<PolicyDiagnostic>) -> Self {
        for PolicyDiagnostic { severity, message, hint, source, span: bytes } in more {
            let text = self.sources.files.get(source).map_or("", |file| &file.text);
            let line = 1 + text.bytes().take(bytes.start).filter(|byte| *byte == b'\n').count();
            let span = SourceSpan { file: source, line, start: bytes.start, end: bytes.end };
            self.diagnostics.push(Diagnostic { severity, span, message, hint });
        }
        Self::new(self.sources, Diagnostics(self.diagnostics))
    }

    /// Whether the bundle is refused.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// How many diagnostics have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// Each diagnostic, in the order in which it is shown.
    pub fn entries(&self) -> impl Iterator<Item = ReportEntry<'_>> {
        self.diagnostics.iter().map(|diagnostic| ReportEntry {
            severity: diagnostic.severity,
            file: self
                .sources
                .files
                .get(diagnostic.span.file)
                .map(|file| file.path.display().to_string())
                .unwrap_or_default(),
            line: diagnostic.span.line,
            message: &diagnostic.message,
            hint: diagnostic.hint.as_deref(),
        })
    }

    /// Each diagnostic with its source line, in the manner of a compiler.
    pub fn render(&self, in_colour: bool) -> String {
        let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
        let render = |(diagnostic, entry): (&Diagnostic, ReportEntry<'_>)| {
            let SourceSpan { file, line, start, end } = diagnostic.span;
            let text = self.sources.files.get(file).map_or("", |file| &file.text);
            // Only the line itself is handed over, so a long file with many errors is not read again for each.
            let (before, after) = text.split_at(text.floor_char_boundary(start));
            let lead = before.rsplit(['\n', '\r']).next().unwrap_or_default();
            let rest = after.split(['\n', '\r']).next().unwrap_or_default();
            let marked = lead.len()..lead.len() + rest.floor_char_boundary(end.saturating_sub(start));
            let snippet = Snippet::source([lead, rest].concat()).line_start(line).path(entry.file);
            let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
            let group = level
                .primary_title(&diagnostic.message)
                .element(snippet.annotation(AnnotationKind::Primary.span(marked)));
            renderer.render(&[group.elements(diagnostic.hint.as_deref().map(|hint| Level::HELP.message(hint)))])
                + "\n\n"
        };
        self.diagnostics.iter().zip(self.entries()).map(render).collect()
    }
}

impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the bundle has faults\n\n{}", self.render(false).trim_end())
    }
}

impl std::error::Error for CheckReport {}
