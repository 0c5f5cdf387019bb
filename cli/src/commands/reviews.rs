//! `remit reviews`.

use anyhow::Result;
use clap::Subcommand;
use remit_proto::v1::OpenReview;
use serde_json::json;

use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use crate::terminal::FieldTable;

#[derive(Debug, Subcommand)]
pub(super) enum ReviewsCommand {
    /// List the open reviews. For operators and auditors
    List(ConnectionArgs),
    /// Close one that was not done in your own name. For operators and auditors
    Close {
        /// The review's id, as `remit reviews list` prints it
        review: String,
        /// What was found and done, for the receipt
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        connection: ConnectionArgs,
    },
}

impl ReviewsCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        match self {
            Self::List(connection) => globals.list(
                "reviews",
                &connection.client(globals).await?.reviews().await?,
                describe,
                "no review is open",
            ),
            Self::Close { review, reason, connection } => {
                connection.client(globals).await?.close_review(&review, &reason).await?;
                globals.show(&json!({"review": review, "open": false}), format!("{review} is closed"))
            }
        }
    }
}

fn describe(review: &OpenReview) -> String {
    let mut table = FieldTable::default();
    table
        .row("what", &review.summary)
        .row("task", format!("{}, in the tenant {}", review.task, review.tenant))
        .row("since", &review.opened_at);
    format!("{}\n{table}", review.review)
}
