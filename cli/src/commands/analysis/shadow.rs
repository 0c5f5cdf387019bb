//! `remit shadow`.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use remit_server::shutdown::stop_signal;
use remit_server::telemetry::logs::LogFormat;
use remit_server::wiring::from_environment;
use remit_simulate::shadow::{ShadowEndpoint, ShadowResponse, require_read_only_lookups};
use remit_types::names::LookupName;
use tokio::net::TcpListener;

use crate::commands::check;
use crate::terminal;

#[derive(Debug, Args)]
#[command(after_help = "Lookups go to the real systems. No tool's call is ever sent.")]
pub(crate) struct ShadowArgs {
    /// The candidate bundle
    bundle: PathBuf,
    /// The port on loopback. The default is any free one
    #[arg(long)]
    port: Option<u16>,
    /// The bearer token that callers must send
    #[arg(long, env = "REMIT_SHADOW_TOKEN", hide_env_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    token: String,
    /// Let a lookup be sent that is no GET and no SQL, since you know that it only reads
    #[arg(long = "allow-lookup", value_name = "NAME")]
    allowed: Vec<LookupName>,
}

impl ShadowArgs {
    pub(crate) async fn run(self) -> Result<()> {
        let bundle = check::load(&self.bundle)?;
        let stop = stop_signal()?;
        require_read_only_lookups(&bundle, &self.allowed)?;
        terminal::start_logging(LogFormat::Text);

        let endpoint = ShadowEndpoint::start(&bundle, &from_environment, &self.token, print_response).await?;
        let address = (Ipv4Addr::LOCALHOST, self.port.unwrap_or(0));
        let listener = TcpListener::bind(address).await.context("cannot listen on that port")?;
        terminal::print(format!("ready http://{}/v1/calls", listener.local_addr()?))?;
        endpoint.serve(listener, stop).await;
        Ok(())
    }
}

/// The caller gets its response even if nobody reads standard output any more.
fn print_response(response: &ShadowResponse) {
    drop(terminal::print_json(response));
}
