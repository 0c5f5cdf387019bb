//! The executor's block, for a system that embeds the guard. `docs/token.md` specifies it for other languages.

use std::fmt;

use remit_types::digest::Digest;
use remit_types::names::{SystemName, ToolName};
use remit_types::time::Timestamp;
use sha2::{Digest as _, Sha256};

use super::block::{FactReader, FactTerm, TokenBlock};
use super::check::TokenCheck;
use super::claims::Claim;
use crate::service::Service;

/// The header in which a guarded system gets the sealed token.
pub const PERMIT_HEADER: &str = "remit-permit";
/// In the answer to a reconcile query: this idempotency key has had no effect, and never will.
pub const CLOSED_HEADER: &str = "remit-closed";
/// In the answer to a reconcile query: the action whose effect this is.
pub const ACTION_HEADER: &str = "remit-action";

/// The executor's claim: these very bytes may be sent to this system until this time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permit {
    /// The only system that may accept it.
    pub audience: SystemName,
    /// The tool that is called.
    pub operation: ToolName,
    /// The [`WireRequest::digest`] of the request.
    pub request: Digest,
    /// The names of the headers that `request` covers, in its order.
    pub headers: Vec<String>,
    /// `None` for a read.
    pub idempotency_key: Option<String>,
    /// From this time on, a guard refuses it.
    pub expires_at: Timestamp,
}

/// A request as it crosses the wire.
#[derive(Debug)]
pub struct WireRequest<'a> {
    /// The HTTP method, such as `POST`.
    pub method: &'a str,
    /// The path and query.
    pub target: &'a str,
    /// One entry for each value.
    pub headers: Vec<(&'a str, &'a [u8])>,
    /// The body. For gRPC, it includes the five-byte prefix.
    pub body: &'a [u8],
}

impl WireRequest<'_> {
    /// The digest that a permit signs. No part but the body can hold a line break, so no two requests have the same
    /// bytes.
    pub fn digest(&self) -> Digest {
        let mut hasher = Sha256::new_with_prefix(format!("{} {}\n", self.method, self.target));
        for (name, value) in &self.headers {
            hasher.update([name.as_bytes(), b": ", value, b"\n"].concat());
        }
        Digest(hasher.chain_update("\n").chain_update(self.body).finalize().into())
    }
}

impl Claim for Permit {
    const SIGNER: Service = Service::Executor;

    fn block(&self) -> TokenBlock<'_> {
        TokenBlock {
            name: "permit",
            terms: vec![
                FactTerm::text(&self.audience),
                FactTerm::text(&self.operation),
                FactTerm::text(self.request),
                FactTerm::Text(self.headers.join(" ")),
                FactTerm::Text(self.idempotency_key.clone().unwrap_or_default()),
                FactTerm::Time(self.expires_at),
            ],
            checks: vec![TokenCheck::RequestBytes(self.request), TokenCheck::Before(self.expires_at)],
        }
    }

    fn read(terms: &mut FactReader) -> Option<Self> {
        Some(Self {
            audience: terms.parse()?,
            operation: terms.parse()?,
            request: terms.parse()?,
            headers: terms.text()?.split_whitespace().map(str::to_owned).collect(),
            idempotency_key: Some(terms.text()?.to_owned()).filter(|key| !key.is_empty()),
            expires_at: terms.time()?,
        })
    }
}

impl fmt::Display for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "request {:.8} to {}, until {}", self.request, self.audience, self.expires_at)
    }
}
