//! The commands that analyse a bundle: its worst case, drills, diffs, and replays of real traffic.

mod bundles;
mod drills;
mod replay_histories;
mod traffic;
mod worst_case;

use tempfile::TempDir;

use crate::support::BundleFiles;
use crate::support::command::{CommandOutput, remit, run};
use crate::support::paths::examples_folder;

/// Runs `remit` in the folder of examples. `words` is split at spaces, and each of `more` is one argument.
async fn run_in_examples(words: &str, more: &[&str]) -> CommandOutput {
    run(remit(&examples_folder(), &Vec::from_iter(words.split(' ').chain(more.iter().copied())))).await
}

fn write_to_temp(files: &BundleFiles) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = files.write(folder.path());
    (folder, path)
}

fn refund_example() -> BundleFiles {
    BundleFiles::example("refund")
}
