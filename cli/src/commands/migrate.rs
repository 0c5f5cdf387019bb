//! `remit migrate`.

use anyhow::{Context, Result, ensure};
use clap::Args;
use remit_ledger::Ledger;
use remit_types::database_location::DatabaseLocation;
use serde_json::json;

use super::global_args::GlobalArgs;
use crate::error::UsageError;

#[derive(Debug, Args)]
pub(super) struct MigrateArgs {
    /// The ledger, as the user who owns its tables
    #[arg(long, value_name = "URL", env = "REMIT_DATABASE", hide_env_values = true)]
    database: String,
    /// On PostgreSQL, also give each service's role the least that it needs
    #[arg(long)]
    grant: bool,
}

impl MigrateArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let location = self.database.parse()?;
        ensure!(
            !self.grant || matches!(location, DatabaseLocation::Postgres(_)),
            UsageError("SQLite has no roles. Leave out --grant".into())
        );
        let ledger = Ledger::migrate(&location).await?;
        if self.grant {
            ledger.grant().await.context("cannot give the roles their rights. Make them with deploy/roles.sql")?;
        }
        ledger.close().await;
        globals.show(&json!({"ok": true}), "the ledger is up to date")
    }
}
