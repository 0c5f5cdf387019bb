//! A door for mirrored calls. Its executor has a stand-in for every call, and only lookups reach a system.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::State as Shared;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::post;
use remit_bundle::Bundle;
use remit_client::NewTask;
use remit_contract::{
    Backend, Digest, Json, LookupName, Method, OperationTemplate, Principal, ProfileName, State, Tenant,
};
use remit_edge::{Body, Failure, Listener};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use super::{Call, Judged, as_input};
use crate::report::join;
use crate::sandbox::{Sandbox, Task, refusal_apart};
use crate::terminal;

/// A call that an agent has made without Remit.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mirrored {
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

#[derive(Serialize)]
struct Answer {
    task: String,
    tool: String,
    #[serde(flatten)]
    judged: Judged,
}

struct Door {
    sandbox: Arc<Sandbox>,
    /// Compared as a digest, so that timing tells nothing of it.
    token: Digest,
    /// Calls are judged one at a time, in the order that they come.
    tasks: Mutex<HashMap<Digest, Task>>,
}

/// A candidate has not been reviewed, and its lookups are really sent.
pub(crate) fn require_harmless(bundle: &Bundle, allowed: &[LookupName]) -> Result<()> {
    for (name, lookup) in bundle.lookups.iter().filter(|(name, _)| !allowed.contains(name)) {
        let only_reads = match &lookup.call.operation {
            OperationTemplate::Http(http) => http.method == Method::Get,
            OperationTemplate::Mcp(_) => false,
            OperationTemplate::Sql { .. } => true,
        };
        ensure!(only_reads, "the lookup `{name}` might write. If it only reads, pass `--allow-lookup {name}`");
    }
    let systems = bundle.systems.values().chain(bundle.decision_point.as_ref().map(|point| &point.system));
    let all = Vec::from_iter(systems.filter_map(|it| match &it.backend {
        Backend::Http(http) | Backend::Mcp(http) => Some(http),
        Backend::Child(_) | Backend::Sql { .. } => None,
    }));
    let writes = |token| {
        all.iter().any(|it| it.for_calls.token.iter().chain(it.for_calls.named.values()).any(|own| own == token))
    };
    let is_shared = all.iter().filter_map(|it| it.for_lookups.token.as_ref()).any(writes);
    ensure!(
        !is_shared,
        "a lookup or the decision point has a credential that tools write with. Give it one of its own"
    );
    Ok(())
}

pub(crate) async fn serve(
    sandbox: Arc<Sandbox>,
    listener: TcpListener,
    token: &str,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Result<()> {
    let door = Door { sandbox, token: Digest::of("token", [format!("Bearer {token}")]), tasks: Mutex::default() };
    let routes = axum::Router::new().route("/v1/calls", post(answer)).with_state(Arc::new(door));
    let shutdown = CancellationToken::new();
    let (_latest, routes) = watch::channel(routes);
    let stopping = async {
        stop.await;
        shutdown.cancel();
    };
    tokio::join!(Listener::plain(listener).serve(routes, shutdown.clone()), stopping);
    Ok(())
}

async fn answer(
    Shared(door): Shared<Arc<Door>>,
    headers: HeaderMap,
    Body(call): Body<Mirrored>,
) -> Result<axum::Json<Answer>, Failure> {
    if headers.get(header::AUTHORIZATION).is_none_or(|value| Digest::of("token", [value.as_bytes()]) != door.token) {
        return Err(Failure::new(
            StatusCode::UNAUTHORIZED,
            "send `Authorization: Bearer` and the value of REMIT_SHADOW_TOKEN",
        ));
    }
    // Detached, since a mirror may well hang up without waiting.
    let judging = tokio::spawn(async move {
        let judged = door.judge(&call).await.unwrap_or_else(|error| Judged::CannotTell { why: error.to_string() });
        let answer = Answer { task: call.task, tool: call.tool, judged };
        drop(terminal::print_json(&answer));
        answer
    });
    judging.await.map(axum::Json).map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

impl Door {
    async fn judge(&self, mirrored: &Mirrored) -> Result<Judged> {
        let Mirrored { task, profile, principal, tenant, inputs, .. } = mirrored;
        let key = Digest::of("shadow", [serde_json::to_string(&(task, profile, principal, tenant, inputs))?]);
        let mut tasks = self.tasks.lock().await;
        let task = match tasks.get(&key) {
            Some(task) => task.clone(),
            None => match self.open(mirrored).await? {
                Ok(task) => {
                    // Long enough after they have expired for a late call to hear that.
                    tasks.retain(|_, it| {
                        self.sandbox.clock.now() < it.opened.expires_at + remit_contract::Period::minutes(60)
                    });
                    tasks.entry(key).or_insert(task).clone()
                }
                Err(refusal) => return Ok(Judged::unopened(&refusal)),
            },
        };
        let arguments = mirrored.args.clone().unwrap_or(Json::Object([].into()));
        let call = Call::committed(&mirrored.tool, arguments, mirrored.result.as_ref());
        let outcome = call.propose(&self.sandbox, &task).await?;
        call.approve(&self.sandbox, &task, &outcome).await?;
        let explained = self.sandbox.record(&outcome).await?.and_then(|record| record.payload.explanation);
        Ok(match explained.filter(|_| outcome.state == State::Denied) {
            _ if outcome.replayed => Judged::Repeat,
            Some(explanation) => Judged::Denied { rule: explanation.place },
            None => Judged::of(outcome.state, outcome.reason.as_ref()),
        })
    }

    async fn open(
        &self,
        Mirrored { profile, principal, tenant, inputs, .. }: &Mirrored,
    ) -> Result<Result<Task, String>> {
        let mut routes =
            self.sandbox.bundle.routes.iter().filter(|it| it.profiles.contains(profile) && it.tenants.contains(tenant));
        let unrouted = || {
            format!(
                "no route opens `{profile}` in `{tenant}`. The profiles are: {}",
                join(self.sandbox.bundle.profiles.keys())
            )
        };
        let (route, workload) = routes.find_map(|it| Some((it, it.workloads.first()?))).with_context(unrouted)?;
        let (router, agent) =
            (self.sandbox.client(route.router.as_str()).await?, self.sandbox.client(workload.as_str()).await?);
        let wanted = NewTask {
            profile: profile.clone(),
            workload: workload.clone(),
            inputs: inputs.iter().map(as_input).collect(),
        };
        Ok(refusal_apart(router.open_task(wanted, principal, tenant).await)?.map(|opened| Task {
            opened,
            router,
            agent,
        }))
    }
}
