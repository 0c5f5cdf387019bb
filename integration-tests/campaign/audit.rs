//! Exports and verifies the receipts as an auditor would, and reports the time and memory that this took.

use std::fs::{self, File};
use std::io::BufReader;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::command::remit;
use crate::support::fleet::Fleet;

pub(super) async fn verified_export(fleet: &Fleet) -> BufReader<File> {
    let (folder, keyring) = (fleet.deployment.path(), "--keyring=keys/keyring.json");
    let executors =
        || fleet.replicas.iter().filter(|it| it.is_executor()).map(|it| peak_megabytes(it.process_id())).max();
    let (path, before) = (folder.join("export.jsonl"), executors().flatten());

    let words = ["receipts", "export", "--ssh-key=compliance.key", keyring];
    let mut export = fleet.with_peers(fleet.deployment.command("laptop", &words));
    measure("export", export.stdout(File::create(&path).unwrap())).await;
    measure("verify", &mut remit(folder, &["receipts", "verify", "export.jsonl", keyring])).await;
    let (size, after) = (path.metadata().unwrap().len() / 1_000_000, executors().flatten());
    eprintln!("the export has {size} MB. An executor's peak was {before:?} MB before it, and {after:?} MB after");
    BufReader::new(File::open(path).unwrap())
}

async fn measure(name: &str, command: &mut Command) {
    let (mut child, started, mut peak) = (command.spawn().unwrap(), Instant::now(), None);
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(peak_megabytes(child.id()));
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(child.wait().unwrap().success(), "{name} failed");
    eprintln!("{name} took {:.1} s and {peak:?} MB", started.elapsed().as_secs_f64());
}

/// Only Linux says.
fn peak_megabytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1_024 / 1_000_000)
}
