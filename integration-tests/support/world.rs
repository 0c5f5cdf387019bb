//! All seven services in this process, a desk behind them, and clients in front.

use std::sync::Arc;

use futures_util::TryStreamExt;
use remit::local::{self, Cluster, LocalConsole};
use remit_client::{ActionQuery, Client, ClientError, NewTask, OpenedTask};
use remit_contract::{Outcome, Period, State, Tenant};
use remit_evidence::{Audit, Service, Verdict};
use remit_ledger::Ledger;
use remit_stage::{Clock, Context, fresh_serial};
use serde_json::{Value, json};
use tempfile::TempDir;
use tonic::service::Routes;

use super::database::{as_role_of, make_roles};
use super::{Database, Desk, Files, eventually};

pub(crate) const CUSTOMER: &str = "customer-4471";

pub(crate) struct World {
    pub(crate) desk: Desk,
    pub(crate) state: local::State,
    pub(crate) clock: Clock,
    pub(crate) ledger: Ledger,
    pub(crate) ledger_url: String,
    /// On PostgreSQL, those of the services, each under its own role.
    role_ledgers: Vec<Ledger>,
    pub(crate) cluster: Cluster,
    pub(crate) contexts: Vec<Arc<Context>>,
    pub(crate) console_url: String,
    pub(crate) agent: Client,
    pub(crate) router: Client,
    pub(crate) folder: TempDir,
}

/// What is set up before the services start.
pub(crate) struct Ground {
    pub(crate) desk: Desk,
    pub(crate) variables: Vec<(&'static str, String)>,
    /// Serves in one service's place.
    pub(crate) stand_in: Option<(Service, Routes)>,
    pub(crate) state: local::State,
    pub(crate) clock: Clock,
    /// If set, `clock` is only the services', and the ledger goes by the database's.
    pub(crate) ledger_keeps_its_own_time: bool,
    pub(crate) ledger_url: String,
    pub(crate) folder: TempDir,
}

impl Ground {
    pub(crate) async fn new(database: Database) -> Self {
        let (folder, desk) = (tempfile::tempdir().unwrap(), Desk::start().await);
        let (state, ledger_url) =
            (local::State::take(&folder.path().join("state")).unwrap(), database.create(folder.path()).await);
        desk.put("/tickets/T-1", json!({"customer": CUSTOMER, "message": "I was charged twice."}));
        Self {
            desk,
            variables: Vec::new(),
            stand_in: None,
            state,
            clock: Clock::system(),
            ledger_keeps_its_own_time: false,
            ledger_url,
            folder,
        }
    }

    pub(crate) async fn start(self, files: &Files) -> World {
        let Self { desk, variables, mut stand_in, state, clock, ledger_keeps_its_own_time, ledger_url, folder } = self;
        let (mut bundle, ledger) = (files.compile(), Ledger::migrate(&ledger_url.parse().unwrap()).await.unwrap());
        let (router, agent) = (bundle.routes[0].router.to_string(), bundle.routes[0].workloads[0].to_string());
        let console = LocalConsole::bind(0, &mut bundle).await.unwrap();
        let (mut cluster, seats) = Cluster::prepare(&state, bundle, &clock).await.unwrap();
        let contexts = seats.iter().map(|seat| seat.context.clone()).collect();
        let environment = |name: &str| {
            variables.iter().find(|it| it.0 == name).map(|it| it.1.clone()).or_else(|| desk.variable(name))
        };
        if !ledger_keeps_its_own_time {
            let clock = clock.clone();
            ledger.keep_time_by(move || clock.now());
        }
        let mut role_ledgers = Vec::new();
        if ledger.is_postgres() {
            make_roles(&ledger_url).await;
            ledger.grant().await.unwrap();
        }
        for seat in seats {
            if ledger.is_postgres() && remit::node::needs_ledger(seat.context.service) {
                role_ledgers
                    .push(Ledger::open(&as_role_of(seat.context.service, &ledger_url).parse().unwrap()).await.unwrap());
            }
            if !ledger_keeps_its_own_time {
                let clock = clock.clone();
                role_ledgers.last().unwrap_or(&ledger).keep_time_by(move || clock.now());
            }
            let routes = match stand_in.take_if(|(service, _)| *service == seat.context.service) {
                Some((_, routes)) => routes,
                None => remit::node::routes(
                    seat.context.clone(),
                    state.storage(role_ledgers.last().unwrap_or(&ledger)),
                    &remit::node::Systems::Live(&environment),
                )
                .unwrap(),
            };
            cluster.serve(seat, routes);
        }
        let console_url = console.url.origin().ascii_serialization();
        console.serve(&state, &cluster, &environment).await.unwrap();
        let (agent, router) = (state.client(&agent).await.unwrap(), state.client(&router).await.unwrap());
        World {
            desk,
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

impl World {
    pub(crate) async fn start(database: Database, files: &Files) -> Self {
        Ground::new(database).await.start(files).await
    }

    pub(crate) async fn refunds(database: Database) -> Self {
        Self::start(database, &Files::refunds()).await
    }

    /// Stops every service, and leaves what outlives them.
    pub(crate) async fn stop(self) -> Ground {
        let Self { desk, state, clock, ledger, ledger_url, role_ledgers, cluster, folder, .. } = self;
        cluster.stop().await.unwrap();
        for ledger in role_ledgers.iter().chain([&ledger]) {
            ledger.close().await;
        }
        Ground {
            desk,
            variables: Vec::new(),
            stand_in: None,
            state,
            clock,
            ledger_keeps_its_own_time: false,
            ledger_url,
            folder,
        }
    }

    pub(crate) async fn client(&self, name: &str) -> Client {
        self.state.client(name).await.unwrap()
    }

    pub(crate) fn context(&self, service: Service) -> &Arc<Context> {
        self.contexts.iter().find(|context| context.service == service).unwrap()
    }

    pub(crate) async fn prune(&self) {
        let context = self.context(Service::Executor).clone();
        let catalog = &self.context(Service::Executor).bundle.catalog;
        self.ledger.prune(catalog, self.ledger.last_seen(), move || context.now()).await.unwrap();
    }

    pub(crate) async fn try_open(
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

    /// A refund task for ticket T-1.
    pub(crate) async fn open_for(&self, principal: &str) -> OpenedTask {
        self.try_open("refund", "agent/support", principal, &[("ticket_id", "T-1")]).await.unwrap()
    }

    pub(crate) async fn open(&self) -> OpenedTask {
        self.open_for("queue").await
    }

    pub(crate) async fn propose(&self, task: &OpenedTask, tool: &str, arguments: Value) -> Outcome {
        self.agent.propose(&task.contract, tool, &arguments.to_string(), "").await.unwrap()
    }

    /// A new payment by the ticket's customer.
    pub(crate) fn payment(&self, unrefunded: &str) -> String {
        let id = format!("pay_{:x}", fresh_serial());
        self.set_payment(&id, CUSTOMER, unrefunded);
        id
    }

    pub(crate) fn set_payment(&self, id: &str, customer: &str, unrefunded: &str) {
        self.desk.put(&format!("/payments/{id}"), json!({"customer": customer, "unrefunded": unrefunded}));
    }

    pub(crate) async fn refund_of(&self, task: &OpenedTask, payment: &str, amount: &str) -> Outcome {
        self.propose(task, "refund_payment", refund(payment, amount)).await
    }

    /// Refunds part of a new payment of 500.00.
    pub(crate) async fn refund(&self, task: &OpenedTask, amount: &str) -> Outcome {
        self.refund_of(task, &self.payment("500.00"), amount).await
    }

    pub(crate) async fn now(&self, task: &OpenedTask, outcome: &Outcome) -> Outcome {
        self.agent.outcome(&task.contract, outcome.action.as_ref().unwrap()).await.unwrap()
    }

    pub(crate) async fn settled(&self, task: &OpenedTask, outcome: &Outcome) -> Outcome {
        settled(&self.agent, task, outcome).await
    }

    pub(crate) async fn vote(&self, person: &str, outcome: &Outcome, verdict: Verdict) -> Result<bool, ClientError> {
        // An auditor sees every waiting action, so it is the vote itself that is put to the test.
        let waiting = self.client("compliance").await.waiting_action(outcome.action.as_ref().unwrap()).await?;
        self.client(person).await.vote(&waiting, verdict).await
    }

    pub(crate) async fn left(&self, task: &OpenedTask, budget: &str) -> String {
        let budgets = self.router.task(&task.task).await.unwrap().budgets;
        budgets
            .iter()
            .find(|it| it.budget == budget)
            .unwrap_or_else(|| panic!("{budget} is not in {budgets:?}"))
            .left
            .clone()
    }

    pub(crate) async fn export(&self) -> Vec<String> {
        self.client("compliance").await.export_receipts(None, None).await.unwrap().try_collect().await.unwrap()
    }

    pub(crate) fn verifies(&self, lines: &[String]) -> bool {
        let mut audit = Audit::new(&self.state.keyring);
        lines.iter().all(|line| audit.check_line(line).is_ok()) && audit.finish().is_ok()
    }

    /// The state in each receipt of an action.
    pub(crate) async fn states(&self) -> Vec<String> {
        self.receipts().await.iter().filter_map(|line| Some(line["state"].as_str()?.to_owned())).collect()
    }

    /// Each as `KIND by WHO: REASON`.
    pub(crate) async fn events(&self) -> Vec<String> {
        let describe = |line: &Value| {
            let part = |name| line["receipt"]["event"][name].as_str();
            let reason = part("reason").map(|reason| format!(": {reason}")).unwrap_or_default();
            Some(format!("{} by {}{reason}", part("kind")?, part("by")?))
        };
        self.receipts().await.iter().filter_map(describe).collect()
    }

    pub(crate) async fn listed(&self, person: &str, state: State) -> Vec<String> {
        let query = ActionQuery { states: vec![state], ..ActionQuery::default() };
        self.client(person).await.actions(&query, 100).await.unwrap().into_iter().map(|it| it.action).collect()
    }

    /// Twice, since the second look begins only once the first has been acted on.
    pub(crate) async fn until_asked_twice(&self, query: &str, pace: Period) {
        let asked = || self.desk.books().requests.iter().filter(|(target, ..)| target.starts_with(query)).count();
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
pub(crate) async fn settled(agent: &Client, task: &OpenedTask, outcome: &Outcome) -> Outcome {
    let is_settled = |now: &Outcome| now.state != State::PendingApproval && !now.state.is_unsettled();
    let now = async || agent.outcome(&task.contract, outcome.action.as_ref().unwrap()).await.unwrap();
    eventually("the action settles", async || Some(now().await).filter(is_settled)).await
}

pub(crate) fn refund(payment: &str, amount: &str) -> Value {
    json!({"payment_id": payment, "amount": amount, "reason": "charged_twice"})
}

pub(crate) fn new_task(profile: &str, workload: &str, inputs: &[(&str, &str)]) -> NewTask {
    let inputs = inputs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    NewTask { profile: profile.parse().unwrap(), workload: workload.parse().unwrap(), inputs }
}
