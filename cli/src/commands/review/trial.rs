//! `remit replay` and `remit shadow`.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use remit_contract::LookupName;
use remit_stage::Clock;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::Form;
use crate::commands::{Globals, check};
use crate::export;
use crate::node::from_environment;
use crate::report::{Report, join};
use crate::sandbox::Sandbox;
use crate::shutdown::stop_signal;
use crate::telemetry::{LogFormat, start_logging};
use crate::terminal::{self, count};
use crate::trial::{self, Judged};

#[derive(Debug, Args)]
#[command(after_help = "It reaches no system, and exits with 1 if any outcome would change or cannot be told.")]
pub(crate) struct Replay {
    /// The candidate bundle
    bundle: PathBuf,
    /// What `remit receipts export` printed. `-` is standard input
    receipts: PathBuf,
    #[command(flatten)]
    form: Form,
}

#[derive(Debug, Args)]
#[command(after_help = "Lookups go to the real systems. No tool's call is ever sent.")]
pub(crate) struct Shadow {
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

impl Replay {
    pub(crate) async fn run(self, globals: &Globals) -> Result<ExitCode> {
        let bundle = check::load(&self.bundle)?;
        let mut entries = export::entries(&self.receipts)?.peekable();
        ensure!(entries.peek().is_some(), "{} has no receipts", self.receipts.display());
        let trial::Findings { unchanged, passed_over, differences } = trial::replay(&bundle, entries).await?;
        let total = |in_doubt: bool| -> u64 {
            let own = differences.iter().filter(|(it, _)| matches!(it.would_be, Judged::CannotTell { .. }) == in_doubt);
            own.map(|(_, (count, _))| count).sum()
        };
        let (changed, in_doubt, mut report) = (total(false), total(true), Report::default());
        let line = |(it, (number, examples)): (&trial::Difference, &(u64, Vec<_>))| {
            let calls = count(number, "call");
            format!(
                "{}: {calls} of {}: was {}, and would be {}. See {}",
                it.profile,
                it.tool,
                it.was,
                it.would_be,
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
        let listed = differences
            .iter()
            .map(|(it, (count, examples))| json!({"difference": it, "count": count, "examples": examples}));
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

impl Shadow {
    pub(crate) async fn run(self) -> Result<()> {
        let (bundle, stop) = (check::load(&self.bundle)?, stop_signal()?);
        trial::require_harmless(&bundle, &self.allowed)?;
        start_logging(LogFormat::Text);
        let sandbox = Arc::new(Sandbox::start(&bundle, Clock::system(), [].into(), Some(&from_environment)).await?);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port.unwrap_or(0)))
            .await
            .context("cannot listen on that port")?;
        terminal::print(format!("ready http://{}/v1/calls", listener.local_addr()?))?;
        trial::serve_shadow(sandbox, listener, &self.token, stop).await
    }
}
