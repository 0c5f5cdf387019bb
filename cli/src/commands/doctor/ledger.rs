//! The ledger's tables, and this service's rights in them.

use anyhow::{Context, Result, ensure};
use remit_evidence::{Keyring, Service};
use remit_executor::CheckpointStore;
use remit_ledger::{Ledger, Query, WrongRights};
use remit_stage::Clock;

use super::{Checklist, ServiceOptions, in_time};

/// An executor keeps a checkpoint every second.
const CHECKPOINT_LAG_SECONDS: u64 = 10;

pub(super) async fn examine(
    checklist: &mut Checklist,
    options: &ServiceOptions,
    service: Service,
    keyring: Option<&Keyring>,
) {
    let opened = async {
        let ledger = in_time(options.storage()).await?.ledger.context("there is none. Pass --database URL")?;
        Ok((ledger, "its tables are this version's".to_owned()))
    };
    let Some(ledger) = checklist.keep("ledger", opened.await) else { return };
    if ledger.is_postgres() {
        checklist.note("rights", rights(&ledger, service).await);
        checklist.note("replication", replication(&ledger).await);
    }
    if let Some(keyring) = keyring {
        let belongs =
            ledger.require_keyring(keyring).await.map(|()| "the keyring lists every key that has signed in the ledger");
        checklist.note("deployment", belongs.map_err(Into::into));
    }
    checklist.note("clock", clock(&ledger).await);
    if let (Service::Executor, Some(keyring)) = (service, keyring) {
        if let Some(store) = checklist.keep("checkpoints", checkpoints(options, keyring, &ledger).await) {
            checklist.note_or_warn("checkpoint age", checkpoint_age(&store, &ledger).await);
        }
        checklist.note("hold", hold(&ledger).await);
    }
}

async fn rights(ledger: &Ledger, service: Service) -> Result<String> {
    let role = format!("remit_{}", service.to_string().rsplit('-').next().unwrap_or_default());
    let WrongRights { missing, needless } = ledger.wrong_rights(&role).await?;
    let advice = format!("Connect as `{role}`, after `remit migrate --grant`");
    let faults = [("it lacks", missing), ("it has no need of", needless)].into_iter().filter(|(_, it)| !it.is_empty());
    let faults = Vec::from_iter(faults.map(|(words, rights)| format!("{words} {}", some_of(&rights))));
    ensure!(faults.is_empty(), "{}. {advice}", faults.join("; "));
    Ok(format!("those of `{role}`"))
}

async fn checkpoints(
    options: &ServiceOptions,
    keyring: &Keyring,
    ledger: &Ledger,
) -> Result<(CheckpointStore, String)> {
    let folder = options.checkpoints.as_ref().context("the executor needs a folder. Pass --checkpoints DIR")?;
    ensure!(folder.is_dir(), "{} is not a folder. Check the path, or make it", folder.display());
    let store = CheckpointStore::open(folder, keyring)?;
    store.vouch_for(ledger).await?;
    Ok((store, "the ledger has all that they cover".to_owned()))
}

/// It only warns, since a deployment that has been stopped may have its last receipts in no checkpoint.
async fn checkpoint_age(store: &CheckpointStore, ledger: &Ledger) -> Result<&'static str> {
    if let Some(first_uncovered_at) = ledger.time_at(store.covered() + 1).await? {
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
        !ledger.lacks_its_standby().await?,
        "`synchronous_standby_names` is set and no standby is connected, so every commit waits. Attach one, or clear the setting"
    );
    Ok("no commit waits for a standby that is missing")
}

async fn clock(ledger: &Ledger) -> Result<&'static str> {
    ledger.view(None, Query::default(), |view| view.require_clock(Clock::system().now())).await?;
    Ok("it agrees with the ledger's")
}

async fn hold(ledger: &Ledger) -> Result<&'static str> {
    ensure!(!ledger.vitals().await?.is_on_hold, "the ledger may have lost records. Run `remit restore show`");
    Ok("none")
}

fn some_of(rights: &[String]) -> String {
    match rights.split_at_checked(4) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => rights.join(", "),
    }
}
