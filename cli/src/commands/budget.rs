//! `remit budget`.

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use remit_client::BudgetHolder;
use remit_types::budget_reading::BudgetReading;
use remit_types::names::Tenant;
use serde_json::json;

use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use crate::error::UsageError;
use crate::terminal::FieldTable;

#[derive(Debug, Subcommand)]
pub(super) enum BudgetCommand {
    /// Show what is used and left. For operators and auditors
    Show(BudgetHolderArgs),
    /// Give back some of what has been spent. It never raises a limit. For operators
    Replenish {
        #[command(flatten)]
        holder: BudgetHolderArgs,
        /// The budget, as `remit budget show` names it
        #[arg(help_heading = None)]
        budget: String,
        /// How much, such as `3` or `"100 GBP"`
        #[arg(help_heading = None)]
        amount: String,
        /// Why, for the receipt
        #[arg(long, help_heading = None)]
        reason: String,
    },
}

#[derive(Debug, Args)]
pub(super) struct BudgetHolderArgs {
    /// A task's id, or the name of a shared budget
    #[arg(value_name = "TASK|SHARED")]
    name: String,
    /// For a shared budget: the value of each of its `per`, in order
    #[arg(long, value_name = "VALUE")]
    per: Vec<String>,
    /// For a shared budget: the tenant, if it is not `default`
    #[arg(long)]
    tenant: Option<Tenant>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl BudgetCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        match self {
            Self::Show(holder) => {
                let wanted = holder.parse()?;
                let budgets = holder.connection.client(globals).await?.budgets(&wanted).await?;
                globals.show(&json!({"budgets": budgets}), table(&budgets))
            }
            Self::Replenish { holder, budget, amount, reason } => {
                let wanted = holder.parse()?;
                let done =
                    holder.connection.client(globals).await?.replenish(&wanted, &budget, &amount, &reason).await?;
                globals.show(&done, format!("gave back {}\n{}", done.given, table(std::slice::from_ref(&done.budget))))
            }
        }
    }
}

impl BudgetHolderArgs {
    fn parse(&self) -> Result<BudgetHolder> {
        Ok(match self.name.parse() {
            Ok(task) if self.per.is_empty() && self.tenant.is_none() => BudgetHolder::Task(task),
            Ok(_) => {
                bail!(UsageError("--per and --tenant are for a shared budget. Leave them out for a task".to_owned()))
            }
            Err(_) => BudgetHolder::Share {
                budget: self.name.trim_start_matches("budgets.").parse()?,
                tenant: self.tenant.clone().unwrap_or_default(),
                per: self.per.clone(),
            },
        })
    }
}

pub(super) fn table(readings: &[BudgetReading]) -> FieldTable {
    let mut table = FieldTable::default();
    for reading in readings {
        table.row(&reading.budget, format!("{} left, {} used", reading.left, reading.used));
    }
    table
}
