//! What one run under load achieves, and what it costs.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::load::OfferedLoad;
use crate::machine::Machine;
use crate::process::{self, ChildProcess};
use crate::statistics::{median, milliseconds, percentile};
use crate::targets::Target;

/// The figures of one run. Each cost is for one call that was served.
#[derive(Serialize)]
pub(crate) struct Figures {
    pub(crate) served: usize,
    pub(crate) per_second: f64,
    pub(crate) p50_ms: f64,
    pub(crate) p99_ms: f64,
    pub(crate) refused_per_second: f64,
    pub(crate) refusal_p50_ms: f64,
    /// Of the whole machine.
    pub(crate) cpu_ms: f64,
    /// Of the target's own processes.
    pub(crate) own_cpu_ms: f64,
    /// Of each part of the machine.
    pub(crate) cpu_ms_of: BTreeMap<String, f64>,
    /// Of PostgreSQL's write-ahead log.
    pub(crate) logged_kb: f64,
    /// Of the largest process, since it started.
    pub(crate) peak_mb: f64,
    /// Present if the database was behind a relay.
    #[serde(flatten)]
    pub(crate) relayed: Option<RelayFigures>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct RelayFigures {
    /// The whole round trip to the database, just before the run.
    pub(crate) ping_ms: f64,
    /// The delay that the relay really added during the run.
    pub(crate) delay_ms: f64,
    pub(crate) round_trips: f64,
}

/// CPU time so far, in milliseconds.
struct CpuTimes {
    machine: f64,
    of_process: BTreeMap<String, f64>,
    callers: f64,
    relay: f64,
}

impl Figures {
    /// Offers the load for `span`.
    pub(crate) async fn of(machine: &Machine, target: &dyn Target, load: OfferedLoad, span: Duration) -> Result<Self> {
        let logged_before = machine.postgres.wal_kb().await?;
        let cpu_before = CpuTimes::now(target.processes())?;
        let began_at = Instant::now();
        let calls = load.offer(target, span).await?;
        let seconds = began_at.elapsed().as_secs_f64();
        let cpu = CpuTimes::now(target.processes())?.since(&cpu_before);
        let logged_kb = machine.postgres.wal_kb().await? - logged_before;

        ensure!(!calls.served_ms.is_empty(), "nothing was served");
        let served = calls.served_ms.len() as f64;
        let peaks = target.processes().iter().map(ChildProcess::peak_mb).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            served: calls.served_ms.len(),
            per_second: served / seconds,
            p50_ms: median(calls.served_ms.clone()),
            p99_ms: percentile(calls.served_ms, 99),
            refused_per_second: calls.refused_ms.len() as f64 / seconds,
            refusal_p50_ms: median(calls.refused_ms),
            cpu_ms: cpu.machine / served,
            own_cpu_ms: cpu.of_process.values().sum::<f64>() / served,
            cpu_ms_of: cpu.parts().into_iter().map(|(part, time)| (part, time / served)).collect(),
            logged_kb: logged_kb / served,
            peak_mb: peaks.into_iter().fold(0.0, f64::max),
            relayed: None,
        })
    }
}

impl CpuTimes {
    fn now(processes: &[ChildProcess]) -> Result<Self> {
        let mut of_process = BTreeMap::new();
        for process in processes {
            *of_process.entry(process.name.clone()).or_default() += milliseconds(process.cpu_time()?);
        }
        // The callers and the backend share this thread, and the other threads are the relay's.
        let callers = milliseconds(process::thread_cpu_time()?);
        let relay = milliseconds(process::own_cpu_time()?) - callers;
        Ok(Self { machine: milliseconds(process::machine_cpu_time()?), of_process, callers, relay })
    }

    fn since(mut self, before: &Self) -> Self {
        self.machine -= before.machine;
        self.callers -= before.callers;
        self.relay = f64::max(self.relay - before.relay, 0.0);
        for (time, earlier) in self.of_process.values_mut().zip(before.of_process.values()) {
            *time -= earlier;
        }
        self
    }

    /// They add up to the machine's.
    fn parts(self) -> BTreeMap<String, f64> {
        let mut parts = self.of_process;
        parts.insert("callers and backend".to_owned(), self.callers);
        parts.insert("relay".to_owned(), self.relay);
        parts.insert("PostgreSQL and the rest".to_owned(), self.machine - parts.values().sum::<f64>());
        parts
    }
}
