//! The endpoints that move as many bytes as Remit's limits allow.

use std::sync::LazyLock;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::state::{FakeBackend, WriteBody};

/// So that writes which are sent at once are also in flight at once.
const FILING_TIME: Duration = Duration::from_secs(1);

/// 15 MB, in rows of 10 bytes.
static EVENTS: LazyLock<String> = LazyLock::new(|| format!("[{}]", vec![r#"{"id":10}"#; 1_500_000].join(",")));

/// 4 MB, in rows of 1,000 bytes.
static ARCHIVE: LazyLock<String> =
    LazyLock::new(|| Value::from_iter((0..4_000).map(|_| json!({"text": random_text(988)}))).to_string());

pub(super) fn routes() -> Router<FakeBackend> {
    Router::new()
        .route("/events/{id}", get(async |backend, charge| read(backend, charge, &EVENTS)))
        .route("/archives/{id}", get(async |backend, charge| read(backend, charge, &ARCHIVE)))
        .route("/documents", post(file_document))
}

/// Text that compression cannot make vanish.
pub(crate) fn random_text(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect()
}

fn read(State(backend): State<FakeBackend>, Path(charge): Path<String>, body: &'static str) -> impl IntoResponse {
    backend.record(&charge);
    ([(CONTENT_TYPE, "application/json")], body)
}

async fn file_document(
    State(backend): State<FakeBackend>,
    Json(WriteBody { charge_id }): Json<WriteBody>,
) -> Json<Value> {
    backend.record(&charge_id);
    tokio::time::sleep(FILING_TIME).await;
    Json(json!({"id": format!("doc_{charge_id}")}))
}
