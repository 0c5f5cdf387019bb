//! `remit mcp`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args};
use remit_bundle::Bundle;
use remit_client::{Client, ClientError, NewTask};
use remit_contract::{ActionId, Offer, Outcome, Principal, ProfileName, Tenant, WorkloadId};
use remit_proposer_intake::{Agent, mcp};
use tonic::Status;

use super::connection::Connection;
use super::task::Inputs;
use super::{Globals, Usage, check};
use crate::local::{Desktop, State, check_reach, resume_or_open};
use crate::shutdown::stop_signal;
use crate::telemetry::{LogFormat, start_logging};

const HOLDS_KEYS: &str = "It holds every key. Pass a --state that is elsewhere";
const HOLDS_PROFILES: &str = "The agent could rewrite its own profile. Move the bundle";
const ABOUT_SHELLS: &str = "With --bundle, the default --state is a folder under ~/.local/state/remit.\n\n\
    Remit bounds only what goes through it. An agent that also has a shell is not bounded.";

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("task").required(true).multiple(true), after_help = ABOUT_SHELLS)]
pub(super) struct Mcp {
    /// Serve the task that has this contract
    #[arg(long, group = "task", env = "REMIT_CONTRACT", hide_env_values = true, allow_hyphen_values = true)]
    contract: Option<String>,
    /// Open a task under this profile, or resume the one that has the same inputs. With --bundle, run the services too
    #[arg(long, group = "task")]
    profile: Option<ProfileName>,
    #[command(flatten)]
    inputs: Inputs,
    /// Tell the model this input's value, such as the folder to work in. It is told none otherwise
    #[arg(long, value_name = "INPUT", requires = "profile")]
    tell: Vec<String>,
    /// Whose task it is. With --bundle, the default is the first that its route names
    #[arg(long, requires = "profile")]
    workload: Option<WorkloadId>,
    /// For whom the agent acts
    #[arg(long, default_value = "desktop", requires = "profile")]
    principal: Principal,
    /// The tenant
    #[arg(long, default_value = "default", requires = "profile")]
    tenant: Tenant,
    #[command(flatten)]
    connection: Connection,
}

/// Holds the contract, which goes nowhere but to Remit.
struct Host {
    contract: String,
    link: Link,
}

enum Link {
    Fixed(Arc<Client>),
    Desktop(Arc<Desktop>, WorkloadId),
}

impl Mcp {
    pub(super) async fn run(self, globals: &Globals) -> Result<()> {
        start_logging(LogFormat::Text);
        let notes = self.notes()?;
        let host = match (&self.contract, &self.profile, &self.connection.bundle) {
            (Some(_), Some(_), _) => {
                bail!(Usage(
                    "--profile opens a task of its own. Leave out --contract, and unset REMIT_CONTRACT".to_owned()
                ))
            }
            (_, Some(profile), Some(bundle)) => return self.with_own_services(profile, bundle, notes, globals).await,
            (_, Some(profile), None) => self.under_dev(profile, globals).await?,
            (contract, ..) => {
                let (client, contract) = (self.connection.client(globals).await?, contract.clone().unwrap_or_default());
                client.tools(&contract).await?;
                Host { contract, link: Link::Fixed(Arc::new(client)) }
            }
        };
        serve(host, notes).await
    }

    async fn under_dev(&self, profile: &ProfileName, globals: &Globals) -> Result<Host> {
        let (Some(router), Some(workload)) = (&globals.acting_as, &self.workload) else {
            bail!(Usage("--profile needs --bundle DIR, or a `remit dev` with --as ROUTER and --workload".to_owned()));
        };
        let state = State::open(&globals.state())?;
        let wanted = NewTask { profile: profile.clone(), workload: workload.clone(), inputs: self.inputs.parse()? };
        let vet = |contract: &_| check_reach(contract, &[(state.folder(), HOLDS_KEYS)], None);
        let task =
            resume_or_open(&state, &state.client(router).await?, wanted, (&self.principal, &self.tenant), vet).await?;
        Ok(Host {
            contract: task.contract,
            link: Link::Fixed(Arc::new(state.client_with(workload.clone(), None).await?)),
        })
    }

    async fn with_own_services(
        &self,
        profile: &ProfileName,
        path: &Path,
        notes: String,
        globals: &Globals,
    ) -> Result<()> {
        let (bundle, folder, inputs) = (check::load(path)?, self.connection.state(globals)?, self.inputs.parse()?);
        let (router, workload) = self.route(profile, &bundle)?;
        let desktop = Arc::new(Desktop::new(bundle.clone(), folder.clone()));
        let work = async {
            let (state, whose) = (desktop.state().await?, (&self.principal, &self.tenant));
            let client = state.client_with(router.clone(), None).await?;
            let wanted = NewTask { profile: profile.clone(), workload: workload.clone(), inputs };
            let vet = |it: &_| check_reach(it, &[(&folder, HOLDS_KEYS), (path, HOLDS_PROFILES)], Some(&bundle));
            let task = resume_or_open(&state, &client, wanted, whose, vet).await?;
            tracing::info!(task = %task.task, until = %task.expires_at, state = %folder.display(), "serving");

            let (report, same) = (client.task(&task.task).await?, format!("{} --bundle {}", task.task, path.display()));
            if serde_json::to_string(&report.lineage.own().terms)?
                != serde_json::to_string(&bundle.profiles.get(profile))?
            {
                tracing::warn!("this task has older terms. For new ones: remit task complete {same} --as {router}");
            }
            if report.state == "quarantined" {
                tracing::warn!(
                    "this task is quarantined. To go on: remit task release {same} --reason .. --ssh-key .."
                );
            }
            serve(Host { contract: task.contract, link: Link::Desktop(desktop.clone(), workload) }, notes).await
        };
        work.await.and(desktop.stop().await)
    }

    /// The router and the workload of the first route that will do.
    fn route(&self, profile: &ProfileName, bundle: &Bundle) -> Result<(WorkloadId, WorkloadId)> {
        check::terms_of(bundle, profile)?;
        let is_wanted = |listed: &&WorkloadId| self.workload.as_ref().is_none_or(|wanted| wanted == *listed);
        let mut routes =
            bundle.routes.iter().filter(|it| it.profiles.contains(profile) && it.tenants.contains(&self.tenant));
        let found = routes.find_map(|it| Some((it.router.clone(), it.workloads.iter().find(is_wanted)?.clone())));
        let (workload, tenant) = (self.workload.as_ref().map_or("agent/desktop", WorkloadId::as_str), &self.tenant);
        let route = format!("{{router: desktop, profiles: [{profile}], workloads: [{workload}], tenants: [{tenant}]}}");
        found.with_context(|| format!("no route opens `{profile}`. Under `routes` in remit.yaml, add: - {route}"))
    }

    /// What the model is told of the inputs.
    fn notes(&self) -> Result<String> {
        let (inputs, mut notes) = (self.inputs.parse()?, String::new());
        for name in &self.tell {
            let unknown = || Usage(format!("--tell {name} needs an --input of that name"));
            notes += &format!("\nYour {name} is: {}", inputs.iter().find(|it| it.0 == *name).ok_or_else(unknown)?.1);
        }
        Ok(notes)
    }
}

async fn serve(host: Host, notes: String) -> Result<()> {
    tokio::select! {
        served = mcp::over_stdio(host, notes, tokio::io::stdin(), tokio::io::stdout()) => Ok(served?),
        () = stop_signal()? => Ok(()),
    }
}

impl Host {
    async fn client(&self) -> Result<Arc<Client>, Status> {
        match &self.link {
            Link::Fixed(client) => Ok(client.clone()),
            Link::Desktop(desktop, workload) => desktop
                .agent(workload.as_str())
                .await
                .map_err(|error| remit_stage::unavailable("start its services", error)),
        }
    }
}

impl Agent for Host {
    async fn tools(&self) -> Result<Vec<Offer>, Status> {
        self.client().await?.tools(&self.contract).await.map_err(status)
    }

    async fn propose(&self, tool: &str, arguments: &str, why: &str) -> Result<Outcome, Status> {
        self.client().await?.propose(&self.contract, tool, arguments, why).await.map_err(status)
    }

    async fn outcome(&self, action: &ActionId) -> Result<Outcome, Status> {
        self.client().await?.outcome(&self.contract, action).await.map_err(status)
    }
}

fn status(error: ClientError) -> Status {
    match error {
        ClientError::Refused { code, message } => Status::new(code, message),
        other => remit_stage::unanswered("its services", other),
    }
}
