//! The real services on a throwaway ledger. No call reaches a system: a stand-in answers each.

mod amendments;
mod approvers;
mod forgery;
mod systems;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use remit_bundle::Bundle;
use remit_bundle::scenario::Records;
use remit_client::{Client, ClientError, OpenedTask};
use remit_connectors::Environment;
use remit_contract::{ActionId, Contract, Json, Lineage, Outcome, State, TaskId};
use remit_evidence::Verdict;
use remit_ledger::{ActionRecord, Ledger, Query};
use remit_stage::Clock;
use tempfile::TempDir;
use tokio::sync::Mutex;
use tonic::Code;

pub(crate) use self::approvers::{add_approvers, add_principal};
pub(crate) use self::forgery::Forgery;
pub(crate) use self::systems::Scripted;
use crate::local::{self, Cluster};
use crate::node::Systems;

const REFUSALS: [Code; 4] = [Code::PermissionDenied, Code::FailedPrecondition, Code::InvalidArgument, Code::NotFound];
const RELEASE_POLL: Duration = Duration::from_millis(5);
const RELEASE_POLLS: u32 = 6_000;

pub(crate) struct Sandbox {
    pub(crate) bundle: Bundle,
    pub(crate) clock: Clock,
    pub(crate) systems: Arc<Scripted>,
    clients: Mutex<HashMap<String, Arc<Client>>>,
    cluster: Cluster,
    ledger: Ledger,
    state: local::State,
    _folder: TempDir,
}

#[derive(Clone)]
pub(crate) struct Task {
    pub(crate) opened: OpenedTask,
    pub(crate) router: Arc<Client>,
    pub(crate) agent: Arc<Client>,
}

impl Sandbox {
    /// With `lookups`, those go to the real systems. Otherwise they find `records`.
    pub(crate) async fn start(
        bundle: &Bundle,
        clock: Clock,
        records: Records,
        lookups: Option<Environment<'_>>,
    ) -> Result<Self> {
        let (folder, systems) = (tempfile::tempdir()?, Arc::new(Scripted::new(records)));
        let state = local::State::take(folder.path())?;
        let ledger = Ledger::migrate(&state.ledger()).await?;
        let ledgers_clock = clock.clone();
        ledger.keep_time_by(move || ledgers_clock.now());
        let reach = lookups.map_or(Systems::StandIn(systems.clone()), |it| Systems::Shadow(it, systems.clone()));
        let cluster =
            Cluster::start(&state, Bundle { webhooks: [].into(), ..bundle.clone() }, &ledger, &reach, &clock).await?;
        Ok(Self {
            bundle: bundle.clone(),
            clock,
            systems,
            clients: Mutex::default(),
            cluster,
            ledger,
            state,
            _folder: folder,
        })
    }

    pub(crate) async fn stop(self) -> Result<()> {
        drop(self.clients);
        self.cluster.stop().await?;
        self.ledger.close().await;
        Ok(())
    }

    pub(crate) async fn client(&self, name: &str) -> Result<Arc<Client>> {
        let mut clients = self.clients.lock().await;
        if !clients.contains_key(name) {
            clients.insert(name.to_owned(), Arc::new(self.state.client(name).await?));
        }
        clients.get(name).cloned().context("there is no such client")
    }

    pub(crate) async fn contract(&self, task: &Task) -> Result<Contract> {
        Ok(self.lineage(&task.opened.task).await?.own().clone())
    }

    pub(crate) async fn is_tainted(&self, task: &Task) -> Result<bool> {
        let lineage = self.lineage(&task.opened.task).await?;
        let query = Query::default().task_status(&lineage);
        Ok(self.ledger.view(None, query, move |view| view.history(&lineage)).await?.tainted)
    }

    async fn lineage(&self, task: &TaskId) -> Result<Lineage> {
        self.ledger.lineage(None, task).await?.context("the ledger has no such task")
    }

    /// It holds what an agent may not see: the exact rule, and the values compared.
    pub(crate) async fn record(&self, outcome: &Outcome) -> Result<Option<ActionRecord>> {
        let Some(id) = &outcome.action else { return Ok(None) };
        Ok(self.ledger.action(id).await?.map(Arc::unwrap_or_clone))
    }

    /// Has everybody who has a say vote on a waiting action, until it is decided.
    pub(crate) async fn decide(&self, task: &Task, action: &ActionId, verdict: Verdict) -> Result<Outcome> {
        let people = self.bundle.people.0.keys().map(|name| name.as_str());
        self.vote(people.chain(self.bundle.routes.iter().map(|route| route.router.as_str())), task, action, verdict)
            .await
    }

    pub(crate) async fn vote(
        &self,
        voters: impl Iterator<Item = &str>,
        task: &Task,
        action: &ActionId,
        verdict: Verdict,
    ) -> Result<Outcome> {
        for name in Vec::from_iter(voters) {
            let Ok(voter) = self.client(name).await else { continue };
            let vote = async { voter.vote_at(&voter.waiting_action(action).await?, verdict, self.clock.now()).await };
            if refusal_apart(vote.await)? == Ok(true) {
                return task.outcome(action, true).await;
            }
        }
        task.outcome(action, false).await
    }
}

impl Task {
    pub(crate) async fn propose(&self, tool: &str, arguments: &Json) -> Result<Outcome, ClientError> {
        self.agent.propose(&self.opened.contract, tool, &arguments.to_string(), "").await
    }

    /// One that is `decided` is released in the background, so this waits for that.
    pub(crate) async fn outcome(&self, action: &ActionId, decided: bool) -> Result<Outcome> {
        for _ in 0..RELEASE_POLLS {
            let outcome = self.agent.outcome(&self.opened.contract, action).await?;
            if !decided || !matches!(outcome.state, State::PendingApproval | State::Executing) {
                return Ok(outcome);
            }
            tokio::time::sleep(RELEASE_POLL).await;
        }
        bail!("the votes decided the action, and it was never released")
    }
}

/// Tells Remit's saying no, with its words, from its failing.
pub(crate) fn refusal_apart<T>(result: Result<T, ClientError>) -> Result<Result<T, String>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(ClientError::Refused { code, message }) if REFUSALS.contains(&code) => Ok(Err(message)),
        Err(other) => Err(other.into()),
    }
}
