//! The JSON API for tasks. It is served here, so that the intake never sees a router's token.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::extract::Path;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use remit_edge::Edge;
use remit_edge::body::JsonBody;
use remit_edge::caller::HttpCaller;
use remit_edge::error::ApiError;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::contract_issuer_service_server::ContractIssuerService;
use remit_types::budget_reading::BudgetReading;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Issuer;

type JsonResult = Result<Json<Value>, ApiError>;
type SharedIssuer = Extension<Arc<Issuer>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewTask {
    profile: String,
    workload: String,
    principal: String,
    tenant: Option<String>,
    #[serde(default)]
    inputs: JsonInputs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewChild {
    profile: String,
    workload: String,
    #[serde(default)]
    inputs: JsonInputs,
}

#[derive(Default, Deserialize)]
struct JsonInputs(BTreeMap<String, remit_types::json::Json>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ending {
    reason: Option<String>,
}

pub(crate) fn routes(issuer: Issuer) -> Router<Edge> {
    Router::new()
        .route("/v1/tasks", post(open))
        .route("/v1/delegations", post(delegate))
        .route("/v1/tasks/{task}", get(show))
        .route("/v1/tasks/{task}/complete", post(|a, b, c, d| end(false, a, b, c, d)))
        .route("/v1/tasks/{task}/revoke", post(|a, b, c, d| end(true, a, b, c, d)))
        .layer(Extension(Arc::new(issuer)))
}

async fn open(visitor: HttpCaller, issuer: SharedIssuer, JsonBody(task): JsonBody<NewTask>) -> JsonResult {
    let NewTask { profile, workload, principal, tenant, inputs } = task;
    let message = v1::OpenTaskRequest { profile, workload, principal, tenant, inputs: inputs.into_texts() };
    opened_to_json(issuer.open_task(visitor.request(&grpc_path("OpenTask"), message)?).await?.into_inner().opened)
}

async fn delegate(
    visitor: HttpCaller,
    issuer: SharedIssuer,
    JsonBody(NewChild { profile, workload, inputs }): JsonBody<NewChild>,
) -> JsonResult {
    let message =
        v1::DelegateTaskRequest { contract: visitor.contract()?, profile, workload, inputs: inputs.into_texts() };
    opened_to_json(
        issuer.delegate_task(visitor.request(&grpc_path("DelegateTask"), message)?).await?.into_inner().opened,
    )
}

async fn show(visitor: HttpCaller, issuer: SharedIssuer, Path(task): Path<String>) -> JsonResult {
    let request = visitor.request(&grpc_path("GetTask"), v1::GetTaskRequest { task: task.clone() })?;
    let v1::GetTaskResponse { state, tainted, budgets, .. } = issuer.get_task(request).await?.into_inner();
    let budgets: Vec<BudgetReading> = budgets.into_iter().map(Into::into).collect();
    Ok(Json(json!({"task": task, "state": state, "tainted": tainted, "budgets": budgets})))
}

async fn end(
    revoke: bool,
    visitor: HttpCaller,
    issuer: SharedIssuer,
    Path(task): Path<String>,
    JsonBody(Ending { reason }): JsonBody<Ending>,
) -> JsonResult {
    let request = visitor.request(&grpc_path("EndTask"), v1::EndTaskRequest { task: task.clone(), revoke, reason })?;
    Ok(Json(json!({"task": task, "state": issuer.end_task(request).await?.into_inner().state})))
}

fn opened_to_json(opened_to_json: Option<v1::OpenedTask>) -> JsonResult {
    let v1::OpenedTask { task, contract, expires_at } = InvalidField::require("opened", opened_to_json)?;
    Ok(Json(json!({"task": task, "contract": contract, "expires_at": expires_at})))
}

fn grpc_path(name: &str) -> String {
    format!("/remit.v1.ContractIssuerService/{name}")
}

impl JsonInputs {
    /// `null` is absent.
    fn into_texts(self) -> HashMap<String, String> {
        let given = self.0.into_iter().filter(|(_, json)| *json != remit_types::json::Json::Null);
        given.map(|(name, json)| (name, json.to_plain_text())).collect()
    }
}
