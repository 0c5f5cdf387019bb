//! The guard that a system's owner puts in front of it.

mod direct_calls;
mod grpc;
mod payments;

use axum::Router;
use remit_client::OpenedTask;
use remit_dev::state_folder::StateFolder;
use remit_dev::workload_api::WorkloadApi;
use remit_evidence::keyring::Keyring;
use remit_guard::Guard;
use remit_identity::svid::Identity;
use remit_types::outcome::Outcome;
use serde_json::json;
use tokio::net::TcpListener;

use crate::support::database::query_column;
use crate::support::{Database, TestEnv};

async fn identity(state: &StateFolder, name: &str) -> Identity {
    WorkloadApi::new(state.authority.clone(), name.parse().unwrap()).identity().await.unwrap()
}

async fn guard(state: &StateFolder, audience: &str) -> Guard {
    Guard::new(audience, Keyring::clone(&state.keyring), identity(state, "system/payments").await)
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// Returns its URL.
async fn serve(guard: Guard, router: Router) -> String {
    let (listener, url) = listen().await;
    tokio::spawn(async move { guard.serve(listener, router).await });
    url
}

/// The example service, and the URL of its own database.
async fn payment_service(guard: &Guard, database: Database, state: &StateFolder) -> (Router, String) {
    let url = database.create(state.path()).await;
    let creating = if database == Database::Sqlite { "?mode=rwc" } else { "" };
    (payment_service::app(guard, &format!("{url}{creating}")).await.unwrap(), url)
}

async fn paid(database: &str) -> Vec<String> {
    query_column(database, "SELECT invoice || ' ' || pence || ' for ' || principal FROM payments ORDER BY id").await
}

async fn open(env: &TestEnv, invoice: &str) -> OpenedTask {
    env.try_open_task("pay", "agent/payables", "queue", &[("invoice_id", invoice)]).await.unwrap()
}

async fn pay(env: &TestEnv, task: &OpenedTask, invoice: &str, amount: &str) -> Outcome {
    env.propose(task, "pay_invoice", json!({"invoice_id": invoice, "amount": amount})).await
}
