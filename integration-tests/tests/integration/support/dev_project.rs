//! A `remit dev`, and the `remit` command against it.

use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::bundle_files::BundleFiles;
use super::command::{CommandOutput, ServerProcess, remit, run, set_system_variables};
use super::database::Database;
use super::mock_system::MockSystem;
use super::test_env::refund_arguments;

/// A folder with the refund bundle for `remit dev` to serve, and the mock system behind it.
pub(crate) struct DevProject {
    pub(crate) folder: TempDir,
    pub(crate) system: MockSystem,
    /// The ledger's URL. `None` leaves `remit dev` to make its own SQLite file.
    database_url: Option<String>,
}

/// What `remit task open` printed.
pub(crate) struct DevTask {
    pub(crate) task: String,
    pub(crate) contract: String,
}

impl DevProject {
    /// Writes the bundle, and gives the mock system ticket T-1 and payments 1 to 4. The folder's name has characters
    /// that need escaping in a URL.
    pub(crate) async fn new(database: Database) -> Self {
        let folder = tempfile::Builder::new().prefix("a b?#é%41").tempdir().unwrap();
        let system = MockSystem::start().await;
        BundleFiles::refunds().write(folder.path());
        system.put("/tickets/T-1", json!({"customer": "c-1", "message": "Hello"}));
        for id in 1..5 {
            system.put(&format!("/payments/{id}"), json!({"customer": "c-1", "unrefunded": "500.00"}));
        }
        let database_url =
            if database == Database::Postgres { Some(database.create(folder.path()).await) } else { None };
        Self { folder, system, database_url }
    }

    /// The `remit dev` command, not yet started.
    pub(crate) fn command(&self) -> Command {
        let mut command = remit(self.folder.path(), &["dev", "."]);
        set_system_variables(&mut command, &self.system, &["DESK_URL", "DESK_TOKEN", "DESK_READ_TOKEN"]);
        command.args(self.database_url.iter().flat_map(|url| ["--database", url]));
        command
    }

    pub(crate) async fn start(&self) -> ServerProcess {
        ServerProcess::start(self.command()).await
    }

    /// Runs `remit` in the folder. `words` is split at spaces, and each of `more` is one argument.
    pub(crate) async fn run(&self, words: &str, more: &[&str]) -> CommandOutput {
        run(remit(self.folder.path(), &words.split(' ').chain(more.iter().copied()).collect::<Vec<_>>())).await
    }

    /// Opens a refund task for ticket T-1.
    pub(crate) async fn open_task(&self) -> DevTask {
        let words = "task open refund --as helpdesk --workload agent/support --principal queue --input ticket_id=T-1";
        let opened = self.run(words, &["--json"]).await.exits(0);
        DevTask { task: opened.field("task"), contract: opened.field("contract") }
    }

    /// Proposes a refund by command, with `more` as further arguments.
    pub(crate) async fn refund(&self, contract: &str, payment: &str, amount: &str, more: &[&str]) -> CommandOutput {
        let arguments = refund_arguments(payment, amount).to_string();
        let more = [&["--contract", contract, "--args", &arguments], more].concat();
        self.run("propose refund_payment --as agent/support", &more).await
    }

    pub(crate) fn write_file(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }
}
