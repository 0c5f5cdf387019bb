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

use crate::issuer::Issuer;

type JsonResult = Result<Json<Value>, ApiError>;
type SharedIssuer = Extension<Arc<Issuer>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OpenTaskBody {
    profile: String,
    workload: String,
    principal: String,
    tenant: Option<String>,
    #[serde(default)]
    inputs: JsonInputs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DelegateTaskBody {
    profile: String,
    workload: String,
    #[serde(default)]
    inputs: JsonInputs,
}

#[derive(Default, Deserialize)]
struct JsonInputs(BTreeMap<String, remit_types::json::Json>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EndTaskBody {
    reason: Option<String>,
}

pub(crate) fn routes(issuer: Issuer) -> Router<Edge> {
    Router::new()
        .route("/v1/tasks", post(open))
        .route("/v1/delegations", post(delegate))
        .route("/v1/tasks/{task}", get(show))
        .route("/v1/tasks/{task}/complete", post(complete))
        .route("/v1/tasks/{task}/revoke", post(revoke))
        .layer(Extension(Arc::new(issuer)))
}

async fn open(caller: HttpCaller, issuer: SharedIssuer, JsonBody(task): JsonBody<OpenTaskBody>) -> JsonResult {
    let OpenTaskBody { profile, workload, principal, tenant, inputs } = task;
    let message = v1::OpenTaskRequest { profile, workload, principal, tenant, inputs: inputs.into_texts() };
    let request = caller.request(&grpc_path("OpenTask"), message)?;
    opened_to_json(issuer.open_task(request).await?.into_inner().opened)
}

async fn delegate(
    caller: HttpCaller,
    issuer: SharedIssuer,
    JsonBody(DelegateTaskBody { profile, workload, inputs }): JsonBody<DelegateTaskBody>,
) -> JsonResult {
    let message =
        v1::DelegateTaskRequest { contract: caller.contract()?, profile, workload, inputs: inputs.into_texts() };
    let request = caller.request(&grpc_path("DelegateTask"), message)?;
    opened_to_json(issuer.delegate_task(request).await?.into_inner().opened)
}

async fn show(caller: HttpCaller, issuer: SharedIssuer, Path(task): Path<String>) -> JsonResult {
    let request = caller.request(&grpc_path("GetTask"), v1::GetTaskRequest { task: task.clone() })?;
    let v1::GetTaskResponse { state, tainted, budgets, .. } = issuer.get_task(request).await?.into_inner();
    let budgets: Vec<BudgetReading> = budgets.into_iter().map(Into::into).collect();
    Ok(Json(json!({"task": task, "state": state, "tainted": tainted, "budgets": budgets})))
}

async fn complete(
    caller: HttpCaller,
    issuer: SharedIssuer,
    Path(task): Path<String>,
    JsonBody(body): JsonBody<EndTaskBody>,
) -> JsonResult {
    end(caller, issuer, v1::EndTaskRequest { task, revoke: false, reason: body.reason }).await
}

async fn revoke(
    caller: HttpCaller,
    issuer: SharedIssuer,
    Path(task): Path<String>,
    JsonBody(body): JsonBody<EndTaskBody>,
) -> JsonResult {
    end(caller, issuer, v1::EndTaskRequest { task, revoke: true, reason: body.reason }).await
}

async fn end(caller: HttpCaller, issuer: SharedIssuer, message: v1::EndTaskRequest) -> JsonResult {
    let task = message.task.clone();
    let request = caller.request(&grpc_path("EndTask"), message)?;
    let state = issuer.end_task(request).await?.into_inner().state;
    Ok(Json(json!({"task": task, "state": state})))
}

fn opened_to_json(opened: Option<v1::OpenedTask>) -> JsonResult {
    let v1::OpenedTask { task, contract, expires_at } = InvalidField::require("opened", opened)?;
    Ok(Json(json!({"task": task, "contract": contract, "expires_at": expires_at})))
}

fn grpc_path(name: &str) -> String {
    format!("/remit.v1.ContractIssuerService/{name}")
}

impl JsonInputs {
    /// Each input as text. One that is `null` is left out.
    fn into_texts(self) -> HashMap<String, String> {
        let given = self.0.into_iter().filter(|(_, json)| *json != remit_types::json::Json::Null);
        given.map(|(name, json)| (name, json.to_plain_text())).collect()
    }
}
