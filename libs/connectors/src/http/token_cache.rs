//! The OAuth access tokens that may be used again.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use secrecy::SecretString;

use crate::lock;

/// The client's own tokens by scope, and until when each is used again. An exchanged one serves one request.
#[derive(Debug, Default)]
pub(super) struct AccessTokenCache(pub(super) Mutex<HashMap<String, (SecretString, Instant)>>);

impl AccessTokenCache {
    pub(super) fn clear(&self) {
        lock(&self.0).clear();
    }
}
