//! The error for a value that does not have its declared type.

use std::fmt;

/// Says which part of a value is wrong and what it should be. It never repeats the value.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub struct TypeError {
    path: Vec<String>,
    problem: String,
}

impl TypeError {
    pub(crate) fn new(problem: impl Into<String>) -> Self {
        Self { path: Vec::new(), problem: problem.into() }
    }

    pub(super) fn inside(mut self, name: impl Into<String>) -> Self {
        self.path.insert(0, name.into());
        self
    }
}

impl fmt::Display for TypeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_slice() {
            [] => write!(f, "the value {}", self.problem),
            path => write!(f, "`{}` {}", path.join("."), self.problem),
        }
    }
}
