//! The system behind every target. A call counts only if the backend has seen it.

pub(crate) mod large;
mod mcp;
mod state;

use anyhow::Result;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};

use self::large::random_text;
pub(crate) use self::state::FakeBackend;
use self::state::WriteBody;

/// Serves on a loopback port that the system picks, until the benchmark ends.
pub(crate) async fn start() -> Result<FakeBackend> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let backend = FakeBackend::new(format!("http://{}", listener.local_addr()?));
    let routes = Router::new()
        .route("/charges/{id}", get(async || Json(json!({"customer": "cus_1"}))))
        .route("/statements/{id}", get(statement))
        .route("/tickets/{id}", get(ticket))
        .route("/orders/{id}", get(orders))
        .route("/refund", post(refund))
        .merge(large::routes())
        .merge(mcp::routes());
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, routes.with_state(backend.clone())).into_future());
    Ok(backend)
}

async fn refund(State(backend): State<FakeBackend>, Json(WriteBody { charge_id }): Json<WriteBody>) -> Json<Value> {
    backend.record(&charge_id);
    Json(json!({"id": format!("re_{charge_id}")}))
}

async fn statement(State(backend): State<FakeBackend>, Path(charge): Path<String>) -> Json<Value> {
    backend.record(&charge);
    Json(json!({"id": charge}))
}

async fn ticket(State(backend): State<FakeBackend>, Path(charge): Path<String>) -> Json<Value> {
    backend.record(&charge);
    Json(json!({"id": charge, "text": random_text(1_000)}))
}

async fn orders(State(backend): State<FakeBackend>, Path(charge): Path<String>) -> Json<Value> {
    backend.record(&charge);
    let order = |index| json!({"id": format!("or_{index}_{charge}"), "status": "delivered", "total": "19.90"});
    Json((0..10).map(order).collect())
}
