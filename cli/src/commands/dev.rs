//! `remit dev`.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use remit_bundle::reader::sources::BundleSources;
use remit_dev::deployment::{DevDeployment, DevSettings};
use remit_dev::state_folder::StateFolder;
use remit_server::reload::ReloadMode;
use remit_server::shutdown::stop_signal;
use remit_server::telemetry::logs::LogFormat;
use remit_types::names::Role;

use super::check;
use super::global_args::GlobalArgs;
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
        terminal::start_logging(LogFormat::Text);
        let bundle = check::load(&self.bundle)?;
        let stop = stop_signal()?;
        let state = StateFolder::acquire(&globals.state_folder())?;
        // The first operator, or else the first of the people.
        let people = bundle.people.0.iter();
        let console_user =
            people.min_by_key(|(_, person)| !person.roles.contains(&Role::operator())).map(|(name, _)| name.clone());

        let settings = DevSettings {
            reload: if BundleSources::is_pack(&self.bundle) { ReloadMode::Pack } else { ReloadMode::Folder },
            bundle_path: self.bundle,
            ledger: match self.database {
                Some(url) => url.parse()?,
                None => state.ledger_location(),
            },
            intake_port: self.intake_port,
            issuer_port: self.issuer_port,
            console_port: self.console_port,
        };
        let deployment = DevDeployment::start(&state, bundle, settings).await?;
        terminal::print(format!("ready {}", deployment.addresses.join(" ")))?;

        // The link logs its holder in, so it must not go into a log that others may read.
        if std::io::stderr().is_terminal()
            && let Some(name) = console_user
        {
            let link = state.login_link(name.as_str())?;
            eprintln!("Open the console as {name}: {link}\nFor somebody else, run `remit link --as NAME`");
        }
        deployment.run_until(&state, stop).await
    }
}
