//! All that `remit dev` runs: the services, their HTTP endpoints and the console, reloaded as the bundle changes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use remit_config::bundle::Bundle;
use remit_evidence::service::Service;
use remit_ledger::Ledger;
use remit_server::keys::keyring_path;
use remit_server::reload::{LoadedFiles, LoadedKeys, ReloadMode, ServiceFiles};
use remit_server::systems::Systems;
use remit_server::wiring::from_environment;
use remit_types::clock::Clock;
use remit_types::database_location::DatabaseLocation;
use url::Url;

use crate::cluster::LocalCluster;
use crate::console::{LocalConsole, ServedConsole};
use crate::state_folder::StateFolder;

/// Where a [`DevDeployment`] finds its bundle, and where it listens. A port that is `None` is any free one.
#[derive(Debug)]
pub struct DevSettings {
    /// The folder or the pack that is watched for changes.
    pub bundle_path: PathBuf,
    /// How it is read again.
    pub reload: ReloadMode,
    /// The ledger, which is migrated first.
    pub ledger: DatabaseLocation,
    /// For MCP, A2A and proposals over HTTP.
    pub intake_port: Option<u16>,
    /// For tasks over HTTP.
    pub issuer_port: Option<u16>,
    /// If it is `None` and the bundle's `console` is on localhost, that port is used.
    pub console_port: Option<u16>,
}

/// A whole deployment, running in this process.
#[derive(Debug)]
pub struct DevDeployment {
    /// Each as `NAME=ADDRESS`: the console, the HTTP endpoints, and then every service.
    pub addresses: Vec<String>,
    cluster: LocalCluster,
    console: ServedConsole,
    console_url: Url,
    ledger: Ledger,
    files: ServiceFiles,
    loaded: LoadedFiles,
}

impl DevDeployment {
    /// Starts everything on loopback. `bundle` is what `settings.bundle_path` holds now.
    pub async fn start(state: &StateFolder, mut bundle: Bundle, settings: DevSettings) -> Result<Self> {
        let files = ServiceFiles {
            bundle: settings.bundle_path,
            keyring: keyring_path(state.path()),
            key: None,
            reload: settings.reload,
        };
        let keys = LoadedKeys { keyring: state.keyring.clone(), signing_key: None };
        let loaded = LoadedFiles { bundle: Arc::new(bundle.clone()), keys };
        let ledger = Ledger::migrate(&settings.ledger).await.context("cannot open the ledger")?;

        let systems = Systems::Live(&from_environment);
        let console_port = settings.console_port.or(localhost_console_port(&bundle)).unwrap_or(0);
        let console = LocalConsole::bind(console_port, &mut bundle).await?;
        let console_url = console.url.clone();
        let cluster = LocalCluster::start(state, bundle, &ledger, &systems, &Clock::system()).await?;
        let console = console.serve(state, &cluster, &from_environment).await?;

        let mut addresses = vec![format!("console={}", console_url.origin().ascii_serialization())];
        for (name, service, port) in [
            ("intake", Service::ProposerIntake, settings.intake_port),
            ("issuer", Service::ContractIssuer, settings.issuer_port),
        ] {
            let url = cluster.serve_http(service, port.unwrap_or(0), state.storage(&ledger), &systems).await?;
            addresses.push(format!("{name}={url}"));
        }
        addresses.extend(cluster.addresses.iter().map(ToString::to_string));
        Ok(Self { addresses, cluster, console, console_url, ledger, files, loaded })
    }

    /// Applies each change to the bundle until `stop` is ready or a service fails. Then lets what is in flight finish.
    pub async fn run_until(self, state: &StateFolder, stop: impl Future<Output = ()>) -> Result<()> {
        tokio::select! {
            () = stop => {}
            () = self.cluster.failure() => {}
            () = self.files.watch(self.loaded.clone(), |loaded| self.reload(state, &loaded.bundle)) => {}
        }
        self.cluster.stop().await?;
        self.ledger.close().await;
        Ok(())
    }

    /// The console and the services all switch to `bundle`, or none does.
    fn reload(&self, state: &StateFolder, bundle: &Bundle) -> Result<()> {
        let mut bundle = Bundle { console: Some(self.console_url.clone()), ..bundle.clone() };
        state.enrol(&mut bundle)?;
        let bundle = Arc::new(bundle);

        let pages = self.console.prepare_reload(bundle.clone(), &from_environment)?;
        self.cluster.reload(&bundle, &state.storage(&self.ledger), &Systems::Live(&from_environment))?;
        self.console.commit_reload(pages);
        Ok(())
    }
}

fn localhost_console_port(bundle: &Bundle) -> Option<u16> {
    bundle.console.as_ref().filter(|url| url.domain() == Some("localhost"))?.port()
}
