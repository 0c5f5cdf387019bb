//! The executor's block, for a system that embeds the guard. `docs/token.md` specifies it for other languages.

use std::fmt;

use remit_contract::{Digest, SystemName, Timestamp, ToolName};
use sha2::{Digest as _, Sha256};

use super::block::Term;
use super::check::Check;
use super::{Block, Claim, FactTerms};
use crate::Service;

pub const PERMIT_HEADER: &str = "remit-permit";
/// In the answer to a reconcile query: this idempotency key has had no effect, and never will.
pub const CLOSED_HEADER: &str = "remit-closed";
/// In the answer to a reconcile query: the action whose effect this is.
pub const ACTION_HEADER: &str = "remit-action";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permit {
    pub audience: SystemName,
    pub operation: ToolName,
    pub request: Digest,
    /// The names of those that `request` covers, in its order.
    pub headers: Vec<String>,
    /// `None` for a read.
    pub idempotency_key: Option<String>,
    pub expires_at: Timestamp,
}

/// A request as it crosses the wire.
#[derive(Debug)]
pub struct WireRequest<'a> {
    pub method: &'a str,
    /// The path and query.
    pub target: &'a str,
    /// One entry for each value.
    pub headers: Vec<(&'a str, &'a [u8])>,
    pub body: &'a [u8],
}

impl WireRequest<'_> {
    /// No part but the body can hold a line break, so no two requests run together.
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

    fn block(&self) -> Block<'_> {
        Block {
            name: "permit",
            terms: vec![
                Term::text(&self.audience),
                Term::text(&self.operation),
                Term::text(self.request),
                Term::Text(self.headers.join(" ")),
                Term::Text(self.idempotency_key.clone().unwrap_or_default()),
                Term::Time(self.expires_at),
            ],
            checks: vec![Check::RequestBytes(self.request), Check::Before(self.expires_at)],
        }
    }

    fn read(terms: &mut FactTerms) -> Option<Self> {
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
