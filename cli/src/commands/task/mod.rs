//! `remit task`.

mod contract_fields;

use std::collections::BTreeMap;

use anyhow::Result;
use clap::{Args, Subcommand};
use remit_client::{NewTask, OpenedTask, TaskReport};
use remit_contract::task::lineage::Lineage;
use remit_proto::v1::ListedTask;
use remit_types::budget_reading::BudgetReading;
use remit_types::json::Json;
use remit_types::names::{Principal, ProfileName, TaskId, Tenant, WorkloadId};
use serde::Serialize;
use serde_json::json;

use self::contract_fields::contract_fields;
use super::budget;
use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use super::input_args::InputArgs;
use crate::terminal::{FieldTable, visible};

#[derive(Debug, Subcommand)]
pub(super) enum TaskCommand {
    /// Open a task, as a router, and print its contract
    Open {
        #[command(flatten)]
        wanted: NewTaskArgs,
        /// The person or service for whom the agent acts
        #[arg(long)]
        principal: Principal,
        /// The tenant
        #[arg(long, default_value = "default")]
        tenant: Tenant,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// Open a child of your own task, as its workload
    Delegate {
        #[command(flatten)]
        wanted: NewTaskArgs,
        /// The parent's contract
        #[arg(long, env = "REMIT_CONTRACT", hide_env_values = true)]
        contract: String,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// Open a task for yourself under an emergency profile. It raises an alert, and somebody else must review it
    BreakGlass {
        /// The profile
        profile: ProfileName,
        #[command(flatten)]
        inputs: InputArgs,
        /// The tenant
        #[arg(long, default_value = "default")]
        tenant: Tenant,
        /// Why, for the receipt and the review
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// List the newest tasks, as an operator or an auditor
    List {
        /// Only those that wait to be released
        #[arg(long)]
        quarantined: bool,
        /// Only those that are older than this task
        #[arg(long, value_name = "TASK")]
        before: Option<TaskId>,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// Show a task's contract and what is left of its budgets, as its router, an operator or an auditor
    Show {
        /// The task's id
        task: TaskId,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// End a task's quarantine and give back its denials, as an operator
    Release {
        /// The task's id
        task: TaskId,
        /// Why, for the receipt
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// End a task whose work is done, as its router or an operator
    Complete(EndTaskArgs),
    /// Withdraw a task's authority and its children's, as its router or an operator
    Revoke(EndTaskArgs),
}

#[derive(Debug, Args)]
pub(super) struct NewTaskArgs {
    /// The profile
    profile: ProfileName,
    /// Who may use the contract: a SPIFFE ID, or a path in Remit's trust domain
    #[arg(long)]
    workload: WorkloadId,
    #[command(flatten)]
    inputs: InputArgs,
}

#[derive(Debug, Args)]
pub(super) struct EndTaskArgs {
    /// The task's id
    task: TaskId,
    /// Why, for the receipt
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Serialize)]
struct TaskOutput<'a> {
    task: &'a TaskId,
    profile: &'a ProfileName,
    state: &'a str,
    tainted: bool,
    inputs: &'a BTreeMap<String, Json>,
    bindings: &'a BTreeMap<String, Json>,
    contract: BTreeMap<String, Vec<String>>,
    budgets: &'a [BudgetReading],
}

impl TaskCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        match self {
            Self::Open { wanted, principal, tenant, connection } => {
                let task = wanted.parse()?;
                show_opened(&connection.client(globals).await?.open_task(task, &principal, &tenant).await?, globals)
            }
            Self::Delegate { wanted, contract, connection } => {
                let task = wanted.parse()?;
                show_opened(&connection.client(globals).await?.delegate_task(&contract, task).await?, globals)
            }
            Self::BreakGlass { profile, inputs, tenant, reason, connection } => {
                let inputs = inputs.parse()?;
                let client = connection.client(globals).await?;
                show_opened(&client.break_glass(&profile, &tenant, inputs, &reason).await?, globals)
            }
            Self::Release { task, reason, connection } => {
                let is_held = connection.client(globals).await?.release_task(&task, &reason).await?;
                let (state, more) = if is_held {
                    ("quarantined", ", and an ancestor's quarantine still holds it")
                } else {
                    ("open", "")
                };
                globals.show(&json!({"task": task, "state": state}), format!("{task} is released{more}"))
            }
            Self::List { quarantined, before, connection } => {
                let (tasks, next) =
                    connection.client(globals).await?.tasks(quarantined, before.map(|task| task.to_string())).await?;
                let describe = |task: &ListedTask| {
                    visible(format!(
                        "{} {} {} for {} in {}, from {}",
                        task.task, task.state, task.profile, task.principal, task.tenant, task.opened_at
                    ))
                };
                globals.list("tasks", &tasks, describe, "there are no such tasks")?;
                if let Some(last) = next {
                    eprintln!("\nThere may be more. To go on, pass --before {}", visible(last));
                }
                Ok(())
            }
            Self::Show { task, connection } => show(&connection.client(globals).await?.task(&task).await?, globals),
            Self::Complete(end) => end.run(false, globals).await,
            Self::Revoke(end) => end.run(true, globals).await,
        }
    }
}

impl NewTaskArgs {
    fn parse(self) -> Result<NewTask> {
        Ok(NewTask { profile: self.profile, workload: self.workload, inputs: self.inputs.parse()? })
    }
}

impl EndTaskArgs {
    async fn run(self, revoke: bool, globals: &GlobalArgs) -> Result<()> {
        let state = self.connection.client(globals).await?.end_task(&self.task, revoke, self.reason).await?;
        globals.show(&json!({"task": self.task, "state": state}), format!("{} is {state}", self.task))
    }
}

fn show_opened(opened: &OpenedTask, globals: &GlobalArgs) -> Result<()> {
    let mut table = FieldTable::default();
    table.row("expires", opened.expires_at).row("contract", &opened.contract);
    globals.show(opened, format!("opened {}\n{table}", opened.task))
}

fn show(report: &TaskReport, globals: &GlobalArgs) -> Result<()> {
    let lineage = Lineage::parse(&report.contracts)?;
    let task = lineage.task();
    let profile = &lineage.own().terms.profile;
    let fields = contract_fields(&lineage);
    let mut contract = FieldTable::default();
    let budgets = budget::table(&report.budgets);
    for (number, (name, lines)) in (1..).zip(&fields) {
        contract.rows(format!("{number:>2} {name}"), lines);
    }
    let taint = if report.tainted { ", and has read untrusted content" } else { "" };
    let text =
        format!("{} ({profile}) is {}{taint}\n\nContract\n{contract}\n\nBudgets\n{budgets}", task.id, report.state);
    let shown = TaskOutput {
        task: &task.id,
        profile,
        state: &report.state,
        tainted: report.tainted,
        inputs: &task.inputs,
        bindings: &task.bindings,
        contract: fields.into_iter().map(|(name, lines)| (name.replace(' ', "_"), lines)).collect(),
        budgets: &report.budgets,
    };
    globals.show(&shown, text)
}
