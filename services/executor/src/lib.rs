//! Stage 6. Verifies everything again, reserves, acts once, settles and writes the receipt.
//!
//! The earlier stages are trusted only to narrow what is allowed, so a compromised one cannot cause an action that the
//! contract forbids. Start at [`action`], which is an action's whole path.

pub mod action;
pub mod checkpoint_store;
pub mod error;
pub mod store;

mod api;
mod jobs;
mod metrics;
mod operations;
mod operator_request;
mod receipts;
mod recovery;
mod webhooks;

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_connectors::calls::ToolClient;
use remit_connectors::lookups::LookupClient;
use remit_connectors::webhook::WebhookSender;
use remit_ledger::Ledger;
use remit_policy::cedar::CedarPolicies;
use remit_policy::decision_point::DecisionPointClient;
use remit_service::context::ServiceContext;
use tonic::service::Routes;

use self::action::{ActionSender, Executor};
use self::checkpoint_store::{CheckpointError, CheckpointStore};
use self::store::ExecutorStore;

/// The executor's clients for everything outside Remit, other than its ledger.
#[derive(Debug)]
pub struct ExecutorClients {
    /// Reads the records that rules ask for, so that the executor need not trust the resolver's copy.
    pub lookups: LookupClient,
    /// Sends actions and reconcile queries. It holds the credentials that can write.
    pub calls: ToolClient,
    /// The external decision point, if the bundle names one.
    pub decision_point: Option<DecisionPointClient>,
    /// A sender for each webhook, by the webhook's name.
    pub webhooks: BTreeMap<String, WebhookSender>,
}

/// Builds the executor's gRPC services, and starts its background jobs.
pub fn routes(
    context: Arc<ServiceContext>,
    ledger: Ledger,
    checkpoints: CheckpointStore,
    cedar: CedarPolicies,
    clients: ExecutorClients,
) -> Result<Routes, CheckpointError> {
    let ExecutorClients { lookups, calls, decision_point, webhooks } = clients;
    checkpoints.attach(&ledger)?;
    let store = ExecutorStore {
        context: context.clone(),
        ledger,
        checkpoints: Arc::new(checkpoints),
        notifier: Arc::default(),
    };
    let sender = ActionSender::new(context.clone(), calls);
    let executor = Arc::new(Executor { store, lookups, sender, cedar: Arc::new(cedar), decision_point });

    metrics::register(&context);
    jobs::start(&executor, webhooks);
    Ok(api::ExecutorApi::new(executor).into_routes())
}
