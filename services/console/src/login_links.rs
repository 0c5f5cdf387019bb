//! One-time links, for a Remit on one machine that has made up its people's keys.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use remit_evidence::person::PersonKey;
use remit_service::random::random_bytes;
use remit_types::digest::Digest;
use remit_types::limits;
use serde::Deserialize;

use crate::ConsoleState;
use crate::error::{PageError, PageResult};
use crate::visitor::BrowserSession;

/// Uses a code up, and gives the key of whoever it was made for.
pub type RedeemCode = Box<dyn Fn(&Digest) -> Option<PersonKey> + Send + Sync>;

/// The sessions that one-time links have opened.
pub struct LoginLinks {
    redeem: RedeemCode,
    /// The keys stay here, since every server on this machine is sent the browser's cookies.
    sessions: Mutex<Sessions>,
}

/// Each key, and when its session ends.
type Sessions = HashMap<Digest, (PersonKey, Instant)>;

#[derive(Deserialize)]
pub(crate) struct LinkQuery {
    code: Digest,
}

impl LoginLinks {
    /// With no sessions yet.
    pub fn new(redeem: RedeemCode) -> Self {
        Self { redeem, sessions: Mutex::default() }
    }

    pub(crate) fn key_of(&self, session: &Digest) -> Option<PersonKey> {
        self.sessions().get(session).map(|(key, _)| key.clone())
    }

    pub(crate) fn end(&self, session: &Digest) {
        self.sessions().remove(session);
    }

    fn sessions(&self) -> MutexGuard<'_, Sessions> {
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        sessions.retain(|_, (_, ends_at)| Instant::now() < *ends_at);
        sessions
    }
}

impl std::fmt::Debug for LoginLinks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Links").finish_non_exhaustive()
    }
}

pub(crate) async fn log_in(State(console): ConsoleState, Query(LinkQuery { code }): Query<LinkQuery>) -> PageResult {
    let links = console.links.as_ref().ok_or_else(PageError::not_found)?;
    let id = Digest(random_bytes());
    let spent = "This link has been used, or is too old. `remit link --as NAME` makes another";
    let key = (links.redeem)(&code).ok_or_else(|| PageError::new(StatusCode::UNAUTHORIZED, spent))?;
    links.sessions().insert(id, (key, Instant::now() + limits::LOGIN_LIFETIME.duration()));
    Ok((console.set_cookie(&BrowserSession::Link(id), limits::LOGIN_LIFETIME), Redirect::to("/")).into_response())
}
