//! The ledger's clock: PostgreSQL's own, or for SQLite this machine's. Budget windows and expiry go by it alone.

use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use remit_types::time::{Period, Timestamp};

type TimeSource = Box<dyn Fn() -> Timestamp + Send + Sync>;

/// Tracks the database's time between round trips, or stands in for it in a simulation.
#[derive(Default)]
pub(crate) struct LedgerClock {
    /// What the database last said, and when that arrived.
    last_reading: Mutex<Option<(Timestamp, Instant)>>,
    simulated: OnceLock<TimeSource>,
}

impl LedgerClock {
    pub(crate) fn simulate_with(&self, source: TimeSource) {
        self.simulated.get_or_init(|| source);
    }

    pub(crate) fn is_simulated(&self) -> bool {
        self.simulated.get().is_some()
    }

    /// Records the time that the database has just given, and returns the time to decide by.
    pub(crate) fn observe(&self, database_time: Timestamp) -> Timestamp {
        *self.last_reading.lock().unwrap_or_else(PoisonError::into_inner) = Some((database_time, Instant::now()));
        self.simulated.get().map_or(database_time, |source| source())
    }

    /// The last reading, moved on by a monotonic clock. It is early by the time that the reading took to arrive.
    pub(crate) fn estimate(&self) -> Timestamp {
        if let Some(source) = self.simulated.get() {
            return source();
        }
        match *self.last_reading.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((database_time, arrived_at)) => database_time + Period::from(arrived_at.elapsed()),
            None => Timestamp::from_millis(0),
        }
    }
}

impl fmt::Debug for LedgerClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LedgerClock").field("estimate", &self.estimate()).finish()
    }
}
