//! Plays an export of receipts through a candidate bundle, to see which outcomes it would change.

pub mod report;

mod operator;
mod replayer;
mod timeline;

use anyhow::Result;
use remit_bundle::scenario::LookupRecords;
use remit_config::bundle::Bundle;
use remit_config::caller_limits::{CallerLimitTable, CallerLimits};
use remit_evidence::receipt::{Payload, Receipt};
use remit_types::clock::Clock;
use remit_types::time::Timestamp;

use self::operator::ReplayOperator;
use self::replayer::Replayer;
use self::report::ReplayReport;
use self::timeline::Timeline;
use crate::harness::Harness;
use crate::harness::approvers::add_approvers;

/// A replay comes faster than the calls did, so the bundle's own `limits` would refuse it.
const CALLS_PER_MINUTE: u32 = 10_000_000;

/// One receipt of an export.
#[derive(Debug)]
pub struct ExportedReceipt {
    /// Its signature has not been checked.
    pub receipt: Receipt,
    /// `None` if it was erased, or withheld from whoever made the export.
    pub payload: Option<Payload>,
    /// It is known that no later receipt is of the same task tree.
    pub is_last: bool,
}

/// Plays receipts through `candidate`, with no system reached. `entries` must be in the order of the log. `on_progress`
/// is told how many more have been played.
pub async fn replay(
    candidate: &Bundle,
    entries: impl Iterator<Item = Result<ExportedReceipt>>,
    mut on_progress: impl FnMut(i64),
) -> Result<ReplayReport> {
    let default_limits = CallerLimits {
        calls_per_minute: CALLS_PER_MINUTE,
        tasks_per_minute: CALLS_PER_MINUTE,
        ..CallerLimits::default()
    };
    let mut bundle = Bundle {
        caller_limits: CallerLimitTable { default_limits, ..CallerLimitTable::default() },
        ..candidate.clone()
    };
    add_approvers(&mut bundle)?;
    ReplayOperator::add_to(&mut bundle)?;
    let harness =
        Harness::start(&bundle, Clock::stopped_at(Timestamp::from_millis(0)), LookupRecords::new(), None).await?;

    let mut replayer = Replayer::new(&harness).await?;
    let mut timeline = Timeline::default();
    for entry in entries {
        let ExportedReceipt { mut receipt, payload, .. } = entry?;
        // The candidate may have a tool that was unknown then, and whose name only the payload has.
        receipt.action = receipt.action.map(|action| action.with_agent_text(payload.as_ref()));
        timeline.push(receipt, payload);
        while let Some(step) = timeline.pop_ready() {
            replayer.play(&step).await?;
            on_progress(1);
        }
    }
    while let Some(step) = timeline.pop() {
        replayer.play(&step).await?;
        on_progress(1);
    }
    Ok(replayer.into_report())
}
