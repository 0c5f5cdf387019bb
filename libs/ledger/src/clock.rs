//! The ledger's clock: PostgreSQL's own, or for SQLite this machine's. Budget windows and expiry go by it alone.

use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use remit_contract::{Period, Timestamp};

type TimeSource = Box<dyn Fn() -> Timestamp + Send + Sync>;

#[derive(Default)]
pub(crate) struct LedgerClock {
    /// What the database last said, and when that arrived.
    last_reading: Mutex<Option<(Timestamp, Instant)>>,
    stand_in: OnceLock<TimeSource>,
}

impl LedgerClock {
    pub(crate) fn replace_with(&self, source: TimeSource) {
        self.stand_in.get_or_init(|| source);
    }

    pub(crate) fn is_replaced(&self) -> bool {
        self.stand_in.get().is_some()
    }

    /// Notes what the database has just said, and gives the time to decide by.
    pub(crate) fn read(&self, said: Timestamp) -> Timestamp {
        *self.last_reading.lock().unwrap_or_else(PoisonError::into_inner) = Some((said, Instant::now()));
        self.stand_in.get().map_or(said, |source| source())
    }

    /// The last reading, moved on by a monotonic clock. It is early by the time that the reading took to arrive.
    pub(crate) fn estimate(&self) -> Timestamp {
        if let Some(source) = self.stand_in.get() {
            return source();
        }
        match *self.last_reading.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((said, arrived_at)) => said + Period::from(arrived_at.elapsed()),
            None => Timestamp::from_millis(0),
        }
    }
}

impl fmt::Debug for LedgerClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LedgerClock").field("estimate", &self.estimate()).finish()
    }
}
