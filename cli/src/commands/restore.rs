//! `remit restore`.

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use remit_proto::v1::Hold;
use serde_json::json;

use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use crate::terminal::{self, FieldTable, count};

const NOT_ON_HOLD: &str = "the ledger has all that the executor has a record of, and takes writes";

const CONSEQUENCES: &str = "\
Remit may have forgotten what happened after its last receipt. It could do those actions again, and shared budgets lack what they spent.
If a later backup exists, restore that. Otherwise check that time in your systems, turn on a stop switch for whatever
must not run yet, and run `remit restore accept`, which also revokes every live task.";

#[derive(Debug, Subcommand)]
pub(super) enum RestoreCommand {
    /// Show whether the ledger is on hold, and what it has lost. For operators and auditors
    Show(ConnectionArgs),
    /// Accept the loss, revoke every live task, and take writes again. For an operator of every tenant
    Accept {
        /// What was done about the loss, for the receipt
        #[arg(long)]
        reason: String,
        /// Do not show the loss and ask first
        #[arg(long)]
        yes: bool,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
}

impl RestoreCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        match self {
            Self::Show(connection) => {
                let hold = connection.client(globals).await?.hold().await?;
                globals.show(&json!({"hold": hold}), hold.as_ref().map_or(NOT_ON_HOLD.to_owned(), describe))
            }
            Self::Accept { reason, yes, connection } => {
                let client = connection.client(globals).await?;
                let loss = describe(&client.hold().await?.context(NOT_ON_HOLD)?);
                ensure!(
                    yes || terminal::confirm(&format!("{loss}\n\nType `yes` to accept this"))?,
                    "the ledger is still on hold. To accept without being asked, pass --yes"
                );
                let revoked = client.accept_restore(&reason).await?;
                let text = format!("the ledger takes writes again. Revoked {}", count(revoked, "live task"));
                globals.show(&json!({"revoked": revoked}), text)
            }
        }
    }
}

fn describe(hold: &Hold) -> String {
    let mut table = FieldTable::default();
    let last = hold.last_receipt_at.as_ref().map(|at| format!(", up to {at}"));
    let receipts = |size| if hold.sizes_are_withheld { "receipts".to_owned() } else { count(size, "receipt") };
    let cause = match hold.cause.as_str() {
        "sent_action" => "it lacks an action that was sent",
        "promotion" => "a standby was promoted, and replication was not synchronous",
        _ => "it lacks receipts that a checkpoint covers",
    };
    table
        .row("because", cause)
        .row("it had", format!("{}, at {}", receipts(hold.kept_size), hold.kept_at))
        .row("it has", format!("{}{}", receipts(hold.size), last.unwrap_or_default()))
        .row("check", format!("from {} to {}", hold.last_receipt_at.as_deref().unwrap_or("the start"), hold.since));
    format!("the ledger has been on hold since {}\n{table}\n\n{CONSEQUENCES}", hold.since)
}
