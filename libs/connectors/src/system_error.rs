//! Why a probe, a listing of tools or a webhook's request failed. A tool call has no such error: its failure is a reply.

use remit_types::names::SystemName;

use crate::http::error::RequestError;
use crate::mcp::error::SessionError;
use crate::reply::UnusableReply;

/// For each system, whether it could be reached, or why not.
pub type ProbeResults = Vec<(SystemName, Result<(), SystemError>)>;

/// A system gave no answer that can be used. Its text holds the whole cause, and is for the operator only: it may
/// name a file, or quote what a child process wrote to its standard error.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SystemError(pub(crate) SystemErrorKind);

#[derive(Debug, thiserror::Error)]
pub(crate) enum SystemErrorKind {
    #[error("{0}")]
    Http(RequestError),
    #[error("{0}")]
    Mcp(SessionError),
    #[error("{0}")]
    Sql(UnusableReply),
    #[error("it is not an MCP server")]
    NotMcp,
    #[error("nothing is listed by a stand-in")]
    StandIn,
}

impl SystemError {
    pub(crate) fn http(error: RequestError) -> Self {
        Self(SystemErrorKind::Http(error))
    }

    pub(crate) fn mcp(error: SessionError) -> Self {
        Self(SystemErrorKind::Mcp(error))
    }

    pub(crate) fn sql(error: UnusableReply) -> Self {
        Self(SystemErrorKind::Sql(error))
    }
}
