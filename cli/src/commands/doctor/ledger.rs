//! The ledger's tables, and this service's rights in them.

use anyhow::{Context, Result, ensure};
use remit_evidence::keyring::Keyring;
use remit_evidence::service::Service;
use remit_executor::checkpoint_store::CheckpointStore;
use remit_ledger::Ledger;
use remit_ledger::privileges::PrivilegeDiff;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::clock::Clock;

use super::checklist::{Checklist, with_timeout};
use crate::commands::service_args::ServiceArgs;

/// An executor keeps a checkpoint every second.
const CHECKPOINT_LAG_SECONDS: u64 = 10;

pub(super) async fn examine(
    checklist: &mut Checklist,
    options: &ServiceArgs,
    service: Service,
    keyring: Option<&Keyring>,
) {
    let opened = async {
        let ledger = with_timeout(options.storage()).await?.ledger.context("there is none. Pass --database URL")?;
        Ok((ledger, "its tables are this version's".to_owned()))
    };
    let Some(ledger) = checklist.record_and_keep("ledger", opened.await) else { return };
    if ledger.is_postgres() {
        checklist.record("rights", rights(&ledger, service).await);
        checklist.record("replication", replication(&ledger).await);
    }
    if let Some(keyring) = keyring {
        let belongs =
            ledger.require_keyring(keyring).await.map(|()| "the keyring lists every key that has signed in the ledger");
        checklist.record("deployment", belongs.map_err(Into::into));
    }
    checklist.record("clock", clock(&ledger).await);
    if let (Service::Executor, Some(keyring)) = (service, keyring) {
        if let Some(store) = checklist.record_and_keep("checkpoints", checkpoints(options, keyring, &ledger).await) {
            checklist.record_as_warning("checkpoint age", checkpoint_age(&store, &ledger).await);
        }
        checklist.record("hold", hold(&ledger).await);
    }
}

async fn rights(ledger: &Ledger, service: Service) -> Result<String> {
    let role = format!("remit_{}", service.to_string().rsplit('-').next().unwrap_or_default());
    let PrivilegeDiff { missing, excess } = ledger.privilege_diff(&role).await?;
    let advice = format!("Connect as `{role}`, after `remit migrate --grant`");
    let faults =
        [("it lacks", missing), ("it has no need of", excess)].into_iter().filter(|(_, rights)| !rights.is_empty());
    let faults = Vec::from_iter(faults.map(|(words, rights)| format!("{words} {}", abbreviate(&rights))));
    ensure!(faults.is_empty(), "{}. {advice}", faults.join("; "));
    Ok(format!("those of `{role}`"))
}

async fn checkpoints(options: &ServiceArgs, keyring: &Keyring, ledger: &Ledger) -> Result<(CheckpointStore, String)> {
    let folder = options.checkpoints.as_ref().context("the executor needs a folder. Pass --checkpoints DIR")?;
    ensure!(folder.is_dir(), "{} is not a folder. Check the path, or make it", folder.display());
    let store = CheckpointStore::open(folder, keyring)?;
    store.verify_ledger(ledger).await?;
    Ok((store, "the ledger has all that they cover".to_owned()))
}

/// It only warns, since a deployment that has been stopped may have its last receipts in no checkpoint.
async fn checkpoint_age(store: &CheckpointStore, ledger: &Ledger) -> Result<&'static str> {
    if let Some(first_uncovered_at) = ledger.time_at(store.latest_size() + 1).await? {
        let seconds = Clock::system().now().since(first_uncovered_at).duration().as_secs();
        ensure!(
            seconds <= CHECKPOINT_LAG_SECONDS,
            "a receipt of {seconds} s ago is in no checkpoint. If an executor is running, check that it can write to \
             this folder, and read its log"
        );
    }
    Ok("they keep up with the receipts")
}

async fn replication(ledger: &Ledger) -> Result<&'static str> {
    ensure!(
        !ledger.lacks_synchronous_standby().await?,
        "`synchronous_standby_names` is set and no standby is connected, so every commit waits. Attach one, or clear the setting"
    );
    Ok("no commit waits for a standby that is missing")
}

async fn clock(ledger: &Ledger) -> Result<&'static str> {
    ledger.view(None, ReadSet::default(), |view| view.require_clock(Clock::system().now())).await?;
    Ok("it agrees with the ledger's")
}

async fn hold(ledger: &Ledger) -> Result<&'static str> {
    ensure!(!ledger.metrics().await?.is_on_hold, "the ledger may have lost records. Run `remit restore show`");
    Ok("none")
}

fn abbreviate(rights: &[String]) -> String {
    match rights.split_at_checked(4) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => rights.join(", "),
    }
}
