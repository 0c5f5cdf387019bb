//! Stage 6. Verifies everything again, reserves, acts once, settles and writes the receipt.
//!
//! Of the earlier stages it believes only that they may narrow. Start at [`action`], which is an action's whole path.

pub mod action;
mod api;
mod error;
mod jobs;
mod metrics;
mod operations;
mod receipts;
mod recovery;
mod store;
mod webhooks;

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_connectors::{Calls, Courier, Lookups};
use remit_ledger::Ledger;
use remit_policy::{Cedar, Outside};
use remit_stage::Context;
use tonic::service::Routes;

use self::action::Sender;
pub use self::error::ExecutorError;
pub use self::receipts::{CheckpointError, CheckpointStore};
use self::store::Store;
pub use self::store::TaskTransaction;

/// All that it reaches beside its ledger.
#[derive(Debug)]
pub struct Reach {
    pub lookups: Lookups,
    pub calls: Calls,
    pub outside: Option<Outside>,
    /// For each webhook, by name.
    pub couriers: BTreeMap<String, Courier>,
}

struct Executor {
    store: Store,
    lookups: Lookups,
    sender: Sender,
    cedar: Arc<Cedar>,
    outside: Option<Outside>,
}

/// Also starts its background jobs.
pub fn routes(
    context: Arc<Context>,
    ledger: Ledger,
    checkpoints: CheckpointStore,
    cedar: Cedar,
    reach: Reach,
) -> Result<Routes, CheckpointError> {
    let Reach { lookups, calls, outside, couriers } = reach;
    checkpoints.watch_over(&ledger)?;
    let store =
        Store { context: context.clone(), ledger, checkpoints: Arc::new(checkpoints), settlements: Arc::default() };
    let sender = Sender::new(context.clone(), calls);
    let executor = Arc::new(Executor { store, lookups, sender, cedar: Arc::new(cedar), outside });
    metrics::describe(&context);
    jobs::start(&executor, couriers);
    Ok(api::Api::new(executor).into_routes())
}
