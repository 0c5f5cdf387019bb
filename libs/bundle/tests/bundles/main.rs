//! Bundles from their text to their decisions, with no service running.
#![cfg(test)]

mod admission;
mod amounts;
mod days;
mod empty_lists;
mod faults;
mod narrowing;
mod one_tool;
mod recipients;
mod refusals;
mod saving;
mod schemas;
mod settings;
mod tools;

use std::path::{Path, PathBuf};

use remit_bundle::CheckedBundle;
use remit_bundle::diagnostics::CheckReport;
use remit_bundle::reader::sources::BundleSources;

const FILES: [&str; 4] = ["remit.yaml", "tools/desk.yaml", "profiles/refund.yaml", "tests/refund.yaml"];

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")
}

/// The refund example, with each text that stands in it exactly once replaced.
fn refund_with(changes: &[(&str, &str)]) -> [(&'static str, String); 4] {
    let mut files = FILES.map(|path| (path, std::fs::read_to_string(examples().join("refund").join(path)).unwrap()));
    for (from, to) in changes {
        assert_eq!(files.iter().map(|(_, text)| text.matches(from).count()).sum::<usize>(), 1, "{from}");
        files.iter_mut().for_each(|(_, text)| *text = text.replace(from, to));
    }
    files
}

fn compile(files: &[(&str, String)]) -> Result<CheckedBundle, CheckReport> {
    remit_bundle::compile(BundleSources::from_texts(files.iter().map(|(path, text)| (*path, text.as_str()))))
}
