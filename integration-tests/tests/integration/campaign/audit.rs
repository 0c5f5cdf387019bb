//! Exports and verifies the receipts as an auditor would, and reports the time and memory that this took.

use std::fs::File;
use std::io::BufReader;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::command::{peak_megabytes, remit};
use crate::support::fleet::Fleet;

/// Exports the log and verifies it, and returns the export for reading.
pub(super) async fn verified_export(fleet: &Fleet) -> BufReader<File> {
    let folder = fleet.deployment.path();
    let keyring = "--keyring=keys/keyring.json";
    let executors = || {
        fleet
            .replicas
            .iter()
            .filter(|replica| replica.is_executor())
            .map(|replica| peak_megabytes(replica.process_id()))
            .max()
    };
    let path = folder.join("export.jsonl");
    let before = executors().flatten();

    let args = ["receipts", "export", "--ssh-key=compliance.key", keyring];
    let mut export = fleet.with_peers(fleet.deployment.command("laptop", &args));
    measure("export", export.stdout(File::create(&path).unwrap())).await;
    measure("verify", &mut remit(folder, &["receipts", "verify", "export.jsonl", keyring])).await;
    let size = path.metadata().unwrap().len() / 1_000_000;
    let after = executors().flatten();
    eprintln!("the export has {size} MB. An executor's peak was {before:?} MB before it, and {after:?} MB after");
    BufReader::new(File::open(path).unwrap())
}

async fn measure(name: &str, command: &mut Command) {
    let mut child = command.spawn().unwrap();
    let started = Instant::now();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(peak_megabytes(child.id()));
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(child.wait().unwrap().success(), "{name} failed");
    eprintln!("{name} took {:.1} s and {peak:?} MB", started.elapsed().as_secs_f64());
}
