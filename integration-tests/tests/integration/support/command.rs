//! The `remit` binary, as a user runs it.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::http_client::client_builder;
use super::mock_system::MockSystem;
use super::waiting::eventually;

/// The exit code and output of a command that has ended.
#[derive(Debug)]
pub(crate) struct CommandOutput {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A child process that has printed its `ready` line. It is killed when this is dropped.
pub(crate) struct ServerProcess {
    pub(crate) child: Child,
    /// The file that receives both its stdout and its stderr.
    log: PathBuf,
    /// What follows `ready ` on that line: usually its addresses, as `NAME=VALUE` pairs.
    pub(crate) ready_line: String,
}

/// A command that runs `remit` in `folder`, with none of this machine's environment.
pub(crate) fn remit(folder: &Path, args: &[&str]) -> Command {
    // A long campaign runs a copy, which no build can replace under it.
    let binary = std::env::var_os("REMIT_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_remit-under-test").into());
    let mut command = Command::new(binary);
    command.arg0("remit").args(args).env_clear().current_dir(folder).stdin(Stdio::null());
    command
}

/// Sets each named environment variable to the mock system's URL or token.
pub(crate) fn set_system_variables(command: &mut Command, system: &MockSystem, names: &[&str]) {
    command.envs(names.iter().map(|name| (name, system.variable(name).unwrap())));
}

/// Runs the command to its end without blocking the runtime.
pub(crate) async fn run(mut command: Command) -> CommandOutput {
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    CommandOutput { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// Runs a program from `PATH` in `folder`, with this machine's environment.
pub(crate) async fn run_program(folder: &Path, name: &str, args: &[&str]) -> CommandOutput {
    let mut command = Command::new(name);
    command.args(args).current_dir(folder);
    run(command).await
}

impl CommandOutput {
    /// Asserts the exit code.
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// Asserts that stdout or stderr contains `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Parses stdout as JSON.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    /// A top-level string field of the JSON on stdout.
    #[track_caller]
    pub(crate) fn field(&self, name: &str) -> String {
        self.json()[name].as_str().unwrap_or_else(|| panic!("{self:#?}")).to_owned()
    }
}

impl ServerProcess {
    /// Spawns the command and waits for its `ready` line. Panics with its log if it exits first.
    pub(crate) async fn start(mut command: Command) -> Self {
        let log = command.get_current_dir().unwrap().join(format!("{:x}.log", remit_service::random::new_serial()));
        let file = File::create(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        let mut server = Self { child, log, ready_line: String::new() };
        server.ready_line = eventually("the server is ready", async || {
            assert!(server.child.try_wait().unwrap().is_none(), "{}", server.log());
            server
                .log()
                .split_inclusive('\n')
                .find_map(|line| Some(line.strip_prefix("ready ")?.strip_suffix('\n')?.to_owned()))
        })
        .await;
        server
    }

    /// The first address on its `ready` line.
    pub(crate) fn address(&self) -> std::net::SocketAddr {
        self.ready_line.split(' ').next().unwrap().rsplit('=').next().unwrap().parse().unwrap()
    }

    /// The value of `NAME=VALUE` on its `ready` line.
    pub(crate) fn ready_value(&self, name: &str) -> &str {
        self.ready_line.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('=')).unwrap()
    }

    /// Sends SIGTERM, and does not wait.
    pub(crate) async fn terminate(&self) {
        self.signal("TERM").await;
    }

    /// Sends a signal, named without `SIG`.
    pub(crate) async fn signal(&self, name: &str) {
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -{name} {}", self.child.id())]);
        run(kill).await.exits(0);
    }

    /// Waits for it to exit, and asserts that it succeeded.
    pub(crate) async fn wait_for_exit(&mut self) {
        let status = eventually("it stops", async || self.child.try_wait().unwrap()).await;
        assert!(status.success(), "{}", self.log());
    }

    /// Gets `path` from its status listener.
    pub(crate) async fn get_status(&self, path: &str) -> reqwest::Response {
        let client = client_builder().tls_certs_only([]).build().unwrap();
        client.get(format!("http://{}{path}", self.ready_value("status"))).send().await.unwrap()
    }

    /// Its Prometheus metrics, as text.
    pub(crate) async fn metrics(&self) -> String {
        self.get_status("/metrics").await.text().await.unwrap()
    }

    /// The sum of the series whose line contains all of `words`.
    pub(crate) async fn metric_sum(&self, words: &[&str]) -> f64 {
        let text = self.metrics().await;
        let lines = text.lines().filter(|line| !line.starts_with('#') && words.iter().all(|word| line.contains(word)));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// All that it has printed so far.
    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// The most memory that a process has held. `None` on any system but Linux.
pub(crate) fn peak_megabytes(process_id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
    let (_, peak) = status.split_once("VmHWM:")?;
    let kibibytes: u64 = peak.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1_024 / 1_000_000)
}
