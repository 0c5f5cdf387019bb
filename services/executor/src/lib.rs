//! Stage 6. Verifies everything again, reserves, acts once, settles and writes the receipt.
//!
//! Of the earlier stages it believes only that they may narrow. `Executor` talks to systems; `Books` makes each change
//! to the ledger in one transaction, with its receipt.

mod acting;
mod anchor;
mod api;
mod books;
mod case;
mod ending;
mod error;
mod mandate;
mod meters;
mod post;
mod recovery;
mod warrant;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use anchor::{Anchor, AnchorError};
use remit_connectors::{Calls, Courier, Lookups};
use remit_ledger::Ledger;
use remit_policy::{Cedar, Outside};
use remit_stage::{Context, Job, JobError};
use tokio::sync::Notify;
use tonic::service::Routes;

use self::books::Books;
use self::case::{Case, Intent, Order, Pass};
use self::error::ExecutorError;

const CHECKPOINTS: Job =
    Job { name: "checkpoints", interval: Duration::from_secs(1), deadline: Duration::from_secs(10) };
const METRICS: Job = Job { name: "metrics", interval: Duration::from_secs(10), deadline: Duration::from_secs(10) };
const WEBHOOKS: Job = Job { name: "webhooks", interval: Duration::from_millis(500), deadline: Duration::from_secs(60) };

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
    books: Books,
    lookups: Lookups,
    calls: Calls,
    cedar: Cedar,
    outside: Option<Outside>,
    /// Says that an action has just become due.
    due: Arc<Notify>,
}

/// Also starts recovery, the folding of receipts into the log, metrics and webhooks.
pub fn routes(context: Arc<Context>, ledger: Ledger, anchor: Anchor, cedar: Cedar, reach: Reach) -> Routes {
    let Reach { lookups, calls, outside, couriers } = reach;
    let books = Books { context: context.clone(), ledger, anchor: Arc::new(anchor) };
    let executor = Arc::new(Executor { books, lookups, calls, cedar, outside, due: Arc::default() });
    context.work_through(executor.clone(), executor.due.clone());
    let folding = executor.clone();
    context.run_job(CHECKPOINTS, move || {
        let executor = folding.clone();
        async move { executor.books.catch_up().await.map_err(JobError::failed) }
    });
    meters::describe(&context);
    let metering = executor.clone();
    context.run_optional_job(METRICS, move || {
        let executor = metering.clone();
        async move { executor.books.take_vitals().await.map_err(JobError::failed) }
    });
    // Each on its own, so that one which hangs delays no other.
    for (webhook, courier) in couriers {
        let posting = Arc::new((executor.clone(), webhook, courier));
        context.run_optional_job(WEBHOOKS, move || {
            let posting = posting.clone();
            async move { posting.0.post_notices(&posting.1, &posting.2).await.map_err(JobError::failed) }
        });
    }
    let policies = api::KnownPolicies {
        cedar: remit_policy::by_name(&context.bundle).into_keys().collect(),
        has_decision_point: executor.outside.is_some(),
    };
    api::Api { context, executor, lineages: Arc::default(), policies: Arc::new(policies) }.into_routes()
}
