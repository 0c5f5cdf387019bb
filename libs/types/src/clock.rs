//! The one clock. Whatever decides by the time is given a [`Clock`] or a [`Timestamp`], so that tests can set it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::time::{Period, Timestamp};

/// The time of day. Tests and simulations stop or shift it. Clones share one time.
#[derive(Clone, Debug)]
pub struct Clock {
    is_running: bool,
    offset_ms: Arc<AtomicI64>,
}

/// Measures how long something takes, whatever happens to the time of day meanwhile.
#[derive(Debug)]
pub struct Stopwatch(Option<Instant>);

impl Clock {
    /// A clock that follows the operating system's.
    pub fn system() -> Self {
        Self { is_running: true, offset_ms: Arc::default() }
    }

    /// A clock that moves only when it is advanced.
    pub fn stopped_at(instant: Timestamp) -> Self {
        Self { is_running: false, offset_ms: Arc::new(instant.millis().into()) }
    }

    /// The current time, including any shift by [`Self::advance`] or [`Self::set_back`].
    pub fn now(&self) -> Timestamp {
        let base_ms = if self.is_running { Self::system_now().millis() } else { 0 };
        Timestamp::from_millis(base_ms.saturating_add(self.offset_ms.load(Ordering::Relaxed)))
    }

    /// The operating system's time, for what another machine has dated, such as a certificate.
    pub fn system_now() -> Timestamp {
        let millis = UNIX_EPOCH.elapsed().ok().and_then(|elapsed| i64::try_from(elapsed.as_millis()).ok());
        // If the time cannot be read, everything counts as expired.
        millis.map_or(Timestamp::never(), Timestamp::from_millis)
    }

    /// How long to really wait for `period` to pass. It is zero on a stopped clock, where waiting changes nothing.
    pub fn real_wait(&self, period: Period) -> Duration {
        if self.is_running { period.duration() } else { Duration::ZERO }
    }

    /// Starts a stopwatch, which stands still if this clock does.
    pub fn stopwatch(&self) -> Stopwatch {
        Stopwatch(self.is_running.then(Instant::now))
    }

    /// Moves this clock and its clones forward.
    pub fn advance(&self, period: Period) {
        self.offset_ms.fetch_add(period.millis(), Ordering::Relaxed);
    }

    /// Moves this clock and its clones back, as a correction of the machine's time would.
    pub fn set_back(&self, period: Period) {
        self.offset_ms.fetch_sub(period.millis(), Ordering::Relaxed);
    }
}

impl Stopwatch {
    /// The time since it was started. It is zero if its clock is stopped.
    pub fn elapsed(&self) -> Period {
        self.0.map(|start| start.elapsed().into()).unwrap_or_default()
    }
}
