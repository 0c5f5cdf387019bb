//! Logs, on standard error.

use std::fmt::Debug;

use clap::ValueEnum;
use metrics::counter;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{FilterExt, LevelFilter, filter_fn};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

/// The form of each line of the log.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Counts each event that has the field `alert`, whatever the log's filter is.
struct AlertCounter;

/// Installs the process's logger, with the filter in `REMIT_LOG`. Call it once.
pub fn start_logging(format: LogFormat) {
    let wanted = EnvFilter::try_from_env("REMIT_LOG").unwrap_or_else(|_| EnvFilter::new("warn,remit=info"));
    // Libraries print whole messages when asked for detail, and the MCP one does in its warnings too.
    let is_discreet = filter_fn(|event| match event.target() {
        own if own.starts_with("remit") => true,
        other => *event.level() <= Level::WARN && !other.starts_with("rmcp"),
    });
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = match format {
        LogFormat::Text => lines
            .with_ansi(
                std::io::IsTerminal::is_terminal(&std::io::stderr())
                    && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            )
            .boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    let lines = lines.with_filter(wanted.and(is_discreet));
    tracing_subscriber::registry().with(lines).with(AlertCounter.with_filter(LevelFilter::ERROR)).init();
}

impl<S: Subscriber> Layer<S> for AlertCounter {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "alert" {
                counter!("remit_alerts_total", "alert" => format!("{value:?}").replace('"', "")).increment(1);
            }
        });
    }
}
