//! What the backend has served, so that each call can be confirmed.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use serde::Deserialize;

/// The address of the running backend, and the charges that calls have reached it for.
#[derive(Clone)]
pub(crate) struct FakeBackend {
    pub(crate) url: String,
    served: Arc<Mutex<HashSet<String>>>,
}

/// What the backend reads of a write's body.
#[derive(Deserialize)]
pub(super) struct WriteBody {
    pub(super) charge_id: String,
}

impl FakeBackend {
    pub(super) fn new(url: String) -> Self {
        Self { url, served: Arc::default() }
    }

    /// Whether a call has reached the backend for `charge`, which is then forgotten. A lookup is not a call.
    pub(crate) fn has_served(&self, charge: &str) -> bool {
        self.served().remove(charge)
    }

    /// As [`Self::has_served`], where anything else is an error.
    pub(crate) fn confirm(&self, charge: &str) -> Result<()> {
        ensure!(self.has_served(charge), "the backend never saw {charge}");
        Ok(())
    }

    pub(super) fn record(&self, charge: &str) {
        self.served().insert(charge.to_owned());
    }

    fn served(&self) -> MutexGuard<'_, HashSet<String>> {
        self.served.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
