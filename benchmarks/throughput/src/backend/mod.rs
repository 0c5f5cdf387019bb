//! The system behind every target. A call counts only if the backend has seen it.

pub(crate) mod large;
mod mcp;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use self::large::random_text;

#[derive(Clone)]
pub(crate) struct FakeBackend {
    pub(crate) url: String,
    served: Arc<Mutex<HashSet<String>>>,
}

/// What the backend reads of a write's body.
#[derive(Deserialize)]
struct WriteBody {
    charge_id: String,
}

impl FakeBackend {
    pub(crate) async fn start() -> Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let backend = Self { url: format!("http://{}", listener.local_addr()?), served: Arc::default() };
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

    /// Whether a call has reached the backend for `charge`, which is then forgotten. A lookup is not a call.
    pub(crate) fn has_served(&self, charge: &str) -> bool {
        self.served().remove(charge)
    }

    /// As [`Self::has_served`], where anything else is an error.
    pub(crate) fn confirm(&self, charge: &str) -> Result<()> {
        ensure!(self.has_served(charge), "the backend never saw {charge}");
        Ok(())
    }

    fn record(&self, charge: &str) {
        self.served().insert(charge.to_owned());
    }

    fn served(&self) -> MutexGuard<'_, HashSet<String>> {
        self.served.lock().unwrap_or_else(PoisonError::into_inner)
    }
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
