//! What the executor brings to one request, beside the request.

use std::fmt;

use remit_contract::{Period, Rights, Tool};
use remit_evidence::token::WireRequest;

pub trait Warrant: fmt::Debug + Sync {
    fn rights(&self) -> &Rights;

    /// The tool whose call it is. Of a large reply, only what that tool can use is parsed.
    fn tool(&self) -> Option<&Tool> {
        None
    }

    /// The subject token and the actor token, for an exchange at `server`.
    fn parties(&self, server: &str) -> [String; 2];

    /// The sealed token for exactly this request.
    fn permit(&self, request: &WireRequest<'_>) -> Option<String>;

    /// How much longer the request may leave. `None` for a reconcile query, which may leave at any time.
    fn time_to_send(&self) -> Option<Period>;

    fn is_in_time(&self) -> bool {
        self.time_to_send().is_none_or(|left| left > Period::default())
    }
}
