//! The services of one bundle, for `remit mcp`. One process runs them, and the next takes over when it has gone.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use remit_client::Client;
use remit_config::bundle::Bundle;
use remit_ledger::Ledger;
use remit_server::files::{read, write_private};
use remit_server::systems::Systems;
use remit_server::wiring::from_environment;
use remit_types::clock::Clock;
use remit_types::digest::Digest;
use tokio::sync::Mutex;

use crate::cluster::LocalCluster;
use crate::state_folder::StateFolder;

/// How long to wait for another process to start the services: 30 seconds in all.
const START_POLL: Duration = Duration::from_millis(100);
const START_POLLS: u32 = 300;
/// In the state folder: the digest of the bundle that its services run.
const DIGEST_FILE: &str = "bundle-digest";

/// The services behind `remit mcp --bundle`. They run in this process unless another already serves the state folder.
#[derive(Debug)]
pub struct DesktopServices {
    bundle: Bundle,
    folder: PathBuf,
    /// `None` unless this process runs the services.
    hosted: Mutex<Option<HostedServices>>,
    agent: Mutex<Option<AgentClient>>,
}

#[derive(Debug)]
struct HostedServices {
    /// It holds the folder's lock.
    state: StateFolder,
    ledger: Ledger,
    cluster: LocalCluster,
}

#[derive(Debug)]
struct AgentClient {
    /// Where the services were when the client was made.
    addresses: String,
    client: Arc<Client>,
}

/// The default state folder for a bundle. It is outside any project, since an agent that could read its keys could act
/// as anybody.
pub fn state_folder_of(bundle: &Path) -> Result<PathBuf> {
    let bundle = bundle.canonicalize().with_context(|| format!("cannot find {}", bundle.display()))?;
    Ok(state_home()?.join(format!("{:.12}", Digest::of("bundle", [bundle.as_os_str().as_encoded_bytes()]))))
}

/// The folder of this user's Remit state: `remit` under `XDG_STATE_HOME`, or under `~/.local/state`.
pub fn state_home() -> Result<PathBuf> {
    let base = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = base.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(base.context("you have no home folder. Set XDG_STATE_HOME")?.join("remit"))
}

impl DesktopServices {
    /// Starts nothing until the services are first needed.
    pub fn new(bundle: Bundle, folder: PathBuf) -> Self {
        Self { bundle, folder, hosted: Mutex::default(), agent: Mutex::default() }
    }

    /// Opens the state folder once its services run, and starts them if no other process has. Fails if another runs a
    /// different version of the bundle.
    pub async fn state(&self) -> Result<StateFolder> {
        let mut hosted = self.hosted.lock().await;
        for _ in 0..START_POLLS {
            if hosted.is_none()
                && let Some(state) = StateFolder::try_acquire(&self.folder)?
            {
                *hosted = Some(self.host(state).await?);
            }
            if let Ok(state) = StateFolder::open(&self.folder)
                && state.addresses().is_ok()
            {
                let is_same_bundle =
                    read(&self.folder.join(DIGEST_FILE)).is_ok_and(|running| running == self.digest_text());
                ensure!(
                    is_same_bundle,
                    "another window runs Remit with another version of this bundle. Restart them all"
                );
                return Ok(state);
            }
            tokio::time::sleep(START_POLL).await;
        }
        bail!("another process has {}, and has not started its services", self.folder.display())
    }

    /// A client that acts as `workload`. It is made again when another process has taken the services over.
    pub async fn agent(&self, workload: &str) -> Result<Arc<Client>> {
        let mut cached = self.agent.lock().await;
        let state = self.state().await?;
        let addresses = state.addresses()?;
        if let Some(agent) = &*cached
            && agent.addresses == addresses
        {
            return Ok(agent.client.clone());
        }
        let client = Arc::new(state.client_with(workload.parse()?, None).await?);
        *cached = Some(AgentClient { addresses, client: client.clone() });
        Ok(client)
    }

    /// Stops the services if this process runs them, once what is in flight has finished.
    pub async fn stop(&self) -> Result<()> {
        if let Some(HostedServices { state, ledger, cluster }) = self.hosted.lock().await.take() {
            cluster.stop().await?;
            ledger.close().await;
            // Only now may another process take the folder over.
            drop(state);
        }
        Ok(())
    }

    async fn host(&self, state: StateFolder) -> Result<HostedServices> {
        write_private(&self.folder.join(DIGEST_FILE), &self.digest_text())?;
        let ledger = Ledger::migrate(&state.ledger_location()).await.context("cannot open the ledger")?;
        let state = state.without_generated_keys();
        let systems = Systems::Live(&from_environment);
        let cluster = LocalCluster::start(&state, self.bundle.clone(), &ledger, &systems, &Clock::system()).await?;
        Ok(HostedServices { state, ledger, cluster })
    }

    /// What [`DIGEST_FILE`] holds for this bundle. Other processes read it, so its form must stay the same.
    fn digest_text(&self) -> String {
        format!("{:?}", self.bundle.digest)
    }
}
