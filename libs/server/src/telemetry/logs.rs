//! Logs, on standard error.

use std::fmt::Debug;

use metrics::counter;
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::{FilterExt, LevelFilter, filter_fn};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

/// The form of each line of the log.
#[derive(Clone, Copy, Debug, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum LogFormat {
    /// For people.
    Text,
    /// One object on a line.
    Json,
}

/// Counts each event that has the field `alert`, whatever the log's filter is.
struct AlertCounter;

/// Installs the process's logger, with the filter in `REMIT_LOG`. Call it once.
pub fn start_logging(format: LogFormat, with_colour: bool) {
    let wanted = EnvFilter::try_from_env("REMIT_LOG").unwrap_or_else(|_| EnvFilter::new("warn,remit=info"));

    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(with_colour).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    let lines = lines.with_filter(wanted.and(filter_fn(is_safe_to_log)));
    tracing_subscriber::registry().with(lines).with(AlertCounter.with_filter(LevelFilter::ERROR)).init();
}

/// Libraries print whole messages, arguments and all, when asked for detail, and the MCP one does in its warnings too.
/// So no `REMIT_LOG` turns those on.
fn is_safe_to_log(event: &Metadata<'_>) -> bool {
    if event.target().starts_with("remit") {
        return true;
    }
    *event.level() <= Level::WARN && !event.target().starts_with("rmcp")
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
