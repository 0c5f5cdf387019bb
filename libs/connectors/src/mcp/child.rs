//! A server that is a child process, with one message on each line.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use remit_config::system::ChildSystem;
use remit_types::json::Json;
use remit_types::limits;
use secrecy::{ExposeSecret, SecretString};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::error::ExchangeError;
use super::message::{McpMessage, answer_to};
use super::process_group::GroupWatcher;
use super::tool_list::ChangeCounter;
use crate::charset::Charset;
use crate::environment::{Environment, expand};
use crate::lock;
use crate::secret::redact;
use crate::setup_error::SettingError;
use crate::time_limits::{TimeLimits, run_before};

/// These say where things are, and stand in many an honest result. So does the path of a file or a folder.
/// Whatever else comes from the environment is secret.
const PUBLIC_VARIABLES: [&str; 5] = ["HOME", "LANG", "PATH", "TMPDIR", "USER"];

/// The command that starts a server, with its variables expanded.
#[derive(Debug)]
pub(crate) struct ChildCommand {
    argv: Vec<String>,
    variables: Vec<(String, SecretString)>,
    secrets: Arc<[SecretString]>,
}

/// The process and its group are ended when this is dropped.
#[derive(Debug)]
pub(super) struct ChildTransport {
    pipes: Arc<Pipes>,
    _stop_on_drop: DropGuard,
}

#[derive(Debug)]
struct Pipes {
    /// `None` once it is closed, or a message was cut off half-way.
    input: tokio::sync::Mutex<Option<ChildStdin>>,
    /// By request id. `None` once nothing more will be read.
    awaited: Mutex<Option<BTreeMap<Json, oneshot::Sender<McpMessage>>>>,
    stderr_tail: Mutex<String>,
    has_overflowed: AtomicBool,
    changes: ChangeCounter,
}

impl ChildCommand {
    pub(crate) fn new(system: &ChildSystem, environment: Environment<'_>) -> Result<Self, SettingError> {
        let secrets = Mutex::new(Vec::new());
        let noting_secrets = |name: &str| {
            let value = environment(name)?;
            let is_public = PUBLIC_VARIABLES.contains(&name) || value.starts_with('/') && Path::new(&value).exists();
            if !is_public {
                lock(&secrets).push(SecretString::from(value.trim()));
            }
            Some(value)
        };

        let mut variables = Vec::new();
        for (name, value) in &system.env {
            variables.push((name.clone(), expand(value, &noting_secrets)?.into()));
        }
        let argv = system.command.iter().map(|word| expand(word, &noting_secrets)).collect::<Result<_, _>>()?;
        Ok(Self { argv, variables, secrets: lock(&secrets).drain(..).collect() })
    }

    pub(super) fn without_secrets(&self, json: Json) -> Json {
        redact(json, self.secrets.iter())
    }

    pub(super) fn start(&self) -> Result<ChildTransport, SettingError> {
        let (program, arguments) = self.argv.split_first().ok_or(SettingError::EmptyCommand)?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(self.variables.iter().map(|(name, value)| (name, value.expose_secret())));
        // In a group of its own, so that Ctrl-C lets the executor finish what is in flight first.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut process = command.spawn().map_err(|cause| SettingError::Spawn { program: program.clone(), cause })?;

        let group = GroupWatcher::of(&process)
            .inspect_err(
                |cause| tracing::warn!(%cause, "cannot run /bin/sh, so what this server starts may outlive it"),
            )
            .ok();

        let stdout = process.stdout.take().ok_or(SettingError::NoPipes)?;
        let stderr = process.stderr.take().ok_or(SettingError::NoPipes)?;
        let pipes = Arc::new(Pipes {
            input: tokio::sync::Mutex::new(process.stdin.take()),
            awaited: Mutex::new(Some(BTreeMap::new())),
            stderr_tail: Mutex::default(),
            has_overflowed: AtomicBool::new(false),
            changes: ChangeCounter::default(),
        });
        let stop = CancellationToken::new();
        tokio::spawn(pipes.clone().supervise(process, group, stdout, stderr, self.secrets.clone(), stop.clone()));
        Ok(ChildTransport { pipes, _stop_on_drop: stop.drop_guard() })
    }
}

impl ChildTransport {
    pub(super) async fn exchange(&self, message: &Json, time: TimeLimits) -> Result<McpMessage, ExchangeError> {
        let send_by = time.send_by();
        let deadline = time.answer_by();
        let (sender, answer) = oneshot::channel();
        let Some(id) = message.get("id") else {
            return self.pipes.write(message, send_by).await.map(|()| McpMessage::NONE);
        };
        if let Some(awaited) = lock(&self.pipes.awaited).as_mut() {
            awaited.retain(|_, sender| !sender.is_closed());
            awaited.insert(id.clone(), sender);
        }
        if let Err(error) = self.pipes.write(message, send_by).await {
            // If the child has exited, its standard error has been read to the end by the time that this wait is over.
            drop(timeout_at(deadline.min(Instant::now() + limits::CHILD_STOP.duration()), answer).await);
            return Err(error);
        }
        let answer = timeout_at(deadline, answer).await.map_err(|_| ExchangeError::TimedOut(time.timeout))?;
        answer.map_err(|_| {
            if self.pipes.has_overflowed.load(Ordering::Relaxed) {
                ExchangeError::AnswerTooLong
            } else {
                ExchangeError::Exited
            }
        })
    }

    pub(super) fn changes(&self) -> &ChangeCounter {
        &self.pipes.changes
    }

    /// The end of its standard error.
    pub(super) fn stderr_tail(&self) -> Option<String> {
        let tail = lock(&self.pipes.stderr_tail);
        if tail.is_empty() { None } else { Some(tail.clone()) }
    }
}

impl Pipes {
    /// Reads the child's output until that ends or `stop` is cancelled, and then ends the child and its group.
    async fn supervise(
        self: Arc<Self>,
        mut process: Child,
        group: Option<GroupWatcher>,
        stdout: ChildStdout,
        stderr: ChildStderr,
        secrets: Arc<[SecretString]>,
        stop: CancellationToken,
    ) {
        let reading_stderr = tokio::spawn(self.clone().read_stderr(stderr, secrets));
        stop.run_until_cancelled(self.read_stdout(stdout)).await;
        self.changes.increment();

        // A closed input is how MCP tells a server to stop. It also reaches one that a launcher has started.
        *self.input.lock().await = None;
        drop(timeout(limits::CHILD_STOP.duration(), reading_stderr).await);
        // This wakes every call that still awaits an answer.
        *lock(&self.awaited) = None;
        if let Some(group) = group {
            group.end_group().await;
        }
        drop(process.kill().await);
    }

    /// No byte is written from `send_by` on.
    async fn write(&self, message: &Json, send_by: Instant) -> Result<(), ExchangeError> {
        let mut slot = timeout_at(send_by, self.input.lock()).await.map_err(|_| ExchangeError::InputBusy)?;
        let mut input = slot.take().ok_or(ExchangeError::InputClosed)?;
        let line = format!("{message}\n");
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            match run_before(send_by, input.write_buf(&mut rest)).await {
                Some(Ok(1..)) => {}
                _ => break,
            }
        }
        // After half a message, the next would be misread, so then the input is closed.
        if rest.is_empty() || rest.len() == line.len() {
            *slot = Some(input);
        }
        match rest {
            [] => Ok(()),
            b"\n" => Err(ExchangeError::LineNotEnded),
            _ => Err(ExchangeError::NotWritten),
        }
    }

    /// Until the output ends, or has a line that is too long. Many servers also print lines that are no messages.
    async fn read_stdout(self: &Arc<Self>, output: ChildStdout) {
        let mut lines = FramedRead::new(output, lines_up_to(limits::REPLY_BYTES));
        while let Some(line) = lines.next().await {
            let Ok(line) = line else {
                self.has_overflowed.store(true, Ordering::Relaxed);
                return;
            };
            let Some(message) = McpMessage::parse(&line, Charset::UTF_8) else { continue };
            self.changes.observe(&message.json);
            if let Some(answer) = answer_to(&message.json) {
                drop(self.write(&answer, Instant::now() + limits::CHILD_STOP.duration()).await);
            } else if let Some(sender) = message.json.get("id").and_then(|id| lock(&self.awaited).as_mut()?.remove(id))
            {
                drop(sender.send(message));
            }
        }
    }

    /// It may print arguments, so only the end is kept, for when it does not start.
    async fn read_stderr(self: Arc<Self>, stderr: ChildStderr, secrets: Arc<[SecretString]>) {
        let mut lines = FramedRead::new(stderr, lines_up_to(limits::RECORD_BYTES));
        while let Some(Ok(line)) = lines.next().await {
            let line = line.trim_ascii();
            if line.is_empty() {
                continue;
            }
            let line = redact(Json::from(&*String::from_utf8_lossy(line)), secrets.iter());
            let mut tail = lock(&self.stderr_tail);
            *tail += &format!(" {line}");
            let excess = tail.ceil_char_boundary(tail.len().saturating_sub(limits::REASON_BYTES));
            tail.drain(..excess);
        }
        // After a line that is too long the rest is discarded, since a full pipe would block the child.
        drop(tokio::io::copy(lines.get_mut(), &mut tokio::io::sink()).await);
    }
}

fn lines_up_to(bytes: usize) -> AnyDelimiterCodec {
    AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), bytes)
}
