//! Ways to build a bundle for a test.

pub(crate) mod one_tool;
pub(crate) mod parts;
pub(crate) mod refund;

use std::path::{Path, PathBuf};

use remit_bundle::CheckedBundle;
use remit_bundle::reader::sources::BundleSources;
use remit_bundle::report::CheckReport;

/// The folder of each of the repository's example bundles.
pub(crate) fn example_folders() -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(examples()).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
}

pub(crate) fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")
}

/// Compiles files from their paths and their exact text.
pub(crate) fn compile(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<CheckedBundle, CheckReport> {
    remit_bundle::compile(BundleSources::from_texts(files.iter().map(|(path, text)| (path.as_ref(), text.as_ref()))))
}
