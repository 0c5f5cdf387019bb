//! `remit stop`.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use remit_proto::v1::ListedStop;
use remit_types::names::{ProfileName, Tenant, ToolName, WorkloadId};
use remit_types::stop_switch::StopSwitch;
use serde_json::json;

use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use crate::terminal::{FieldTable, visible};

#[derive(Debug, Subcommand)]
pub(super) enum StopCommand {
    /// Deny whatever matches all that you name, on every replica. For operators
    On(StopSwitchArgs),
    /// Turn off a switch, named as it was turned on. For operators
    Off(StopSwitchArgs),
    /// List the switches that are on. For operators and auditors
    List(ConnectionArgs),
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
pub(super) struct StopSwitchArgs {
    /// Calls of this tool
    #[arg(long, group = "what")]
    tool: Option<ToolName>,
    /// Tasks under this profile, and their descendants
    #[arg(long, group = "what")]
    profile: Option<ProfileName>,
    /// Tasks for this workload, and their descendants
    #[arg(long, group = "what")]
    workload: Option<WorkloadId>,
    /// Tasks of this tenant
    #[arg(long, group = "what")]
    tenant: Option<Tenant>,
    /// Every task and every call
    #[arg(long, group = "what", conflicts_with_all = ["tool", "profile", "workload", "tenant"])]
    everything: bool,
    /// Why, for the receipt
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl StopCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        match self {
            Self::On(switch) => switch.turn(true, globals).await,
            Self::Off(switch) => switch.turn(false, globals).await,
            Self::List(connection) => {
                globals.list("stops", &connection.client(globals).await?.stops().await?, describe, "nothing is stopped")
            }
        }
    }
}

impl StopSwitchArgs {
    async fn turn(self, on: bool, globals: &GlobalArgs) -> Result<()> {
        let switch =
            StopSwitch { tenant: self.tenant, profile: self.profile, workload: self.workload, tool: self.tool };
        let unlisted = self.connection.client(globals).await?.set_stop(switch.clone(), on, &self.reason).await?;
        ensure!(
            unlisted.is_empty(),
            "the switch is on, and may stop nothing: the bundle has no {}. If that is a slip, turn on the right one",
            unlisted.join(" and no ")
        );
        let verb = if on { "stopped" } else { "resumed" };
        globals.show(&json!({"switch": switch, "on": on}), format!("{verb} {}", visible(&switch)))
    }
}

fn describe(stop: &ListedStop) -> String {
    let switch = stop.switch.clone().and_then(|switch| StopSwitch::try_from(switch).ok());
    let mut table = FieldTable::default();
    let reason = if stop.reason.is_empty() { "shown only to those who oversee every tenant" } else { &stop.reason };
    table.row("by", &stop.by).row("since", &stop.at).row("reason", reason);
    format!("{}\n{table}", switch.map(visible).unwrap_or_default())
}
