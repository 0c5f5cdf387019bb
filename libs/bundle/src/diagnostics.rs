//! Errors and warnings about a bundle: where each is, what is wrong, and what to do about it.

use remit_config::policy_file::Severity;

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
    pub(crate) severity: Severity,
    pub(crate) span: SourceSpan,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

/// Collects diagnostics, so that one run can report every error.
#[derive(Debug, Default)]
pub(crate) struct Diagnostics(pub(crate) Vec<Diagnostic>);

impl SourceSpan {
    pub(crate) fn start_of(file: usize) -> Self {
        Self { file, line: 1, start: 0, end: 0 }
    }
}

impl Diagnostics {
    /// Errors first, each kind in the order of the files, and each only once, though an anchor that is used twice
    /// draws its errors twice.
    pub(crate) fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.0.sort();
        self.0.dedup();
        self.0
    }

    pub(crate) fn error(&mut self, span: SourceSpan, message: impl ToString) -> &mut Diagnostic {
        self.0.push_mut(Diagnostic { severity: Severity::Error, span, message: message.to_string(), hint: None })
    }

    pub(crate) fn warning(&mut self, span: SourceSpan, message: impl ToString) -> &mut Diagnostic {
        self.0.push_mut(Diagnostic { severity: Severity::Warning, span, message: message.to_string(), hint: None })
    }

    /// Reports that `name` is none of `known`, and suggests the nearest.
    pub(crate) fn unknown(
        &mut self,
        span: SourceSpan,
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
        self.error(span, format!("unknown {kind} `{name}`")).hint(hint)
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub(crate) fn error_count(&self) -> usize {
        self.0.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count()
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
