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
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::message::McpMessage;
use super::session::{ExchangeError, answer_to};
use super::tool_list::ChangeCounter;
use crate::charset::Charset;
use crate::environment::{Environment, expand, redact};
use crate::lock;
use crate::time_limits::{TimeLimits, run_before};

/// These say where things are, and stand in many an honest result. So does the path of a file or a folder.
/// Whatever else comes from the environment is secret.
const PUBLIC_VARIABLES: [&str; 5] = ["HOME", "LANG", "PATH", "TMPDIR", "USER"];

/// The command that starts a server, with its variables expanded.
#[derive(Debug)]
pub(crate) struct ChildCommand {
    words: Vec<String>,
    variables: Vec<(String, SecretString)>,
    secrets: Arc<[SecretString]>,
}

/// The process is ended when this is dropped.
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
    pub(crate) fn new(system: &ChildSystem, environment: Environment<'_>) -> Result<Self, String> {
        let secrets = Mutex::new(Vec::new());
        let noting = |name: &str| {
            let value = environment(name)?;
            let is_public = PUBLIC_VARIABLES.contains(&name) || value.starts_with('/') && Path::new(&value).exists();
            lock(&secrets).extend((!is_public).then(|| SecretString::from(value.trim())));
            Some(value)
        };
        let variables = system.env.iter().map(|(name, value)| Ok((name.clone(), expand(value, &noting)?.into())));
        let variables = variables.collect::<Result<_, String>>()?;
        let words = system.command.iter().map(|word| expand(word, &noting)).collect::<Result<_, _>>()?;
        Ok(Self { words, variables, secrets: lock(&secrets).drain(..).collect() })
    }

    pub(super) fn without_secrets(&self, json: Json) -> Json {
        redact(json, self.secrets.iter())
    }

    pub(super) fn start(&self) -> Result<ChildTransport, String> {
        let (program, arguments) = self.words.split_first().ok_or("its command is empty")?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(self.variables.iter().map(|(name, value)| (name, value.expose_secret())));
        // In a group of its own, so that Ctrl-C lets the executor finish what is in flight first.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let hint = "Install it, and give its whole path or a `PATH` under `env` that leads to it";
        let mut process = command.spawn().map_err(|error| format!("cannot run `{program}`: {error}. {hint}"))?;
        let (output, errors) = process.stdout.take().zip(process.stderr.take()).ok_or("it has no pipes")?;
        let input = process.stdin.take().into();
        let awaited = Some(BTreeMap::new()).into();
        let pipes = Arc::new(Pipes {
            input,
            awaited,
            stderr_tail: Mutex::default(),
            has_overflowed: false.into(),
            changes: ChangeCounter::default(),
        });
        let ends = CancellationToken::new();
        let reading = pipes.clone();
        let secrets = self.secrets.clone();
        let ended = ends.clone();
        tokio::spawn(async move {
            let listening = tokio::spawn(reading.clone().read_stderr(errors, secrets));
            ended.run_until_cancelled(reading.read_stdout(output)).await;
            reading.changes.increment();
            // A closed input is how MCP tells a server to stop. It also reaches one that a launcher has started.
            reading.input.lock().await.take();
            drop(timeout(limits::CHILD_STOP.duration(), listening).await);
            lock(&reading.awaited).take();
            drop(process.kill().await);
        });
        Ok(ChildTransport { pipes, _stop_on_drop: ends.drop_guard() })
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
            // If it has ended, its last words are in once the answer is given up.
            drop(timeout_at(deadline.min(Instant::now() + limits::CHILD_STOP.duration()), answer).await);
            return Err(error);
        }
        let answer = timeout_at(deadline, answer).await.map_err(|_| ExchangeError::late(time.timeout))?;
        answer.map_err(|_| match self.pipes.has_overflowed.load(Ordering::Relaxed) {
            true => {
                ExchangeError::Unanswered(format!("an answer was over {} bytes, so ask for less", limits::REPLY_BYTES))
            }
            false => ExchangeError::Unanswered("it stopped before it answered".to_owned()),
        })
    }

    pub(super) fn changes(&self) -> &ChangeCounter {
        &self.pipes.changes
    }

    /// The end of its standard error.
    pub(super) fn stderr_tail(&self) -> Option<String> {
        Some(lock(&self.pipes.stderr_tail).clone()).filter(|words| !words.is_empty())
    }
}

impl Pipes {
    /// No byte is written from `send_by` on.
    async fn write(&self, message: &Json, send_by: Instant) -> Result<(), ExchangeError> {
        let unsent = |remark: &str| ExchangeError::Unsent(remark.to_owned());
        let mut slot = timeout_at(send_by, self.input.lock()).await.map_err(|_| unsent("it takes no requests"))?;
        let mut input = slot.take().ok_or_else(|| unsent("it has stopped"))?;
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
            // A server may take the end of its input for the end of the line.
            b"\n" => Err(ExchangeError::Unanswered("it stopped reading".to_owned())),
            // Part of an object is no JSON, so nothing can have come of it.
            _ => Err(unsent("it did not take the request")),
        }
    }

    /// Until the output ends, or has a line that is too long. Many servers also print lines that are no messages.
    async fn read_stdout(self: &Arc<Self>, output: ChildStdout) {
        let mut lines = FramedRead::new(output, lines_up_to(limits::REPLY_BYTES));
        while let Some(line) = lines.next().await {
            let Ok(line) = line else { return self.has_overflowed.store(true, Ordering::Relaxed) };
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
    async fn read_stderr(self: Arc<Self>, errors: ChildStderr, secrets: Arc<[SecretString]>) {
        let mut lines = FramedRead::new(errors, lines_up_to(limits::RECORD_BYTES));
        while let Some(Ok(line)) = lines.next().await {
            if let line @ [_, ..] = line.trim_ascii() {
                let mut words = lock(&self.stderr_tail);
                *words += &format!(" {}", redact(Json::from(&*String::from_utf8_lossy(line)), secrets.iter()));
                let excess = words.ceil_char_boundary(words.len().saturating_sub(limits::REASON_BYTES));
                words.drain(..excess);
            }
        }
        drop(tokio::io::copy(lines.get_mut(), &mut tokio::io::sink()).await);
    }
}

fn lines_up_to(bytes: usize) -> AnyDelimiterCodec {
    AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), bytes)
}
