//! Collects what each stage logs about an action, so that the demo shows what really happened.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

#[derive(Clone, Default)]
pub(super) struct StageLog(Arc<Mutex<Vec<StageEvent>>>);

pub(super) struct StageEvent {
    pub(super) stage: String,
    /// `narrowed`, `denied`, `held` or `recorded`.
    pub(super) verb: String,
    pub(super) detail: String,
}

impl StageLog {
    pub(super) fn install() -> Result<Self> {
        let stage_log = Self::default();
        let targets = Targets::new().with_targets([("remit", Level::DEBUG), ("claims", Level::DEBUG)]);
        tracing_subscriber::registry().with(stage_log.clone().with_filter(targets)).try_init()?;
        Ok(stage_log)
    }

    /// What has been logged since the last call.
    pub(super) fn take(&self) -> Vec<StageEvent> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<S: Subscriber> Layer<S> for StageLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = HashMap::new();
        event.record(&mut |field: &Field, value: &dyn Debug| drop(fields.insert(field.name(), format!("{value:?}"))));
        if let Some(stage) = fields.remove("stage")
            && let Some(verb) = fields.remove("message")
            && let Some(detail) = fields.remove("to")
        {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(StageEvent { stage, verb, detail });
        }
    }
}
