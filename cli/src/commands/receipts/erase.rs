//! `remit receipts erase`.

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args};
use remit_client::Trees;
use remit_types::names::{TaskId, Tenant};
use remit_types::time::Period;

use crate::commands::connection::ConnectionArgs;
use crate::commands::global_args::GlobalArgs;
use crate::error::UsageError;
use crate::terminal::{self, ProgressCounter, count};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("trees").required(true))]
pub(in crate::commands) struct EraseArgs {
    /// This root task and its descendants
    #[arg(long, group = "trees", conflicts_with = "tenant")]
    task: Option<TaskId>,
    /// Every task that ended at least this long ago, such as `90d`
    #[arg(long, value_name = "DURATION", group = "trees")]
    older_than: Option<Period>,
    /// Only this tenant's
    #[arg(long)]
    tenant: Option<Tenant>,
    /// Why, for the receipts
    #[arg(long)]
    reason: String,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl EraseArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let (what, trees) = match (self.task, self.older_than) {
            (Some(task), _) => (task.to_string(), Trees::Of(task)),
            (_, Some(age)) => {
                let whose = self.tenant.as_ref().map(|tenant| format!(" in the tenant {tenant}")).unwrap_or_default();
                (format!("every task{whose} that ended over {age} ago"), Trees::OlderThan(age, self.tenant))
            }
            (None, None) => bail!(UsageError("say what to erase, with --task or --older-than".to_owned())),
        };
        let client = self.connection.client(globals).await?;
        let question = format!(
            "No erased action can be committed or compensated later.\nType `yes` to erase the payloads of {what}, for good"
        );
        ensure!(
            self.yes || terminal::confirm(&question)?,
            "nothing was erased. To erase without being asked, pass --yes"
        );

        let mut progress = ProgressCounter::new("tasks erased");
        let done = client.erase(&trees, &self.reason, |more| progress.add(more)).await?;
        let mut text = format!("erased the payloads of {}", count(done.erased, "task"));
        if done.unfinished > 0 {
            text += &format!(", and left {} in which an action or a review is open", done.unfinished);
        }
        if !done.tied.is_empty() {
            text += &format!(
                "\nearlier or later steps still hold some of the same values. Erase them too: {}",
                done.tied.join(", ")
            );
        }
        if done.erased > 0 {
            text += "\nany export, archive or backup from before now still has them";
        }
        globals.show(&done, text)
    }
}
