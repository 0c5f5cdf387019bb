//! The real services on a throwaway ledger. No call reaches a system: a stand-in answers each.

pub(crate) mod approvers;
pub(crate) mod fake_records;
mod ledger_edits;
mod scripted_systems;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use remit_bundle::scenario::LookupRecords;
use remit_client::{Client, ClientError, OpenedTask};
use remit_config::bundle::Bundle;
use remit_connectors::environment::Environment;
use remit_contract::task::contract::Contract;
use remit_contract::task::lineage::Lineage;
use remit_dev::cluster::LocalCluster;
use remit_dev::state_folder::StateFolder;
use remit_evidence::vote::VoteVerdict;
use remit_ledger::Ledger;
use remit_ledger::action::ActionRecord;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_server::systems::Systems;
use remit_types::clock::Clock;
use remit_types::json::Json;
use remit_types::names::{ActionId, TaskId};
use remit_types::outcome::{Outcome, State};
use tempfile::TempDir;
use tokio::sync::Mutex;
use tonic::Code;

use self::scripted_systems::ScriptedSystems;

const REFUSALS: [Code; 4] = [Code::PermissionDenied, Code::FailedPrecondition, Code::InvalidArgument, Code::NotFound];
const RELEASE_POLL: Duration = Duration::from_millis(5);
const RELEASE_POLLS: u32 = 6_000;

/// Every service, on a throwaway ledger and with scripted systems.
#[derive(Debug)]
pub(crate) struct Harness {
    pub(crate) bundle: Bundle,
    pub(crate) clock: Clock,
    pub(crate) systems: Arc<ScriptedSystems>,
    clients: Mutex<HashMap<String, Arc<Client>>>,
    cluster: LocalCluster,
    ledger: Ledger,
    state: StateFolder,
    _folder: TempDir,
}

/// An open task, with the clients of its router and its agent.
#[derive(Clone, Debug)]
pub(crate) struct HarnessTask {
    pub(crate) opened: OpenedTask,
    pub(crate) router: Arc<Client>,
    pub(crate) agent: Arc<Client>,
}

impl Harness {
    /// Starts the services. With `lookups`, lookups go to the real systems, with credentials from that environment.
    /// Otherwise they find `records`.
    pub(crate) async fn start(
        bundle: &Bundle,
        clock: Clock,
        records: LookupRecords,
        lookups: Option<Environment<'_>>,
    ) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let systems = Arc::new(ScriptedSystems::new(records));
        let state = StateFolder::acquire(folder.path())?;
        let ledger = Ledger::migrate(&state.ledger_location()).await?;
        let ledgers_clock = clock.clone();
        ledger.simulate_clock(move || ledgers_clock.now());

        let reached = match lookups {
            Some(environment) => Systems::Shadow(environment, systems.clone()),
            None => Systems::StandIn(systems.clone()),
        };
        let without_webhooks = Bundle { webhooks: [].into(), ..bundle.clone() };
        let cluster = LocalCluster::start(&state, without_webhooks, &ledger, &reached, &clock).await?;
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

    pub(crate) async fn contract(&self, task: &HarnessTask) -> Result<Contract> {
        Ok(self.lineage(&task.opened.task).await?.own().clone())
    }

    pub(crate) async fn is_tainted(&self, task: &HarnessTask) -> Result<bool> {
        let lineage = self.lineage(&task.opened.task).await?;
        let query = ReadSet::default().task_status(&lineage);
        Ok(self.ledger.view(None, query, move |view| view.history(&lineage)).await?.tainted)
    }

    async fn lineage(&self, task: &TaskId) -> Result<Lineage> {
        self.ledger.lineage(None, task).await?.context("the ledger has no such task")
    }

    /// It holds what an agent may not see: the exact rule, and the values compared.
    pub(crate) async fn action_record(&self, outcome: &Outcome) -> Result<Option<ActionRecord>> {
        let Some(id) = &outcome.action else { return Ok(None) };
        Ok(self.ledger.action(id).await?.map(Arc::unwrap_or_clone))
    }

    /// Has everybody who has a say vote on a waiting action, until it is decided.
    pub(crate) async fn decide(&self, task: &HarnessTask, action: &ActionId, verdict: VoteVerdict) -> Result<Outcome> {
        let people = self.bundle.people.0.keys().map(|name| name.as_str());
        self.vote(people.chain(self.bundle.routes.iter().map(|route| route.router.as_str())), task, action, verdict)
            .await
    }

    /// Asks each of `voters` in turn until the action is decided. One whose vote is refused is skipped.
    pub(crate) async fn vote(
        &self,
        voters: impl Iterator<Item = &str>,
        task: &HarnessTask,
        action: &ActionId,
        verdict: VoteVerdict,
    ) -> Result<Outcome> {
        for name in Vec::from_iter(voters) {
            let Ok(voter) = self.client(name).await else { continue };
            let vote = async { voter.vote_at(&voter.waiting_action(action).await?, verdict, self.clock.now()).await };
            if split_refusal(vote.await)? == Ok(true) {
                return task.outcome(action, true).await;
            }
        }
        task.outcome(action, false).await
    }
}

impl HarnessTask {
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

/// Separates a refusal by Remit, which is the inner error and has its message, from a failure to answer.
pub(crate) fn split_refusal<T>(result: Result<T, ClientError>) -> Result<Result<T, String>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(ClientError::Refused { code, message }) if REFUSALS.contains(&code) => Ok(Err(message)),
        Err(other) => Err(other.into()),
    }
}
