//! Where the tests find the repository's files.

use std::path::{Path, PathBuf};

pub(crate) fn repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub(crate) fn examples_folder() -> PathBuf {
    repository_root().join("examples")
}

/// A file or a folder in `integration-tests/fixtures`.
pub(crate) fn fixture_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}
