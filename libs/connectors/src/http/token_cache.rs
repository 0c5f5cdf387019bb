//! The access tokens that a system's OAuth server has given, while they may be used again.

use std::time::Instant;

use remit_types::cache::Cache;
use remit_types::limits;
use secrecy::{ExposeSecret, SecretString};

/// The client's own tokens, by scope. An exchanged token serves one request, and is not kept.
#[derive(Debug)]
pub(super) struct AccessTokenCache(Cache<String, CachedToken>);

#[derive(Clone, Debug)]
struct CachedToken {
    token: SecretString,
    reuse_until: Instant,
}

impl AccessTokenCache {
    pub(super) fn get(&self, scope: &String, now: Instant) -> Option<SecretString> {
        let cached = self.0.get(scope)?;
        (now < cached.reuse_until).then_some(cached.token)
    }

    pub(super) fn insert(&self, scope: String, token: SecretString, reuse_until: Instant) {
        let bytes = scope.len() + token.expose_secret().len();
        self.0.replace(scope, CachedToken { token, reuse_until }, bytes);
    }

    pub(super) fn clear(&self) {
        self.0.retain(|_| false);
    }
}

impl Default for AccessTokenCache {
    fn default() -> Self {
        Self(Cache::new(limits::CACHE_BYTES))
    }
}
