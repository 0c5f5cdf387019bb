//! `remit mcp`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args};
use remit_client::{Client, ClientError, NewTask};
use remit_config::bundle::Bundle;
use remit_contract::task::lineage::Lineage;
use remit_dev::desktop::DesktopServices;
use remit_dev::protected_folders::require_out_of_reach;
use remit_dev::resume::resume_or_open;
use remit_dev::state_folder::StateFolder;
use remit_proposer_intake::agent::Agent;
use remit_proposer_intake::mcp::transports;
use remit_server::shutdown::stop_signal;
use remit_server::telemetry::logs::LogFormat;
use remit_types::names::{ActionId, Principal, ProfileName, Tenant, WorkloadId};
use remit_types::offered_tool::OfferedTool;
use remit_types::outcome::Outcome;
use tonic::Status;

use super::check;
use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use super::input_args::InputArgs;
use crate::error::UsageError;
use crate::terminal::start_logging;

const HOLDS_KEYS: &str = "It holds every key. Pass a --state that is elsewhere";
const HOLDS_PROFILES: &str = "The agent could rewrite its own profile. Move the bundle";
const ABOUT_SHELLS: &str = "With --bundle, the default --state is a folder under ~/.local/state/remit.\n\n\
    Remit bounds only what goes through it. An agent that also has a shell is not bounded.";

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("task").required(true).multiple(true), after_help = ABOUT_SHELLS)]
pub(super) struct McpArgs {
    /// Serve the task that has this contract
    #[arg(long, group = "task", env = "REMIT_CONTRACT", hide_env_values = true, allow_hyphen_values = true)]
    contract: Option<String>,
    /// Open a task under this profile, or resume the one that has the same inputs. With --bundle, run the services too
    #[arg(long, group = "task")]
    profile: Option<ProfileName>,
    #[command(flatten)]
    inputs: InputArgs,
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
    connection: ConnectionArgs,
}

/// Holds the contract, which goes nowhere but to Remit.
struct McpAgent {
    contract: String,
    source: ClientSource,
}

enum ClientSource {
    Fixed(Arc<Client>),
    Desktop(Arc<DesktopServices>, WorkloadId),
}

impl McpArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        start_logging(LogFormat::Text);
        let notes = self.notes()?;
        let Some(profile) = &self.profile else { return serve(self.with_contract(globals).await?, notes).await };
        ensure!(
            self.contract.is_none(),
            UsageError("--profile opens a task of its own. Leave out --contract, and unset REMIT_CONTRACT".to_owned())
        );
        match &self.connection.bundle {
            Some(bundle) => self.with_own_services(profile, bundle, notes, globals).await,
            None => serve(self.under_dev(profile, globals).await?, notes).await,
        }
    }

    async fn with_contract(&self, globals: &GlobalArgs) -> Result<McpAgent> {
        let client = self.connection.client(globals).await?;
        let contract = self.contract.clone().unwrap_or_default();
        // A contract that is of no use fails now, and not at the model's first call.
        client.tools(&contract).await?;
        Ok(McpAgent { contract, source: ClientSource::Fixed(Arc::new(client)) })
    }

    async fn under_dev(&self, profile: &ProfileName, globals: &GlobalArgs) -> Result<McpAgent> {
        let (Some(router), Some(workload)) = (&globals.acting_as, &self.workload) else {
            bail!(UsageError(
                "--profile needs --bundle DIR, or a `remit dev` with --as ROUTER and --workload".to_owned()
            ));
        };
        let state = StateFolder::open(&globals.state_folder())?;
        let wanted = NewTask { profile: profile.clone(), workload: workload.clone(), inputs: self.inputs.parse()? };
        let vet = |contract: &_| require_out_of_reach(contract, &[(state.path(), HOLDS_KEYS)], None);
        let task =
            resume_or_open(&state, &state.client(router).await?, wanted, &self.principal, &self.tenant, vet).await?;
        Ok(McpAgent {
            contract: task.contract,
            source: ClientSource::Fixed(Arc::new(state.client_with(workload.clone(), None).await?)),
        })
    }

    async fn with_own_services(
        &self,
        profile: &ProfileName,
        path: &Path,
        notes: String,
        globals: &GlobalArgs,
    ) -> Result<()> {
        let bundle = check::load(path)?;
        let folder = self.connection.state_folder(globals)?;
        let inputs = self.inputs.parse()?;
        let (router, workload) = self.route(profile, &bundle)?;
        let desktop = Arc::new(DesktopServices::new(bundle.clone(), folder.clone()));
        let work = async {
            let state = desktop.state().await?;
            let client = state.client_with(router.clone(), None).await?;
            let wanted = NewTask { profile: profile.clone(), workload: workload.clone(), inputs };
            let vet = |contract: &_| {
                require_out_of_reach(contract, &[(&folder, HOLDS_KEYS), (path, HOLDS_PROFILES)], Some(&bundle))
            };
            let task = resume_or_open(&state, &client, wanted, &self.principal, &self.tenant, vet).await?;
            tracing::info!(task = %task.task, until = %task.expires_at, state = %folder.display(), "serving");

            let report = client.task(&task.task).await?;
            let task_args = format!("{} --bundle {}", task.task, path.display());
            if serde_json::to_string(&Lineage::parse(&report.contracts)?.own().terms)?
                != serde_json::to_string(&bundle.profiles.get(profile))?
            {
                tracing::warn!(
                    "this task has older terms. For new ones: remit task complete {task_args} --as {router}"
                );
            }
            if report.state == "quarantined" {
                tracing::warn!(
                    "this task is quarantined. To go on: remit task release {task_args} --reason .. --ssh-key .."
                );
            }
            serve(McpAgent { contract: task.contract, source: ClientSource::Desktop(desktop.clone(), workload) }, notes)
                .await
        };
        work.await.and(desktop.stop().await)
    }

    /// The router and the workload of the first route that will do.
    fn route(&self, profile: &ProfileName, bundle: &Bundle) -> Result<(WorkloadId, WorkloadId)> {
        check::terms_of(bundle, profile)?;
        let is_wanted = |listed: &&WorkloadId| self.workload.as_ref().is_none_or(|wanted| wanted == *listed);
        let mut routes = bundle
            .routes
            .iter()
            .filter(|route| route.profiles.contains(profile) && route.tenants.contains(&self.tenant));
        let found =
            routes.find_map(|route| Some((route.router.clone(), route.workloads.iter().find(is_wanted)?.clone())));
        let workload = self.workload.as_ref().map_or("agent/desktop", WorkloadId::as_str);
        let tenant = &self.tenant;
        let route = format!("{{router: desktop, profiles: [{profile}], workloads: [{workload}], tenants: [{tenant}]}}");
        found.with_context(|| format!("no route opens `{profile}`. Under `routes` in remit.yaml, add: - {route}"))
    }

    /// What the model is told of the inputs.
    fn notes(&self) -> Result<String> {
        let inputs = self.inputs.parse()?;
        let mut notes = String::new();
        for name in &self.tell {
            let unknown = || UsageError(format!("--tell {name} needs an --input of that name"));
            let (_, value) = inputs.iter().find(|(given, _)| given == name).ok_or_else(unknown)?;
            notes += &format!("\nYour {name} is: {value}");
        }
        Ok(notes)
    }
}

async fn serve(agent: McpAgent, notes: String) -> Result<()> {
    tokio::select! {
        served = transports::serve_stdio(agent, notes, tokio::io::stdin(), tokio::io::stdout()) => Ok(served?),
        () = stop_signal()? => Ok(()),
    }
}

impl McpAgent {
    async fn client(&self) -> Result<Arc<Client>, Status> {
        match &self.source {
            ClientSource::Fixed(client) => Ok(client.clone()),
            ClientSource::Desktop(desktop, workload) => desktop
                .agent(workload.as_str())
                .await
                .map_err(|error| remit_service::status::unavailable("start its services", error)),
        }
    }
}

impl Agent for McpAgent {
    async fn tools(&self) -> Result<Vec<OfferedTool>, Status> {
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
        other => remit_service::status::no_answer("its services", other),
    }
}
