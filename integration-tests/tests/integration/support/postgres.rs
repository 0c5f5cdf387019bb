//! A PostgreSQL server of a test's own, so that it can be crashed, copied and promoted.

use std::fs::{self, Permissions};
use std::net::SocketAddr;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use tempfile::TempDir;

use super::command::run;
use super::database::{execute_sql, query_column};
use super::loopback::free_address;
use super::waiting::wait_until;

/// A running server. Dropping it stops it as a crash would.
pub(crate) struct TestPostgres {
    pub(crate) address: SocketAddr,
    options: String,
    data: DataFolder,
}

/// A server's files.
pub(crate) struct DataFolder(TempDir);

impl TestPostgres {
    pub(crate) async fn start() -> Self {
        let data = DataFolder::new();
        let args = ["--auth=trust", "--username=remit", "--encoding=UTF8", "--no-locale", "--no-sync"];
        data.run("initdb", &args).await;
        data.start().await
    }

    pub(crate) fn url(&self) -> String {
        format!("postgres://remit@{}/postgres", self.address)
    }

    /// Stops it with no checkpoint, so that it starts with crash recovery.
    pub(crate) async fn crash_and_restart(&self) {
        self.data.run("pg_ctl", &["restart", "--mode=immediate", "--log=log", "--options", &self.options]).await;
    }

    /// Stops it cleanly, after it has sent all its changes to its standbys.
    pub(crate) async fn stop(self) -> DataFolder {
        self.data.run("pg_ctl", &["stop", "--mode=fast"]).await;
        self.data
    }

    /// A base backup of all that has been committed so far, without the server's own settings.
    pub(crate) async fn back_up(&self) -> DataFolder {
        let copy = DataFolder::new();
        copy.run("pg_basebackup", &["--dbname", &self.url(), "--checkpoint=fast", "--no-sync", "--no-manifest"]).await;
        fs::write(copy.0.path().join("data/postgresql.auto.conf"), "").unwrap();
        copy
    }

    /// A new standby that follows this server, asynchronously.
    pub(crate) async fn add_standby(&self) -> Self {
        let standby = self.back_up().await.start_as_standby(Some(self)).await;
        self.until_a_standby_is("async").await;
        standby
    }

    /// From now on, a commit waits for a standby.
    pub(crate) async fn replicate_synchronously(&self) {
        execute_sql(&self.url(), "ALTER SYSTEM SET synchronous_standby_names = '*'").await;
        execute_sql(&self.url(), "SELECT pg_reload_conf()").await;
        self.until_a_standby_is("sync").await;
    }

    /// Makes this standby a primary.
    pub(crate) async fn promote(&self) {
        self.data.run("pg_ctl", &["promote"]).await;
    }

    async fn until_a_standby_is(&self, wanted: &str) {
        let states = "SELECT sync_state FROM pg_stat_replication WHERE state = 'streaming'";
        wait_until("a standby follows", async || query_column(&self.url(), states).await == [wanted]).await;
    }
}

impl DataFolder {
    fn new() -> Self {
        let folder = TempDir::with_prefix("postgres").unwrap();
        fs::set_permissions(folder.path(), Permissions::from_mode(0o777)).unwrap();
        Self(folder)
    }

    /// Starts it as a primary, on the timeline that it had.
    pub(crate) async fn start(self) -> TestPostgres {
        self.start_with("").await
    }

    /// Starts it as a standby. With no `primary` it receives no changes.
    pub(crate) async fn start_as_standby(self, primary: Option<&TestPostgres>) -> TestPostgres {
        run(self.as_owner("touch", &["data/standby.signal"])).await.exits(0);
        self.start_with(&primary.map(|primary| format!("-c primary_conninfo={}", primary.url())).unwrap_or_default())
            .await
    }

    async fn start_with(self, more_options: &str) -> TestPostgres {
        let address = free_address();
        let options = format!("-h 127.0.0.1 -p {} -k '' -N 400 -c max_wal_size=256MB {more_options}", address.port());
        self.run("pg_ctl", &["start", "--log=log", "--options", &options]).await;
        TestPostgres { address, options, data: self }
    }

    async fn run(&self, program: &str, args: &[&str]) {
        run(self.command(program, args)).await.exits(0);
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let folder = std::env::var("REMIT_TEST_POSTGRES_BIN").expect("set REMIT_TEST_POSTGRES_BIN to initdb's folder");
        self.as_owner(&format!("{folder}/{program}"), &[&["--pgdata", "data"], args].concat())
    }

    /// A command that runs as the user `postgres` if the tests run as root, since PostgreSQL refuses to run as root.
    fn as_owner(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new("env");
        if self.0.path().metadata().unwrap().uid() == 0 {
            command.args(["runuser", "-u", "postgres", "--"]);
        }
        command.arg(program).args(args).current_dir(&self.0);
        command
    }
}

impl Drop for DataFolder {
    fn drop(&mut self) {
        drop(self.command("pg_ctl", &["stop", "--mode=immediate"]).output());
    }
}
