//! One-time links, for a Remit on one machine that has made up its people's keys.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use remit_evidence::person::PersonKey;
use remit_service::random::random_bytes;
use remit_types::digest::Digest;
use remit_types::limits;

/// Uses a code up, and gives the key of whoever it was made for.
pub type RedeemCode = Box<dyn Fn(&Digest) -> Option<PersonKey> + Send + Sync>;

/// The sessions that one-time links have opened.
pub struct LoginLinks {
    redeem: RedeemCode,
    /// The keys stay here, since every server on this machine is sent the browser's cookies.
    sessions: Mutex<Sessions>,
}

type Sessions = HashMap<Digest, LinkSession>;

struct LinkSession {
    key: PersonKey,
    ends_at: Instant,
}

impl LoginLinks {
    /// With no sessions yet.
    pub fn new(redeem: RedeemCode) -> Self {
        Self { redeem, sessions: Mutex::default() }
    }

    /// Uses `code` up, and gives the id of a new session. `None` if the code is unknown, used or too old.
    pub(crate) fn begin(&self, code: &Digest) -> Option<Digest> {
        let key = (self.redeem)(code)?;
        let id = Digest(random_bytes());
        self.sessions().insert(id, LinkSession { key, ends_at: Instant::now() + limits::LOGIN_LIFETIME.duration() });
        Some(id)
    }

    pub(crate) fn key_of(&self, session: &Digest) -> Option<PersonKey> {
        self.sessions().get(session).map(|session| session.key.clone())
    }

    pub(crate) fn end(&self, session: &Digest) {
        self.sessions().remove(session);
    }

    fn sessions(&self) -> MutexGuard<'_, Sessions> {
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        sessions.retain(|_, session| Instant::now() < session.ends_at);
        sessions
    }
}

impl std::fmt::Debug for LoginLinks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LoginLinks").finish_non_exhaustive()
    }
}
