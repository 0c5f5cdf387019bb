//! What the executor supplies to authenticate one request: the grant's rights, its tokens and its permit.

use std::fmt;

use remit_contract::terms::profile::CredentialRights;
use remit_contract::terms::tool::Tool;
use remit_evidence::token::WireRequest;
use remit_types::time::Period;

/// How one request of an action is authenticated, and until when it may be sent.
pub trait RequestAuth: fmt::Debug + Sync {
    /// The named credential and the OAuth scopes that the task's grant gives.
    fn rights(&self) -> &CredentialRights;

    /// The tool whose call it is. Of a large reply, only what that tool can use is parsed.
    fn tool(&self) -> Option<&Tool> {
        None
    }

    /// The subject token and the actor token, for an exchange at `server`.
    fn exchange_tokens(&self, server: &str) -> [String; 2];

    /// The sealed token for exactly this request.
    fn permit(&self, request: &WireRequest<'_>) -> Option<String>;

    /// How much longer the request may leave. `None` for a reconcile query, which may leave at any time.
    fn time_to_send(&self) -> Option<Period>;

    /// Whether the deadline for sending is still ahead, or there is none.
    fn is_in_time(&self) -> bool {
        self.time_to_send().is_none_or(|left| left > Period::default())
    }
}
