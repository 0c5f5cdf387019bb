//! An endpoint for mirrored calls. Its executor has a stand-in for every call, and only lookups reach a system.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::State as Shared;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::post;
use remit_bundle::scenario::LookupRecords;
use remit_client::NewTask;
use remit_config::bundle::Bundle;
use remit_config::system::Backend;
use remit_connectors::environment::Environment;
use remit_contract::language::request::{Method, OperationTemplate};
use remit_edge::body::JsonBody;
use remit_edge::error::ApiError;
use remit_edge::listener::HttpListener;
use remit_types::clock::Clock;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::{LookupName, Principal, ProfileName, Tenant};
use remit_types::outcome::State;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use crate::harness::{Harness, HarnessTask, split_refusal};
use crate::judgement::Judgement;
use crate::observed_call::{ObservedCall, as_input};

/// A task is remembered for this long after it expires, so that a late call hears that it has.
const EXPIRED_TASK_KEPT: Period = Period::minutes(60);

/// A call that an agent has made without Remit.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MirroredCall {
    /// The caller's own name for the run that it is part of.
    task: String,
    profile: ProfileName,
    principal: Principal,
    #[serde(default)]
    tenant: Tenant,
    #[serde(default)]
    inputs: BTreeMap<String, Json>,
    tool: String,
    args: Option<Json>,
    result: Option<Json>,
}

/// What the candidate bundle makes of one mirrored call.
#[derive(Debug, Serialize)]
pub struct ShadowResponse {
    task: String,
    tool: String,
    #[serde(flatten)]
    judgement: Judgement,
}

/// A candidate bundle's services, ready to judge mirrored calls.
#[derive(Debug)]
pub struct ShadowEndpoint {
    harness: Harness,
    /// Of the whole `Authorization` header. It is compared as a digest, so that timing tells nothing of it.
    token: Digest,
    /// Calls are judged one at a time, in the order that they come.
    tasks: Mutex<HashMap<Digest, HarnessTask>>,
    on_judged: fn(&ShadowResponse),
}

/// Fails if a lookup that is not `allowed` might write, or has a credential that tools write with. Nobody has vetted a
/// candidate bundle yet, and its lookups are really sent.
pub fn require_read_only_lookups(bundle: &Bundle, allowed: &[LookupName]) -> Result<()> {
    for (name, lookup) in bundle.lookups.iter().filter(|(name, _)| !allowed.contains(name)) {
        let only_reads = match &lookup.call.operation {
            OperationTemplate::Http(http) => http.method == Method::Get,
            OperationTemplate::Mcp(_) => false,
            OperationTemplate::Sql { .. } => true,
        };
        ensure!(only_reads, "the lookup `{name}` might write. If it only reads, pass `--allow-lookup {name}`");
    }

    let systems = bundle.systems.values().chain(bundle.decision_point.as_ref().map(|point| &point.system));
    let all = Vec::from_iter(systems.filter_map(|system| match &system.backend {
        Backend::Http(http) | Backend::Mcp(http) => Some(http),
        Backend::Child(_) | Backend::Sql { .. } => None,
    }));
    let is_shared = all
        .iter()
        .any(|reader| all.iter().any(|writer| reader.for_lookups.shares_a_credential_with(&writer.for_calls)));
    ensure!(
        !is_shared,
        "a lookup or the decision point has a credential that tools write with. Give it one of its own"
    );
    Ok(())
}

impl ShadowEndpoint {
    /// Starts the services. Lookups take their credentials from `environment`, so check the bundle with
    /// [`require_read_only_lookups`] first. Callers must send `token`, and `on_judged` is given each response.
    pub async fn start(
        bundle: &Bundle,
        environment: Environment<'_>,
        token: &str,
        on_judged: fn(&ShadowResponse),
    ) -> Result<Self> {
        let harness = Harness::start(bundle, Clock::system(), LookupRecords::new(), Some(environment)).await?;
        let token = Digest::of("token", [format!("Bearer {token}")]);
        Ok(Self { harness, token, tasks: Mutex::default(), on_judged })
    }

    /// Judges each call that is posted to `/v1/calls`, until `stop` is ready.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let routes = axum::Router::new().route("/v1/calls", post(answer)).with_state(Arc::new(self));
        let shutdown = CancellationToken::new();
        let (_latest, routes) = watch::channel(routes);
        let stopping = async {
            stop.await;
            shutdown.cancel();
        };
        tokio::join!(HttpListener::plain(listener).serve(routes, shutdown.clone()), stopping);
    }

    async fn judge(&self, mirrored: &MirroredCall) -> Result<Judgement> {
        let MirroredCall { task, profile, principal, tenant, inputs, .. } = mirrored;
        let key = Digest::of("shadow", [serde_json::to_string(&(task, profile, principal, tenant, inputs))?]);
        let mut tasks = self.tasks.lock().await;
        let task = match tasks.get(&key) {
            Some(task) => task.clone(),
            None => match self.open(mirrored).await? {
                Ok(task) => {
                    tasks.retain(|_, task| self.harness.clock.now() < task.opened.expires_at + EXPIRED_TASK_KEPT);
                    tasks.entry(key).or_insert(task).clone()
                }
                Err(refusal) => return Ok(Judgement::unopened(&refusal)),
            },
        };

        let arguments = mirrored.args.clone().unwrap_or(Json::Object([].into()));
        let call = ObservedCall::committed(&mirrored.tool, arguments, mirrored.result.as_ref());
        let outcome = call.propose(&self.harness, &task).await?;
        call.approve(&self.harness, &task, &outcome).await?;

        let explained = self.harness.action_record(&outcome).await?.and_then(|record| record.payload.explanation);
        if outcome.replayed {
            return Ok(Judgement::Repeat);
        }
        if outcome.state == State::Denied
            && let Some(explanation) = explained
        {
            return Ok(Judgement::Denied { rule: explanation.place });
        }
        Ok(Judgement::of(outcome.state, outcome.reason.as_ref()))
    }

    async fn open(
        &self,
        MirroredCall { profile, principal, tenant, inputs, .. }: &MirroredCall,
    ) -> Result<Result<HarnessTask, String>> {
        let mut routes = self
            .harness
            .bundle
            .routes
            .iter()
            .filter(|route| route.profiles.contains(profile) && route.tenants.contains(tenant));
        let unrouted = || {
            format!(
                "no route opens `{profile}` in `{tenant}`. The profiles are: {}",
                Vec::from_iter(self.harness.bundle.profiles.keys().map(ToString::to_string)).join(", ")
            )
        };
        let (route, workload) =
            routes.find_map(|route| Some((route, route.workloads.first()?))).with_context(unrouted)?;
        let router = self.harness.client(route.router.as_str()).await?;
        let agent = self.harness.client(workload.as_str()).await?;
        let wanted = NewTask {
            profile: profile.clone(),
            workload: workload.clone(),
            inputs: inputs.iter().map(as_input).collect(),
        };
        let opened = split_refusal(router.open_task(wanted, principal, tenant).await)?;
        Ok(opened.map(|opened| HarnessTask { opened, router, agent }))
    }
}

async fn answer(
    Shared(endpoint): Shared<Arc<ShadowEndpoint>>,
    headers: HeaderMap,
    JsonBody(call): JsonBody<MirroredCall>,
) -> Result<axum::Json<ShadowResponse>, ApiError> {
    if headers.get(header::AUTHORIZATION).is_none_or(|value| Digest::of("token", [value.as_bytes()]) != endpoint.token)
    {
        return Err(ApiError::new(
            StatusCode::UNAUTHORIZED,
            "send `Authorization: Bearer` and the value of REMIT_SHADOW_TOKEN",
        ));
    }

    // Detached, since a mirror may well hang up without waiting.
    let judging = tokio::spawn(async move {
        let judgement =
            endpoint.judge(&call).await.unwrap_or_else(|error| Judgement::CannotTell { why: error.to_string() });
        let answer = ShadowResponse { task: call.task, tool: call.tool, judgement };
        (endpoint.on_judged)(&answer);
        answer
    });
    judging.await.map(axum::Json).map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}
