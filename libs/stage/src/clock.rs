//! The time, as something that can be passed in.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use remit_contract::{Period, Timestamp};

/// Clones share one time.
#[derive(Clone, Debug)]
pub struct Clock {
    is_running: bool,
    added_ms: Arc<AtomicI64>,
}

/// Measures how long something takes, whatever happens to the time of day meanwhile.
#[derive(Debug)]
pub struct Stopwatch(Option<Instant>);

impl Clock {
    pub fn system() -> Self {
        Self { is_running: true, added_ms: Arc::default() }
    }

    /// A clock that moves only when it is advanced.
    pub fn stopped_at(instant: Timestamp) -> Self {
        Self { is_running: false, added_ms: Arc::new(instant.millis().into()) }
    }

    pub fn now(&self) -> Timestamp {
        let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).ok().filter(|_| self.is_running).unwrap_or_default();
        let elapsed_ms = i64::try_from(elapsed.as_millis()).unwrap_or(i64::MAX);
        Timestamp::from_millis(elapsed_ms.saturating_add(self.added_ms.load(Ordering::Relaxed)))
    }

    /// Nothing frees up while the clock stands still.
    pub fn worth_waiting(&self, period: Period) -> Duration {
        if self.is_running { period.duration() } else { Duration::ZERO }
    }

    /// It stands still if this clock does.
    pub fn stopwatch(&self) -> Stopwatch {
        Stopwatch(self.is_running.then(Instant::now))
    }

    pub fn advance(&self, period: Period) {
        self.added_ms.fetch_add(period.millis(), Ordering::Relaxed);
    }

    pub fn set_back(&self, period: Period) {
        self.added_ms.fetch_sub(period.millis(), Ordering::Relaxed);
    }
}

impl Stopwatch {
    pub fn elapsed(&self) -> Period {
        self.0.map(|start| start.elapsed().into()).unwrap_or_default()
    }
}
