//! `remit dev`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use remit_bundle::reader::sources::BundleSources;
use remit_config::bundle::Bundle;
use remit_dev::{LocalCluster, LocalConsole, StateFolder};
use remit_evidence::service::Service;
use remit_ledger::Ledger;
use remit_server::keys::keyring_path;
use remit_server::reload::{LoadedFiles, LoadedKeys, ReloadMode, ServiceFiles};
use remit_server::shutdown::stop_signal;
use remit_server::systems::Systems;
use remit_server::telemetry::logs::{LogFormat, start_logging};
use remit_server::wiring::from_environment;
use remit_service::clock::Clock;
use remit_types::names::Role;

use super::{GlobalArgs, check};
use crate::terminal;

#[derive(Debug, Args)]
pub(super) struct DevArgs {
    /// The folder that holds remit.yaml
    #[arg(default_value = ".")]
    bundle: PathBuf,
    /// Keep the ledger in PostgreSQL, and not in the state folder
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// The port for MCP, A2A and proposals over HTTP. The default is any free one
    #[arg(long, value_name = "PORT")]
    intake_port: Option<u16>,
    /// The port for tasks over HTTP. The default is any free one
    #[arg(long, value_name = "PORT")]
    issuer_port: Option<u16>,
    /// The console's port. The default is the bundle's, if its `console` is on localhost, or else any free one
    #[arg(long, value_name = "PORT")]
    console_port: Option<u16>,
}

impl DevArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        start_logging(LogFormat::Text);
        let reload = if BundleSources::is_pack(&self.bundle) { ReloadMode::Pack } else { ReloadMode::Folder };
        let files = ServiceFiles {
            bundle: self.bundle.clone(),
            keyring: keyring_path(&globals.state_folder()),
            key: None,
            reload,
        };
        let mut bundle = check::load(&self.bundle)?;
        let stop = stop_signal()?;
        let state = StateFolder::acquire(&globals.state_folder())?;
        let loaded = LoadedFiles {
            bundle: Arc::new(bundle.clone()),
            keys: LoadedKeys { keyring: state.keyring.clone(), signing_key: None },
        };
        let location = self.database.map_or(Ok(state.ledger_location()), |url| url.parse())?;
        let ledger = Ledger::migrate(&location).await.context("cannot open the ledger")?;
        let systems = Systems::Live(&from_environment);
        let written_port =
            bundle.console.as_ref().filter(|url| url.domain() == Some("localhost")).and_then(|url| url.port());
        let console = LocalConsole::bind(self.console_port.or(written_port).unwrap_or(0), &mut bundle).await?;
        let somebody = bundle
            .people
            .0
            .iter()
            .min_by_key(|(_, person)| !person.roles.contains(&Role::operator()))
            .map(|person| person.0.clone());
        let cluster = LocalCluster::start(&state, bundle, &ledger, &systems, &Clock::system()).await?;
        let mut addresses = vec![format!("console={}", console.url.origin().ascii_serialization())];
        let console_url = console.url.clone();
        let console = console.serve(&state, &cluster, &from_environment).await?;
        for (name, service, port) in [
            ("intake", Service::ProposerIntake, self.intake_port),
            ("issuer", Service::ContractIssuer, self.issuer_port),
        ] {
            let url = cluster.serve_http(service, port.unwrap_or(0), state.storage(&ledger), &systems).await?;
            addresses.push(format!("{name}={url}"));
        }
        addresses.extend(cluster.addresses.iter().map(ToString::to_string));
        terminal::print(format!("ready {}", addresses.join(" ")))?;
        // Not into a log that others may read.
        if let Some(name) = somebody.filter(|_| std::io::stderr().is_terminal()) {
            eprintln!(
                "Open the console as {name}: {}\nFor somebody else, run `remit link --as NAME`",
                state.login_link(name.as_str())?
            );
        }
        let apply = |loaded: &LoadedFiles| {
            let mut bundle = Bundle { console: Some(console_url.clone()), ..Bundle::clone(&loaded.bundle) };
            state.enrol(&mut bundle)?;
            let bundle = Arc::new(bundle);
            let pages = console.routes(bundle.clone(), &from_environment)?;
            cluster
                .reload(&bundle, &state.storage(&ledger), &systems)
                .map(|()| drop(console.latest.send_replace(pages)))
        };
        tokio::select! {
            () = stop => {}
            () = cluster.failure() => {}
            () = files.watch(loaded, apply) => {}
        }
        cluster.stop().await?;
        ledger.close().await;
        Ok(())
    }
}
