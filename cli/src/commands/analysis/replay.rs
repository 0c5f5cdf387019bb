//! `remit replay` and `remit shadow`.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use remit_server::shutdown::stop_signal;
use remit_server::telemetry::logs::{LogFormat, start_logging};
use remit_server::wiring::from_environment;
use remit_service::clock::Clock;
use remit_simulate::harness::Harness;
use remit_simulate::replay::replayer::{self, ReplayDifference, ReplayReport};
use remit_simulate::replay::{Judgement, shadow};
use remit_types::names::LookupName;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::FormatArgs;
use crate::commands::{GlobalArgs, check};
use crate::export;
use crate::report::{PrintableReport, join};
use crate::terminal::{self, count};

#[derive(Debug, Args)]
#[command(after_help = "It reaches no system, and exits with 1 if any outcome would change or cannot be told.")]
pub(crate) struct ReplayArgs {
    /// The candidate bundle
    bundle: PathBuf,
    /// What `remit receipts export` printed. `-` is standard input
    receipts: PathBuf,
    #[command(flatten)]
    form: FormatArgs,
}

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

impl ReplayArgs {
    pub(crate) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let bundle = check::load(&self.bundle)?;
        let mut entries = export::receipts(&self.receipts)?.peekable();
        ensure!(entries.peek().is_some(), "{} has no receipts", self.receipts.display());
        let ReplayReport { unchanged, not_judged: passed_over, differences } =
            replayer::replay(&bundle, entries).await?;
        let total = |in_doubt: bool| -> u64 {
            let own = differences
                .iter()
                .filter(|(difference, _)| matches!(difference.would_be, Judgement::CannotTell { .. }) == in_doubt);
            own.map(|(_, (count, _))| count).sum()
        };
        let changed = total(false);
        let in_doubt = total(true);
        let mut report = PrintableReport::default();
        let line = |(difference, (number, examples)): (&ReplayDifference, &(u64, Vec<_>))| {
            let calls = count(number, "call");
            format!(
                "{}: {calls} of {}: was {}, and would be {}. See {}",
                difference.profile,
                difference.tool,
                difference.was,
                difference.would_be,
                join(examples)
            )
        };
        report
            .list("Differences", differences.iter().map(line))
            .text(format!("{unchanged} unchanged, {changed} changed, {in_doubt} in doubt"));
        if passed_over > 0 {
            let denials = count(passed_over, "denial");
            report.text(format!("Not judged: {denials} that came from the moment, as in an outage, a stop or a race."));
        }
        if bundle.decision_point.is_some() {
            report.text("The decision point was not asked. It is taken to answer as it did.");
        }
        let listed = differences.iter().map(
            |(difference, (count, examples))| json!({"difference": difference, "count": count, "examples": examples}),
        );
        self.form.show(
            globals,
            &json!({
                "unchanged": unchanged,
                "changed": changed,
                "in_doubt": in_doubt,
                "not_judged": passed_over,
                "differences": Value::from_iter(listed),
            }),
            &report,
        )?;
        Ok(if differences.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl ShadowArgs {
    pub(crate) async fn run(self) -> Result<()> {
        let bundle = check::load(&self.bundle)?;
        let stop = stop_signal()?;
        shadow::require_read_only_lookups(&bundle, &self.allowed)?;
        start_logging(LogFormat::Text);
        let sandbox = Arc::new(Harness::start(&bundle, Clock::system(), [].into(), Some(&from_environment)).await?);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port.unwrap_or(0)))
            .await
            .context("cannot listen on that port")?;
        terminal::print(format!("ready http://{}/v1/calls", listener.local_addr()?))?;
        shadow::serve(sandbox, listener, &self.token, stop).await
    }
}
