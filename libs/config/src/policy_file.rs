//! Cedar files. They are only read here, so that Cedar stays out of the services that do not run it.

use std::ops::Range;

use serde::Serialize;

/// One file of a bundle's `policies` folder.
#[derive(Clone, Debug)]
pub struct PolicyFile {
    /// Its index among the bundle's files.
    pub source: usize,
    /// Its Cedar source.
    pub text: String,
}

/// An error or a warning from Cedar's validator, to be shown with the bundle's own.
#[derive(Debug)]
pub struct PolicyDiagnostic {
    /// Whether it stops the bundle from being used.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The index of its file among the bundle's files.
    pub source: usize,
    /// The bytes of that file that it is about.
    pub span: Range<usize>,
}

impl PolicyFile {
    /// A diagnostic about the bytes `span` of this file's text.
    pub fn diagnostic(
        &self,
        severity: Severity,
        span: Range<usize>,
        message: String,
        hint: Option<String>,
    ) -> PolicyDiagnostic {
        PolicyDiagnostic { severity, message, hint, source: self.source, span }
    }
}

/// Whether a diagnostic stops a bundle from being used. Errors sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The bundle is not loaded.
    Error,
    /// The bundle is loaded, and may not do what its author meant.
    Warning,
}
