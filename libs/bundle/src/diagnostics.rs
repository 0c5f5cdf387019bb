//! Errors and warnings about a bundle: where each is, what is wrong, and what to do about it.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use remit_config::policy_file::{PolicyDiagnostic, Severity};
use serde::Serialize;

use crate::reader::sources::BundleSources;

/// A range of bytes in one source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SourceSpan {
    /// The file's index in the bundle's sources.
    pub(crate) file: usize,
    /// The line on which the range starts, from 1.
    pub(crate) line: usize,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// One error or warning. The fields are in the order by which a report is sorted.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Diagnostic {
    severity: Severity,
    place: SourceSpan,
    message: String,
    hint: Option<String>,
}

/// Collects diagnostics, so that one run can report every error.
#[derive(Debug, Default)]
pub(crate) struct Faults(Vec<Diagnostic>);

/// Everything found in a bundle: errors first, each kind in the order of the files.
#[derive(Debug)]
pub struct CheckReport {
    sources: BundleSources,
    faults: Vec<Diagnostic>,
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

impl SourceSpan {
    pub(crate) fn start_of(file: usize) -> Self {
        Self { file, line: 1, start: 0, end: 0 }
    }
}

impl Faults {
    pub(crate) fn error(&mut self, place: SourceSpan, message: impl ToString) -> &mut Diagnostic {
        self.0.push_mut(Diagnostic { severity: Severity::Error, place, message: message.to_string(), hint: None })
    }

    pub(crate) fn warning(&mut self, place: SourceSpan, message: impl ToString) -> &mut Diagnostic {
        self.0.push_mut(Diagnostic { severity: Severity::Warning, place, message: message.to_string(), hint: None })
    }

    /// Reports that `name` is none of `known`, and suggests the nearest.
    pub(crate) fn unknown(
        &mut self,
        place: SourceSpan,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item: ToString>,
    ) -> &mut Diagnostic {
        const MAX_SUGGESTIONS: usize = 24;
        let known: Vec<_> = known.into_iter().map(|candidate| candidate.to_string()).collect();
        let close = known.iter().filter(|candidate| candidate.len().abs_diff(name.len()) <= 3);
        let nearest = close
            .map(|candidate| (strsim::osa_distance(&candidate.to_lowercase(), &name.to_lowercase()), candidate))
            .min();
        let hint = match nearest.filter(|(distance, _)| *distance <= (name.len() / 3).clamp(1, 3)) {
            Some((_, nearest)) => format!("did you mean `{nearest}`?"),
            None if known.is_empty() => format!("no {kind} is defined here"),
            None if known.len() > MAX_SUGGESTIONS => "check its spelling".to_owned(),
            None => format!("expected one of: {}", known.join(", ")),
        };
        self.error(place, format!("unknown {kind} `{name}`")).hint(hint)
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.0.iter().any(|fault| fault.severity == Severity::Error)
    }

    pub(crate) fn error_count(&self) -> usize {
        self.0.iter().filter(|fault| fault.severity == Severity::Error).count()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }
}

impl Diagnostic {
    pub(crate) fn hint(&mut self, hint: impl ToString) -> &mut Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// Adds a sentence to the hint.
    pub(crate) fn append_hint(&mut self, more: &str) -> &mut Self {
        let hint = self.hint.take().unwrap_or_default();
        self.hint(format!("{hint}{} {more}", if hint.ends_with('?') { "" } else { "." }))
    }

    /// Returns `None`, so that a function can report an error and give up on its value in one expression.
    pub(crate) fn none<T>(&mut self) -> Option<T> {
        None
    }
}

impl CheckReport {
    pub(crate) fn new(sources: BundleSources, Faults(mut faults): Faults) -> Self {
        faults.sort();
        // Some are found twice, as in an anchor that is used twice.
        faults.dedup();
        Self { sources, faults }
    }

    pub(crate) fn with_policy_diagnostics(mut self, more: Vec<PolicyDiagnostic>) -> Self {
        for PolicyDiagnostic { severity, message, hint, source, span } in more {
            let text = self.sources.files.get(source).map_or("", |file| &file.text);
            let line = 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
            let place = SourceSpan { file: source, line, start: span.start, end: span.end };
            self.faults.push(Diagnostic { severity, place, message, hint });
        }
        Self::new(self.sources, Faults(self.faults))
    }

    /// Whether the bundle is refused.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// How many diagnostics have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.faults.iter().filter(|fault| fault.severity == severity).count()
    }

    /// Each diagnostic, in the order in which it is shown.
    pub fn entries(&self) -> impl Iterator<Item = ReportEntry<'_>> {
        self.faults.iter().map(|fault| ReportEntry {
            severity: fault.severity,
            file: self
                .sources
                .files
                .get(fault.place.file)
                .map(|file| file.path.display().to_string())
                .unwrap_or_default(),
            line: fault.place.line,
            message: &fault.message,
            hint: fault.hint.as_deref(),
        })
    }

    /// Each diagnostic with its source line, in the manner of a compiler.
    pub fn render(&self, in_colour: bool) -> String {
        let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
        let render = |(fault, finding): (&Diagnostic, ReportEntry<'_>)| {
            let SourceSpan { file, line, start, end } = fault.place;
            let text = self.sources.files.get(file).map_or("", |file| &file.text);
            // Only the line itself is handed over, so a long file with many faults is not read again for each.
            let (before, after) = text.split_at(text.floor_char_boundary(start));
            let lead = before.rsplit(['\n', '\r']).next().unwrap_or_default();
            let rest = after.split(['\n', '\r']).next().unwrap_or_default();
            let span = lead.len()..lead.len() + rest.floor_char_boundary(end.saturating_sub(start));
            let snippet = Snippet::source([lead, rest].concat()).line_start(line).path(finding.file);
            let level = if fault.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
            let group =
                level.primary_title(&fault.message).element(snippet.annotation(AnnotationKind::Primary.span(span)));
            renderer.render(&[group.elements(fault.hint.as_deref().map(|hint| Level::HELP.message(hint)))]) + "\n\n"
        };
        self.faults.iter().zip(self.entries()).map(render).collect()
    }
}

impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the bundle has faults\n\n{}", self.render(false).trim_end())
    }
}

impl std::error::Error for CheckReport {}
