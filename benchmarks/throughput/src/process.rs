//! Child processes, and what Linux says that they use.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use remit_identity::address::ServiceAddress;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// The unit of the times in /proc.
const TICK: Duration = Duration::from_millis(10);
/// In a process's `stat`: user and system time.
const PROCESS_COLUMNS: &[usize] = &[13, 14];
/// In `/proc/stat`: user, nice, system, and both kinds of interrupt.
const MACHINE_COLUMNS: &[usize] = &[1, 2, 3, 6, 7];

/// A child, which is killed when this is dropped.
pub(crate) struct ChildProcess {
    pub(crate) name: String,
    child: Child,
}

impl ChildProcess {
    pub(crate) fn start(name: impl ToString, command: &mut Command) -> Result<Self> {
        let name = name.to_string();
        let child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn();
        Ok(Self { child: child.with_context(|| format!("cannot start {name}"))?, name })
    }

    pub(crate) async fn first_line(&mut self) -> Result<String> {
        let line = BufReader::new(self.child.stdout.as_mut().context("no output")?).lines().next_line().await?;
        line.with_context(|| format!("{} did not start", self.name))
    }

    /// Waits until a service says where it listens.
    pub(crate) async fn address(&mut self) -> Result<ServiceAddress> {
        Ok(self.first_line().await?.split(' ').nth(1).unwrap_or_default().parse()?)
    }

    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        ticks(&self.read("stat")?, PROCESS_COLUMNS)
    }

    /// The most that has been resident since it started.
    pub(crate) fn peak_mb(&self) -> Result<f64> {
        let status = self.read("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let line = line.with_context(|| format!("{} has stopped", self.name))?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1.024 / 1_000.0)
    }

    fn read(&self, file: &str) -> Result<String> {
        let id = self.child.id().with_context(|| format!("{} has stopped", self.name))?;
        Ok(fs::read_to_string(format!("/proc/{id}/{file}"))?)
    }
}

/// Runs a command to its end, and returns what it printed.
pub(crate) async fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().await?;
    ensure!(output.status.success(), "{:?}: {}", command.as_std(), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Of every process and the kernel, on every core.
pub(crate) fn machine_cpu_time() -> Result<Duration> {
    ticks(&fs::read_to_string("/proc/stat")?, MACHINE_COLUMNS)
}

/// Of all the benchmark's own threads.
pub(crate) fn own_cpu_time() -> Result<Duration> {
    ticks(&fs::read_to_string("/proc/self/stat")?, PROCESS_COLUMNS)
}

/// Of the calling thread.
pub(crate) fn thread_cpu_time() -> Result<Duration> {
    ticks(&fs::read_to_string("/proc/thread-self/stat")?, PROCESS_COLUMNS)
}

fn ticks(text: &str, columns: &[usize]) -> Result<Duration> {
    let words = text.split_whitespace().enumerate().filter(|(index, _)| columns.contains(index));
    Ok(TICK * words.map(|(_, word)| word.parse::<u32>()).sum::<Result<u32, _>>()?)
}
