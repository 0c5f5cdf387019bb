//! The results of `remit doctor`'s checks.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::Serialize;

use crate::error::describe_error;
use crate::terminal;

const CHECK_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize)]
pub(super) struct CheckResult {
    check: String,
    ok: bool,
    /// Something may be wrong, and it is no fault.
    warning: bool,
    detail: String,
}

/// Prints each result as it comes, since some take seconds.
pub(super) struct Checklist {
    pub(super) results: Vec<CheckResult>,
    is_quiet: bool,
}

impl CheckResult {
    fn of(check: impl Display, result: Result<impl Display>) -> Self {
        let ok = result.is_ok();
        let detail = result.map_or_else(|error| describe_error(&error), |detail| detail.to_string());
        Self { check: check.to_string(), ok, warning: false, detail }
    }

    fn label(&self) -> &'static str {
        match (self.ok, self.warning) {
            (false, _) => "FAULT",
            (true, true) => "warn",
            (true, false) => "ok",
        }
    }
}

impl Checklist {
    pub(super) fn new(is_quiet: bool) -> Self {
        Self { results: Vec::new(), is_quiet }
    }

    pub(super) fn faults(&self) -> usize {
        self.results.iter().filter(|checked| !checked.ok).count()
    }

    pub(super) fn record_fault(&mut self, check: impl Display, error: anyhow::Error) {
        self.record(check, Err::<&str, _>(error));
    }

    pub(super) fn record(&mut self, check: impl Display, result: Result<impl Display>) {
        self.add(CheckResult::of(check, result));
    }

    /// As [`Self::record`], but an error does not change the exit code.
    pub(super) fn record_as_warning(&mut self, check: impl Display, result: Result<impl Display>) {
        let checked = CheckResult::of(check, result);
        self.add(CheckResult { ok: true, warning: !checked.ok, ..checked });
    }

    fn add(&mut self, checked: CheckResult) {
        if !self.is_quiet {
            let lines = Vec::from_iter(checked.detail.lines().map(terminal::visible)).join("\n      ");
            drop(terminal::print(format!("{:<6}{}: {lines}", checked.label(), checked.check)));
        }
        self.results.push(checked);
    }

    /// Records the result, and hands on what was found for later checks.
    pub(super) fn record_and_keep<T>(&mut self, check: &str, result: Result<(T, String)>) -> Option<T> {
        match result {
            Ok((found, detail)) => {
                self.record(check, Ok(detail));
                Some(found)
            }
            Err(error) => {
                self.record_fault(check, error);
                None
            }
        }
    }
}

pub(super) async fn with_timeout<T, E: Into<anyhow::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T> {
    tokio::time::timeout(CHECK_TIMEOUT, work)
        .await
        .map_err(|_| anyhow!("no answer came in {CHECK_TIMEOUT:?}"))?
        .map_err(Into::into)
}
