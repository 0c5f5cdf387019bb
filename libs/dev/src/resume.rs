//! Remembers the task that `remit mcp` opened, so that a restart clears no budget, taint, quarantine or revocation.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use remit_client::{Client, NewTask, OpenedTask};
use remit_contract::language::value_type::Type;
use remit_contract::task::contract::Contract;
use remit_contract::task::lineage::Lineage;
use remit_server::files::{make_private_folder, read, write_private};
use remit_types::clock::Clock;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::{Principal, Tenant};

use crate::state_folder::StateFolder;

/// Resumes the task that has the same profile, owner and inputs, or opens one. A task that has expired or been
/// completed gives way to a new one. Whichever is returned has passed `vet`.
pub async fn resume_or_open(
    state: &StateFolder,
    router: &Client,
    wanted: NewTask,
    principal: &Principal,
    tenant: &Tenant,
    vet: impl Fn(&Contract) -> Result<()>,
) -> Result<OpenedTask> {
    let folder = state.path().join("tasks");
    make_private_folder(&folder)?;
    // Two windows that start at once must not each open a task.
    let lock = File::create(folder.join("lock"))?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;

    let owner = [wanted.profile.as_str(), wanted.workload.as_str(), principal.as_str(), tenant.as_str()];
    let file_for = |purpose, inputs: BTreeMap<String, String>| -> PathBuf {
        let parts = owner.into_iter().chain(inputs.iter().flat_map(|(name, value)| [&**name, &**value]));
        folder.join(format!("{}.json", Digest::of(purpose, parts)))
    };

    let as_typed = file_for("inputs-as-typed", wanted.inputs.iter().cloned().collect());
    if let Some(saved) = live_task(&as_typed, router).await? {
        vet(lineage_of(&saved, router).await?.own())?;
        return Ok(saved);
    }

    // Only the issuer can say which inputs these are another spelling of.
    let opened = router.open_task(wanted.clone(), principal, tenant).await?;
    let lineage = lineage_of(&opened, router).await?;
    let canonical = file_for("inputs", canonical_inputs(lineage.own()));
    let vetted = vet(lineage.own());
    let saved = live_task(&canonical, router).await?;
    // The task that was just opened will not be served, so it must not stay open.
    if saved.is_some() || vetted.is_err() {
        router.end_task(&opened.task, false, None).await?;
    }
    vetted?;

    let task = saved.unwrap_or(opened);
    vet(lineage_of(&task, router).await?.own())?;
    let text = serde_json::to_string(&task)?;
    write_private(&canonical, &text)?;
    write_private(&as_typed, &text)?;
    Ok(task)
}

async fn lineage_of(task: &OpenedTask, router: &Client) -> Result<Lineage> {
    Ok(Lineage::parse(&router.task(&task.task).await?.contracts)?)
}

/// The task that the file remembers. A revoked or quarantined one counts as live, so that a restart does not escape
/// that.
async fn live_task(path: &Path, router: &Client) -> Result<Option<OpenedTask>> {
    if !path.exists() {
        return Ok(None);
    }
    let unusable = || format!("cannot resume the task in {}. To start a new one, remove that file", path.display());
    let saved: OpenedTask = serde_json::from_str(&read(path)?).with_context(unusable)?;
    let is_live = saved.expires_at > Clock::system().now()
        && router.task(&saved.task).await.with_context(unusable)?.state != "completed";
    Ok(is_live.then_some(saved))
}

/// With the links in each path followed.
fn canonical_inputs(contract: &Contract) -> BTreeMap<String, String> {
    let spelling = |name: &String, value: &Json| {
        let is_path = contract.terms.inputs.0.get(name).is_some_and(|field| field.kind == Type::Path);
        if is_path
            && let Some(path) = value.as_text()
            && let Ok(real) = Path::new(path).canonicalize()
        {
            return real.display().to_string();
        }
        value.to_string()
    };
    contract.task.inputs.iter().map(|(name, value)| (name.clone(), spelling(name, value))).collect()
}
