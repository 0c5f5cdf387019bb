//! All seven services in the test's own process, with a mock system behind them and clients in front.

use std::sync::Arc;

use futures_util::TryStreamExt;
use remit_client::{ActionQuery, Client, ClientError, NewTask, OpenedTask};
use remit_dev::cluster::LocalCluster;
use remit_dev::console::LocalConsole;
use remit_dev::state_folder::StateFolder;
use remit_evidence::audit::Audit;
use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use remit_ledger::Ledger;
use remit_service::context::ServiceContext;
use remit_service::random::new_serial;
use remit_types::clock::Clock;
use remit_types::names::Tenant;
use remit_types::outcome::{Outcome, State};
use remit_types::time::Period;
use serde_json::{Value, json};
use tempfile::TempDir;
use tonic::service::Routes;

use super::bundle_files::BundleFiles;
use super::database::{Database, create_roles, query_column, url_for_role};
use super::mock_system::MockSystem;
use super::waiting::{eventually, wait_until};

/// The customer of ticket T-1.
pub(crate) const CUSTOMER: &str = "customer-4471";

/// Remit running in this process, for one test. Methods that take no tool or profile assume the refund example.
pub(crate) struct TestEnv {
    pub(crate) system: MockSystem,
    /// The keys, the certificate authority and the checkpoints, as `remit dev` keeps them.
    pub(crate) state: StateFolder,
    pub(crate) clock: Clock,
    /// A handle with the rights of the tables' owner.
    pub(crate) ledger: Ledger,
    pub(crate) ledger_url: String,
    /// On PostgreSQL, the services' own handles, each under its own role.
    role_ledgers: Vec<Ledger>,
    pub(crate) cluster: LocalCluster,
    pub(crate) contexts: Vec<Arc<ServiceContext>>,
    pub(crate) console_url: String,
    /// A client for the first workload of the bundle's first route.
    pub(crate) agent: Client,
    /// A client for the router of that route.
    pub(crate) router: Client,
    pub(crate) folder: TempDir,
}

/// What exists before the services start and after they stop. Set its fields, and then call `start`.
pub(crate) struct TestEnvBuilder {
    pub(crate) system: MockSystem,
    /// Environment variables for the bundle, which take precedence over the mock system's.
    pub(crate) variables: Vec<(&'static str, String)>,
    /// A service that does not run, and the routes that are served in its place.
    pub(crate) replaced_service: Option<(Service, Routes)>,
    pub(crate) state: StateFolder,
    pub(crate) clock: Clock,
    /// If set, `clock` is only the services', and the ledger goes by the database's.
    pub(crate) ledger_uses_database_clock: bool,
    pub(crate) ledger_url: String,
    pub(crate) folder: TempDir,
}

impl TestEnvBuilder {
    /// A new state folder, an empty database, and a mock system that has ticket T-1.
    pub(crate) async fn new(database: Database) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let system = MockSystem::start().await;
        let state = StateFolder::acquire(&folder.path().join("state")).unwrap();
        let ledger_url = database.create(folder.path()).await;
        system.put("/tickets/T-1", json!({"customer": CUSTOMER, "message": "I was charged twice."}));
        Self {
            system,
            variables: Vec::new(),
            replaced_service: None,
            state,
            clock: Clock::system(),
            ledger_uses_database_clock: false,
            ledger_url,
            folder,
        }
    }

    /// Migrates the ledger, and starts every service and the console on this bundle.
    pub(crate) async fn start(self, files: &BundleFiles) -> TestEnv {
        let Self {
            system,
            variables,
            mut replaced_service,
            state,
            clock,
            ledger_uses_database_clock,
            ledger_url,
            folder,
        } = self;
        let mut bundle = files.compile();
        let ledger = Ledger::migrate(&ledger_url.parse().unwrap()).await.unwrap();
        let router = bundle.routes[0].router.to_string();
        let agent = bundle.routes[0].workloads[0].to_string();
        let console = LocalConsole::bind(0, &mut bundle).await.unwrap();
        let (mut cluster, seats) = LocalCluster::prepare(&state, bundle, &clock).await.unwrap();
        let contexts = seats.iter().map(|seat| seat.context.clone()).collect();
        let environment = |name: &str| {
            let own = variables.iter().find(|(set, _)| *set == name);
            own.map(|(_, value)| value.clone()).or_else(|| system.variable(name))
        };
        if !ledger_uses_database_clock {
            let clock = clock.clone();
            ledger.simulate_clock(move || clock.now());
        }

        let mut role_ledgers = Vec::new();
        if ledger.is_postgres() {
            create_roles(&ledger_url).await;
            ledger.grant().await.unwrap();
        }
        for seat in seats {
            if ledger.is_postgres() && remit_server::wiring::needs_ledger(seat.context.service) {
                role_ledgers.push(
                    Ledger::open(&url_for_role(seat.context.service, &ledger_url).parse().unwrap()).await.unwrap(),
                );
            }
            if !ledger_uses_database_clock {
                let clock = clock.clone();
                role_ledgers.last().unwrap_or(&ledger).simulate_clock(move || clock.now());
            }
            let routes = match replaced_service.take_if(|(service, _)| *service == seat.context.service) {
                Some((_, routes)) => routes,
                None => remit_server::wiring::grpc_routes(
                    seat.context.clone(),
                    state.storage(role_ledgers.last().unwrap_or(&ledger)),
                    &remit_server::systems::Systems::Live(&environment),
                )
                .unwrap(),
            };
            cluster.serve(seat, routes);
        }

        let console_url = console.url.origin().ascii_serialization();
        console.serve(&state, &cluster, &environment).await.unwrap();
        let agent = state.client(&agent).await.unwrap();
        let router = state.client(&router).await.unwrap();
        TestEnv {
            system,
            state,
            clock,
            ledger,
            ledger_url,
            role_ledgers,
            cluster,
            contexts,
            console_url,
            agent,
            router,
            folder,
        }
    }
}

impl TestEnv {
    pub(crate) async fn start(database: Database, files: &BundleFiles) -> Self {
        TestEnvBuilder::new(database).await.start(files).await
    }

    /// Starts on the refund example.
    pub(crate) async fn refunds(database: Database) -> Self {
        Self::start(database, &BundleFiles::refunds()).await
    }

    /// Stops every service, and returns what outlives them, to start again from. Variables and a replaced service are
    /// not kept.
    pub(crate) async fn stop(self) -> TestEnvBuilder {
        let Self { system, state, clock, ledger, ledger_url, role_ledgers, cluster, folder, .. } = self;
        cluster.stop().await.unwrap();
        for ledger in role_ledgers.iter().chain([&ledger]) {
            ledger.close().await;
        }
        TestEnvBuilder {
            system,
            variables: Vec::new(),
            replaced_service: None,
            state,
            clock,
            ledger_uses_database_clock: false,
            ledger_url,
            folder,
        }
    }

    /// A client for a workload, or for a person whom the bundle names.
    pub(crate) async fn client(&self, name: &str) -> Client {
        self.state.client(name).await.unwrap()
    }

    pub(crate) fn context(&self, service: Service) -> &Arc<ServiceContext> {
        self.contexts.iter().find(|context| context.service == service).unwrap()
    }

    /// Runs the executor's pruning job once.
    pub(crate) async fn prune(&self) {
        let context = self.context(Service::Executor).clone();
        let catalog = &self.context(Service::Executor).bundle.catalog;
        self.ledger.prune(catalog, self.ledger.last_seen_position(), move || context.now()).await.unwrap();
    }

    /// Opens a task as the router, in the default tenant.
    pub(crate) async fn try_open_task(
        &self,
        profile: &str,
        workload: &str,
        principal: &str,
        inputs: &[(&str, &str)],
    ) -> Result<OpenedTask, ClientError> {
        self.router
            .open_task(new_task(profile, workload, inputs), &principal.parse().unwrap(), &Tenant::default())
            .await
    }

    /// Opens a refund task for ticket T-1 on behalf of `principal`.
    pub(crate) async fn open_task_for(&self, principal: &str) -> OpenedTask {
        self.try_open_task("refund", "agent/support", principal, &[("ticket_id", "T-1")]).await.unwrap()
    }

    /// Opens a refund task for ticket T-1 on behalf of `queue`.
    pub(crate) async fn open_task(&self) -> OpenedTask {
        self.open_task_for("queue").await
    }

    /// Proposes as `agent`. Panics if the call ends in an error and not an outcome.
    pub(crate) async fn propose(&self, task: &OpenedTask, tool: &str, arguments: Value) -> Outcome {
        self.agent.propose(&task.contract, tool, &arguments.to_string(), "").await.unwrap()
    }

    /// Stores a new payment by the ticket's customer, and returns its id.
    pub(crate) fn new_payment(&self, unrefunded: &str) -> String {
        let id = format!("pay_{:x}", new_serial());
        self.set_payment(&id, CUSTOMER, unrefunded);
        id
    }

    pub(crate) fn set_payment(&self, id: &str, customer: &str, unrefunded: &str) {
        self.system.put(&format!("/payments/{id}"), json!({"customer": customer, "unrefunded": unrefunded}));
    }

    /// Proposes a refund of that payment.
    pub(crate) async fn refund_of(&self, task: &OpenedTask, payment: &str, amount: &str) -> Outcome {
        self.propose(task, "refund_payment", refund_arguments(payment, amount)).await
    }

    /// Refunds part of a new payment of 500.00.
    pub(crate) async fn refund(&self, task: &OpenedTask, amount: &str) -> Outcome {
        self.refund_of(task, &self.new_payment("500.00"), amount).await
    }

    /// The present outcome of the action that `outcome` names.
    pub(crate) async fn current_outcome(&self, task: &OpenedTask, outcome: &Outcome) -> Outcome {
        self.agent.outcome(&task.contract, outcome.action.as_ref().unwrap()).await.unwrap()
    }

    /// Waits until the action is neither waiting, running nor open, and returns its outcome.
    pub(crate) async fn final_outcome(&self, task: &OpenedTask, outcome: &Outcome) -> Outcome {
        final_outcome(&self.agent, task, outcome).await
    }

    /// Casts a person's vote, and returns whether that decided the action.
    pub(crate) async fn vote(
        &self,
        person: &str,
        outcome: &Outcome,
        verdict: VoteVerdict,
    ) -> Result<bool, ClientError> {
        // An auditor sees every waiting action, so it is the vote itself that is put to the test.
        let waiting = self.client("compliance").await.waiting_action(outcome.action.as_ref().unwrap()).await?;
        self.client(person).await.vote(&waiting, verdict).await
    }

    /// What is left of one of the task's budgets, as Remit shows it.
    pub(crate) async fn budget_left(&self, task: &OpenedTask, budget: &str) -> String {
        let budgets = self.router.task(&task.task).await.unwrap().budgets;
        budgets
            .iter()
            .find(|state| state.budget == budget)
            .unwrap_or_else(|| panic!("{budget} is not in {budgets:?}"))
            .left
            .clone()
    }

    /// The lines of an export of the whole log. The last is its checkpoint.
    pub(crate) async fn export(&self) -> Vec<String> {
        self.client("compliance").await.export_receipts(None, None).await.unwrap().try_collect().await.unwrap()
    }

    /// Whether these lines verify as a whole log.
    pub(crate) fn verifies(&self, lines: &[String]) -> bool {
        let mut audit = Audit::new(&self.state.keyring);
        lines.iter().all(|line| audit.check_line(line).is_ok()) && audit.finish().is_ok()
    }

    /// The state in each receipt of an action.
    pub(crate) async fn receipt_states(&self) -> Vec<String> {
        self.receipts().await.iter().filter_map(|line| Some(line["state"].as_str()?.to_owned())).collect()
    }

    /// Each event in the log, as `KIND by WHO: REASON`.
    pub(crate) async fn receipt_events(&self) -> Vec<String> {
        let describe = |line: &Value| {
            let part = |name| line["receipt"]["event"][name].as_str();
            let reason = part("reason").map(|reason| format!(": {reason}")).unwrap_or_default();
            Some(format!("{} by {}{reason}", part("kind")?, part("by")?))
        };
        self.receipts().await.iter().filter_map(describe).collect()
    }

    /// The ids of the actions in `state` that this person sees.
    pub(crate) async fn actions_in_state(&self, person: &str, state: State) -> Vec<String> {
        let query = ActionQuery { states: vec![state], ..ActionQuery::default() };
        self.client(person)
            .await
            .actions(&query, 100)
            .await
            .unwrap()
            .into_iter()
            .map(|summary| summary.action)
            .collect()
    }

    /// For an approved action that was told to slow down. The clock must not move while the outbox works out when.
    pub(crate) async fn until_next_try_is_set(&self) {
        let is_set = async || {
            let after_lease = (self.clock.now() + Period::seconds(2)).millis();
            let due = query_column(&self.ledger_url, "SELECT CAST(due_at AS TEXT) FROM releases").await;
            due[0].parse::<i64>().unwrap() > after_lease
        };
        wait_until("its next try is set", is_set).await;
    }

    /// Advances the clock by `pace` until the mock system has had two more requests that start with `query`.
    ///
    /// The second query is sent only once the first has been acted on, so the first has then had its effect.
    pub(crate) async fn wait_for_two_queries(&self, query: &str, pace: Period) {
        let asked = || self.system.requests_for(query).len();
        for _ in 0..2 {
            let before = asked();
            eventually("it is looked for", async || {
                self.clock.advance(pace);
                (asked() > before).then_some(())
            })
            .await;
        }
    }

    /// Every receipt, after checking that the log verifies.
    pub(crate) async fn receipts(&self) -> Vec<Value> {
        let mut lines = self.export().await;
        assert!(self.verifies(&lines));
        lines.pop();
        lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Waits until the action is neither waiting, running nor open.
pub(crate) async fn final_outcome(agent: &Client, task: &OpenedTask, outcome: &Outcome) -> Outcome {
    let is_settled = |now: &Outcome| now.state != State::PendingApproval && !now.state.is_unsettled();
    let now = async || agent.outcome(&task.contract, outcome.action.as_ref().unwrap()).await.unwrap();
    eventually("the action settles", async || Some(now().await).filter(is_settled)).await
}

/// The arguments of `refund_payment`.
pub(crate) fn refund_arguments(payment: &str, amount: &str) -> Value {
    json!({"payment_id": payment, "amount": amount, "reason": "charged_twice"})
}

/// A request for a task, from plain strings.
pub(crate) fn new_task(profile: &str, workload: &str, inputs: &[(&str, &str)]) -> NewTask {
    let inputs = inputs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    NewTask { profile: profile.parse().unwrap(), workload: workload.parse().unwrap(), inputs }
}
