//! `remit dev`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use remit_bundle::{Bundle, Sources};
use remit_contract::Role;
use remit_evidence::Service;
use remit_ledger::Ledger;
use remit_stage::Clock;

use super::{Globals, check};
use crate::keys::keyring_path;
use crate::local::{Cluster, LocalConsole, State};
use crate::node::{Systems, from_environment};
use crate::reload::{Keys, Loaded, Reload, Watched};
use crate::shutdown::stop_signal;
use crate::telemetry::{LogFormat, start_logging};
use crate::terminal;

#[derive(Debug, Args)]
pub(super) struct Dev {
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

impl Dev {
    pub(super) async fn run(self, globals: &Globals) -> Result<()> {
        start_logging(LogFormat::Text);
        let reload = if Sources::is_pack(&self.bundle) { Reload::Pack } else { Reload::Folder };
        let files = Watched { bundle: self.bundle.clone(), keyring: keyring_path(&globals.state()), key: None, reload };
        let (mut bundle, stop) = (check::load(&self.bundle)?, stop_signal()?);
        let state = State::take(&globals.state())?;
        let loaded = Loaded { bundle: Arc::new(bundle.clone()), keys: Keys { ring: state.keyring.clone(), own: None } };
        let location = self.database.map_or(Ok(state.ledger()), |url| url.parse())?;
        let ledger = Ledger::migrate(&location).await.context("cannot open the ledger")?;
        let systems = Systems::Live(&from_environment);
        let written_port =
            bundle.console.as_ref().filter(|it| it.domain() == Some("localhost")).and_then(|it| it.port());
        let console = LocalConsole::bind(self.console_port.or(written_port).unwrap_or(0), &mut bundle).await?;
        let somebody =
            bundle.people.0.iter().min_by_key(|(_, it)| !it.roles.contains(&Role::operator())).map(|it| it.0.clone());
        let cluster = Cluster::start(&state, bundle, &ledger, &systems, &Clock::system()).await?;
        let mut addresses = vec![format!("console={}", console.url.origin().ascii_serialization())];
        let (console_url, console) = (console.url.clone(), console.serve(&state, &cluster, &from_environment).await?);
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
                state.link(name.as_str())?
            );
        }
        let take_up = |loaded: &Loaded| {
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
            () = files.follow(loaded, take_up) => {}
        }
        cluster.stop().await?;
        ledger.close().await;
        Ok(())
    }
}
