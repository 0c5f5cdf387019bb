//! `remit propose` and `remit action`.

use std::fs::File;
use std::io::{self, Read};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use remit_client::{ActionQuery, Client};
use remit_proto::v1::ListedAction;
use remit_types::limits;
use remit_types::names::{ActionId, TaskId, Tenant};
use remit_types::outcome::{Outcome, State};
use strum::VariantNames;

use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use crate::error::UsageError;
use crate::terminal::{FieldTable, confirm};

const EXIT_CODES: &str = "Exit codes: 0 committed; 3 denied; 4 pending_approval, executing or accepted; 5 unknown or \
                          partial; 6 rejected or failed_before_effect; 2 a wrong call; 1 Remit could not answer.";

const OPEN_STATES: [&str; 4] = ["unknown", "accepted", "executing", "pending_approval"];
const FINAL_STATES: [&str; 4] = ["committed", "partial", "rejected", "failed_before_effect"];

#[derive(Debug, Args)]
#[command(after_help = EXIT_CODES)]
pub(super) struct ProposeArgs {
    /// The tool's name
    tool: String,
    /// The contract that `remit task open` printed
    #[arg(long, env = "REMIT_CONTRACT", hide_env_values = true, allow_hyphen_values = true)]
    contract: String,
    /// The arguments: a JSON object, or @FILE that holds one
    #[arg(long, value_name = "JSON", default_value = "{}", allow_hyphen_values = true)]
    args: String,
    /// The agent's own account. Approvers see it; no decision rests on it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Debug, Subcommand)]
pub(super) enum ActionCommand {
    /// Show an action's outcome as it is now
    #[command(after_help = EXIT_CODES)]
    Show {
        /// The action's id
        action: ActionId,
        /// The contract under which it was proposed. An operator or an auditor needs none
        #[arg(long, env = "REMIT_CONTRACT", hide_env_values = true, allow_hyphen_values = true)]
        contract: Option<String>,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// List actions by state, newest first. For operators and auditors
    List {
        /// The states to list
        #[arg(value_name = "STATE", value_parser = states(State::VARIANTS), default_values = OPEN_STATES)]
        states: Vec<State>,
        /// Only this task's, and those of its descendants if it is a root
        #[arg(long)]
        task: Option<TaskId>,
        /// Only this tenant's
        #[arg(long)]
        tenant: Option<Tenant>,
        /// Only those that are older than this one
        #[arg(long, value_name = "ACTION")]
        before: Option<ActionId>,
        /// The most to list
        #[arg(long, value_name = "COUNT", default_value_t = 100)]
        limit: usize,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// Say what became of an action that is unknown or accepted, once you have checked in its system. For operators
    Resolve {
        /// The action's id
        action: ActionId,
        /// `rejected` if the system refused it, and `failed_before_effect` if it never got it
        #[arg(value_name = "OUTCOME", value_parser = states(&FINAL_STATES))]
        outcome: State,
        /// How you know, for the receipt
        #[arg(long, value_name = "TEXT", alias = "reason")]
        evidence: String,
        /// The system's own id for it
        #[arg(long, value_name = "ID")]
        reference: Option<String>,
        /// Do not show the action and ask first
        #[arg(long)]
        yes: bool,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
}

impl ProposeArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let arguments = match self.args.strip_prefix('@') {
            Some(path) => read_arguments(path).context(UsageError(format!("cannot read the arguments from {path}")))?,
            None => self.args,
        };
        let client = self.connection.client(globals).await?;
        show(&client.propose(&self.contract, &self.tool, &arguments, &self.why.unwrap_or_default()).await?, globals)
    }
}

impl ActionCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        match self {
            Self::Show { action, contract, connection } => {
                let client = connection.client(globals).await?;
                match contract {
                    Some(contract) => {
                        let outcome = client.outcome(&contract, &action).await?;
                        // A person may have somebody else's contract in their environment, and needs none.
                        if outcome.action.is_some() || !client.is_person() {
                            return show(&outcome, globals);
                        }
                    }
                    None => ensure!(
                        client.is_person(),
                        UsageError("an agent needs its contract. Pass --contract".to_owned())
                    ),
                }
                let listed = find(&client, &action).await?;
                globals.show(&listed, describe(&listed))?;
                return Ok(exit_code(listed.state.parse()?));
            }
            Self::List { states, task, tenant, before, limit, connection } => {
                let query = ActionQuery { states, tenant, task, before };
                let mut actions = connection.client(globals).await?.actions(&query, limit.saturating_add(1)).await?;
                let has_more = actions.len() > limit;
                actions.truncate(limit);
                globals.list("actions", &actions, describe, "no action is in those states")?;
                if has_more && let Some(last) = actions.last() {
                    eprintln!("\nThere are more. To go on, pass --before {}", last.action);
                }
            }
            Self::Resolve { action, outcome, evidence, reference, yes, connection } => {
                let client = connection.client(globals).await?;
                let listed = find(&client, &action).await?;
                let risk = if outcome.had_effect() { "This is final" } else { "It may then be sent again" };
                ensure!(
                    yes || confirm(&format!("{}\n\n{risk}. Type `yes` to resolve it as {outcome}", describe(&listed)))?,
                    "nothing was resolved. To resolve without being asked, pass --yes"
                );
                let lacks_reference =
                    outcome.had_effect() && reference.is_none() && listed.external_reference.is_none();
                let advice =
                    if lacks_reference { ". To compensate it later, resolve it again with --reference" } else { "" };
                let outcome = client.resolve(&action, outcome, &evidence, reference).await?;
                globals.show(&outcome, format!("{action} is now {}{advice}", outcome.state))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn find(client: &Client, action: &ActionId) -> Result<ListedAction> {
    let unknown = || format!("there is no {action}. It may be mistyped, erased, or in a tenant that is not yours");
    client.action(action).await?.with_context(unknown)
}

fn states(names: &'static [&'static str]) -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(names).try_map(|name| name.parse::<State>())
}

fn describe(action: &ListedAction) -> String {
    let mut table = FieldTable::default();
    table
        .row("tool", &action.tool)
        .rows("cost", &action.cost)
        .rows("objects", &action.objects)
        .row("task", format!("{}, in the tenant {}", action.task, action.tenant))
        .row("proposed", &action.proposed_at)
        .rows("idempotency key", &action.idempotency_key)
        .rows("reference", &action.external_reference)
        .rows("agent was told", &action.message);
    format!("{} {}\n{table}", action.action, action.state)
}

fn read_arguments(path: &str) -> Result<String> {
    let most = limits::PUBLIC_MESSAGE_BYTES - limits::TOKEN_BYTES;
    let text = io::read_to_string(File::open(path)?.take(most as u64))?;
    ensure!(text.len() < most, "arguments take at most {} bytes", limits::ARGUMENTS_BYTES);
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn show(outcome: &Outcome, globals: &GlobalArgs) -> Result<ExitCode> {
    let mut table = FieldTable::default();
    table.rows("action", &outcome.action).rows("result", &outcome.result);
    if let Some(reason) = &outcome.reason {
        table.row("reason", format!("{} ({})", reason.code, reason.rule)).row("", &reason.message);
    }
    table.rows("retry after", outcome.retry_after_s.map(|seconds| format!("{seconds} s")));
    let replayed = if outcome.replayed { " (replayed: nothing was done again)" } else { "" };
    globals.show(outcome, format!("{}{replayed}\n{table}", outcome.state))?;
    Ok(exit_code(outcome.state))
}

fn exit_code(state: State) -> ExitCode {
    ExitCode::from(match state {
        State::Committed => 0,
        State::Denied => 3,
        State::PendingApproval | State::Executing | State::Accepted => 4,
        State::Unknown | State::Partial => 5,
        State::Rejected | State::FailedBeforeEffect => 6,
    })
}
