//! `remit serve`.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use remit_server::process::{BoundAddresses, ServeSettings, ServiceProcess, bind};
use remit_server::shutdown::stop_within;
use remit_server::telemetry::logs::LogFormat;
use remit_server::telemetry::status::StatusServer;
use remit_server::telemetry::traces::TraceExporter;
use remit_types::limits;
use strum::VariantNames;

use super::service_args::ServiceArgs;
use crate::terminal;

#[derive(Debug, Args)]
pub(super) struct ServeArgs {
    #[command(flatten)]
    options: ServiceArgs,
    /// The address to listen on, such as 0.0.0.0:7400
    #[arg(long, value_name = "IP:PORT", env = "REMIT_LISTEN")]
    listen: SocketAddr,
    /// For the intake and the issuer: also serve HTTPS here
    #[arg(long, value_name = "IP:PORT", env = "REMIT_HTTP_LISTEN", requires = "http_url")]
    http_listen: Option<SocketAddr>,
    /// The URL by which callers know that, such as https://intake.example.com. It is their tokens' audience
    #[arg(long, value_name = "URL", env = "REMIT_HTTP_URL", requires = "http_listen")]
    http_url: Option<url::Url>,
    /// For the executor: start on a ledger that has receipts, though the checkpoint folder is empty
    #[arg(long, env = "REMIT_TRUST_LEDGER")]
    trust_ledger: bool,
    /// How long calls in flight have to finish after SIGTERM. The process then exits, whatever is stuck
    #[arg(long, value_name = "SECONDS", env = "REMIT_STOP_WITHIN", default_value_t = limits::SHUTDOWN_DEADLINE.duration().as_secs())]
    stop_within: u64,
    /// How to write the log
    #[arg(long, value_name = "FORMAT", env = "REMIT_LOG_FORMAT", default_value = "text")]
    #[arg(value_parser = PossibleValuesParser::new(LogFormat::VARIANTS).try_map(|name| name.parse::<LogFormat>()))]
    log_format: LogFormat,
}

impl ServeArgs {
    pub(super) async fn run(self) -> Result<()> {
        let options = self.options;
        terminal::start_logging(self.log_format);
        let shutdown = stop_within(Duration::from_secs(self.stop_within))?;

        // The probes answer first, so that a slow start is seen as one.
        let status = StatusServer::new(shutdown.clone());
        let mut status_address = None;
        if let Some(address) = options.status_listen {
            let listener = bind(address).await?;
            status_address = Some(listener.local_addr()?);
            status.serve(listener)?;
        }
        let traces = TraceExporter::start(&options.service)?;

        let process = ServiceProcess::start(options.files()?, &options.workload_api, status, shutdown).await?;
        let stage = options.stage();
        let settings = ServeSettings {
            listen: self.listen,
            peers: options.peers,
            https: self.http_listen.zip(self.http_url),
            database: options.database,
            checkpoints: options.checkpoints,
            trust_ledger: self.trust_ledger,
        };
        let on_ready = |bound| print_ready(&bound, status_address);
        let served = match stage {
            Some(service) => process.serve(service, settings, on_ready).await,
            None => process.serve_console(settings, on_ready).await,
        };

        if let Some(traces) = traces {
            traces.flush().await;
        }
        served
    }
}

fn print_ready(bound: &BoundAddresses, status: Option<SocketAddr>) -> Result<()> {
    let mut line = format!("ready {}", bound.main);
    if let Some(address) = status {
        line += &format!(" status={address}");
    }
    if let Some(address) = bound.https {
        line += &format!(" https={address}");
    }
    Ok(terminal::print(line)?)
}
