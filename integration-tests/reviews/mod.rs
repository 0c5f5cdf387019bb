//! The commands for whoever reviews a bundle, as they run them.

mod bounds;
mod bundles;
mod drills;
mod histories;
mod traffic;

use tempfile::TempDir;

use crate::support::Files;
use crate::support::command::{Ran, remit, run};
use crate::support::files::examples;

/// Paths are from the folder of examples.
async fn review(words: &str, more: &[&str]) -> Ran {
    run(remit(&examples(), &Vec::from_iter(words.split(' ').chain(more.iter().copied())))).await
}

fn saved(files: &Files) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = files.write(folder.path());
    (folder, path)
}

fn refund_with(from: &str, to: &str) -> Files {
    Files::example("refund").replace(from, to)
}
