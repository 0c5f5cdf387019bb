//! The `remit` binary, as a user runs it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::door::client_builder;
use super::{Desk, eventually};

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A process that is killed when this is dropped.
pub(crate) struct Server {
    pub(crate) child: Child,
    log: PathBuf,
    /// What follows `ready` on its first line.
    pub(crate) ready: String,
}

/// With none of this machine's environment, in `folder`.
pub(crate) fn remit(folder: &Path, words: &[&str]) -> Command {
    // A long campaign runs a copy, which no build can replace under it.
    let binary = std::env::var_os("REMIT_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_remit").into());
    let mut command = Command::new(binary);
    command.args(words).env_clear().current_dir(folder).stdin(Stdio::null());
    command
}

pub(crate) fn give_variables(command: &mut Command, desk: &Desk, names: &[&str]) {
    command.envs(names.iter().map(|name| (name, desk.variable(name).unwrap())));
}

pub(crate) async fn run(mut command: Command) -> Ran {
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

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

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    #[track_caller]
    pub(crate) fn field(&self, name: &str) -> String {
        self.json()[name].as_str().unwrap_or_else(|| panic!("{self:#?}")).to_owned()
    }
}

impl Server {
    pub(crate) async fn start(mut command: Command) -> Self {
        let log = command.get_current_dir().unwrap().join(format!("{:x}.log", remit_stage::fresh_serial()));
        let file = File::create(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        let mut server = Self { child, log, ready: String::new() };
        server.ready = eventually("the server is ready", async || {
            assert!(server.child.try_wait().unwrap().is_none(), "{}", server.log());
            server
                .log()
                .split_inclusive('\n')
                .find_map(|line| Some(line.strip_prefix("ready ")?.strip_suffix('\n')?.to_owned()))
        })
        .await;
        server
    }

    pub(crate) fn address(&self) -> std::net::SocketAddr {
        self.ready.split(' ').next().unwrap().rsplit('=').next().unwrap().parse().unwrap()
    }

    /// From `NAME=VALUE` in its first line.
    pub(crate) fn named(&self, name: &str) -> &str {
        self.ready.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('=')).unwrap()
    }

    pub(crate) async fn tell_to_stop(&self) {
        self.signal("TERM").await;
    }

    pub(crate) async fn signal(&self, name: &str) {
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -{name} {}", self.child.id())]);
        run(kill).await.exits(0);
    }

    pub(crate) async fn stopped(&mut self) {
        let status = eventually("it stops", async || self.child.try_wait().unwrap()).await;
        assert!(status.success(), "{}", self.log());
    }

    pub(crate) async fn status(&self, path: &str) -> reqwest::Response {
        let client = client_builder().tls_certs_only([]).build().unwrap();
        client.get(format!("http://{}{path}", self.named("status"))).send().await.unwrap()
    }

    pub(crate) async fn metrics(&self) -> String {
        self.status("/metrics").await.text().await.unwrap()
    }

    /// The sum of the series that hold all of `words`.
    pub(crate) async fn metric(&self, words: &[&str]) -> f64 {
        let text = self.metrics().await;
        let lines = text.lines().filter(|line| !line.starts_with('#') && words.iter().all(|word| line.contains(word)));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
