//! Faults: where each is, what is wrong, and what to do about it.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;

use crate::{PolicyFault, Sources};

/// A stretch of one source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) file: usize,
    pub(crate) line: usize,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fault {
    severity: Severity,
    place: Place,
    message: String,
    hint: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Faults(Vec<Fault>);

/// Everything found in a bundle: errors first, each kind in the order of the files.
#[derive(Debug)]
pub struct Report {
    sources: Sources,
    faults: Vec<Fault>,
}

#[derive(Debug, Serialize)]
pub struct Finding<'a> {
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub message: &'a str,
    pub hint: Option<&'a str>,
}

impl Place {
    pub(crate) fn start_of(file: usize) -> Self {
        Self { file, line: 1, start: 0, end: 0 }
    }
}

impl Faults {
    pub(crate) fn error(&mut self, place: Place, message: impl ToString) -> &mut Fault {
        self.0.push_mut(Fault { severity: Severity::Error, place, message: message.to_string(), hint: None })
    }

    pub(crate) fn warning(&mut self, place: Place, message: impl ToString) -> &mut Fault {
        self.0.push_mut(Fault { severity: Severity::Warning, place, message: message.to_string(), hint: None })
    }

    /// Reports that `name` is none of `known`, and suggests the nearest.
    pub(crate) fn unknown(
        &mut self,
        place: Place,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item: ToString>,
    ) -> &mut Fault {
        const MOST_LISTED: usize = 24;
        let known: Vec<_> = known.into_iter().map(|it| it.to_string()).collect();
        let close = known.iter().filter(|it| it.len().abs_diff(name.len()) <= 3);
        let nearest = close.map(|it| (strsim::osa_distance(&it.to_lowercase(), &name.to_lowercase()), it)).min();
        let hint = match nearest.filter(|(distance, _)| *distance <= (name.len() / 3).clamp(1, 3)) {
            Some((_, nearest)) => format!("did you mean `{nearest}`?"),
            None if known.is_empty() => format!("no {kind} is defined here"),
            None if known.len() > MOST_LISTED => "check its spelling".to_owned(),
            None => format!("expected one of: {}", known.join(", ")),
        };
        self.error(place, format!("unknown {kind} `{name}`")).hint(hint)
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.0.iter().any(|fault| fault.severity == Severity::Error)
    }

    pub(crate) fn errors(&self) -> usize {
        self.0.iter().filter(|fault| fault.severity == Severity::Error).count()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }
}

impl Fault {
    pub(crate) fn hint(&mut self, hint: impl ToString) -> &mut Self {
        self.hint = Some(hint.to_string());
        self
    }

    pub(crate) fn also(&mut self, more: &str) -> &mut Self {
        let hint = self.hint.take().unwrap_or_default();
        self.hint(format!("{hint}{} {more}", if hint.ends_with('?') { "" } else { "." }))
    }

    /// Gives up on the value at fault.
    pub(crate) fn none<T>(&mut self) -> Option<T> {
        None
    }
}

impl Report {
    pub(crate) fn new(sources: Sources, Faults(mut faults): Faults) -> Self {
        faults.sort();
        // Some are found twice, as in an anchor that is used twice.
        faults.dedup();
        Self { sources, faults }
    }

    pub(crate) fn with(mut self, more: Vec<PolicyFault>) -> Self {
        for PolicyFault { severity, message, hint, source, span } in more {
            let text = self.sources.files.get(source).map_or("", |file| &file.text);
            let line = 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
            let place = Place { file: source, line, start: span.start, end: span.end };
            self.faults.push(Fault { severity, place, message, hint });
        }
        Self::new(self.sources, Faults(self.faults))
    }

    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.faults.iter().filter(|fault| fault.severity == severity).count()
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding<'_>> {
        self.faults.iter().map(|fault| Finding {
            severity: fault.severity,
            file: self.sources.files.get(fault.place.file).map(|it| it.path.display().to_string()).unwrap_or_default(),
            line: fault.place.line,
            message: &fault.message,
            hint: fault.hint.as_deref(),
        })
    }

    /// Each fault with its source line, in the manner of a compiler.
    pub fn render(&self, in_colour: bool) -> String {
        let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
        let render = |(fault, finding): (&Fault, Finding<'_>)| {
            let Place { file, line, start, end } = fault.place;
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
        self.faults.iter().zip(self.findings()).map(render).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the bundle has faults\n\n{}", self.render(false).trim_end())
    }
}

impl std::error::Error for Report {}
