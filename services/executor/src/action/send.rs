//! Send: the only way to a system's write.

use std::sync::Arc;

use remit_connectors::{Access, Calls, Expected, Reply, Warrant};
use remit_contract::{Denial, Json, OperationTemplate, Request, Shape, Tool, limits};
use remit_ledger::ActionRecord;
use remit_stage::{Context, Trace};
use tokio::time::timeout;

use super::auth::Sending;
use super::reserve::Sendable;
use super::{ActionAuth, Reservation, SystemReply};
use crate::ExecutorError;
use crate::error::Result;

/// Holds the credentials that can write, and lets nothing else of the executor reach them.
#[derive(Debug)]
pub struct Sender {
    context: Arc<Context>,
    calls: Calls,
}

impl Sender {
    pub(crate) fn new(context: Arc<Context>, calls: Calls) -> Self {
        Self { context, calls }
    }

    /// It takes the reservation, so it cannot send twice. Gives the action as it was reserved, and what came back.
    pub async fn send(&self, reservation: Reservation) -> Result<(Arc<ActionRecord>, SystemReply)> {
        let Sendable { lineage, record, request, chain, deadline } = reservation.into_sendable();
        let reserved = record.reserved.as_ref().ok_or(ExecutorError::Inconsistent("this action was never reserved"))?;
        let idempotency_key = record.entry.idempotency_key.as_deref();
        let sending = Sending { chain: &chain, idempotency_key, by: reserved.send_by, deadline };
        let auth = ActionAuth::new(&self.context, &lineage, record.id(), &reserved.tool, Some(sending))?;
        let tool = &auth.grant.tool;
        let expected = match tool.returns.shape {
            Shape::Record => Expected::Record,
            Shape::Rows { .. } => Expected::Rows { most: reserved.room.rows },
            Shape::Text => Expected::Text,
        };
        let access = match idempotency_key {
            Some(idempotency_key) => Access::Write { idempotency_key, expected },
            None => Access::Read(expected),
        };

        tracing::debug!(action = %record.id(), system = %tool.call.system, "sending");
        let stopwatch = self.context.clock.stopwatch();
        let reply = if auth.is_in_time() {
            let sent = self.calls.send(&request, access, Some(&auth), Some(reserved.room.time));
            Trace::call(tool.call.system.to_string(), sent).await
        } else {
            Reply::too_late()
        };
        if reply.is_given_up && idempotency_key.is_some() {
            let action = record.id();
            tracing::error!(alert = "answer_not_recorded", %action, "there was no memory to read a write's reply");
        }
        let outcomes = tool.write.as_ref().and_then(|write| write.outcomes.as_ref());
        let reply = SystemReply::of(reply, outcomes, tool, &reserved.room, stopwatch.elapsed());
        Ok((record.clone(), reply))
    }

    /// Sends a reconcile query, which changes nothing.
    pub(crate) async fn ask(&self, query: &Request, auth: Option<&ActionAuth<'_>>) -> Reply {
        self.calls.send(query, Access::Lookup, auth.map(|auth| auth as &dyn Warrant), None).await
    }

    /// The denial, if an MCP server's tool is no longer the one that was reviewed.
    /// A server that lists nothing has not drifted. Its call fails later, unsent.
    pub(super) async fn drift(&self, tool: &Tool) -> Option<Denial> {
        let OperationTemplate::Mcp(pinned) = &tool.call.operation else { return None };
        let patience = limits::CREDENTIAL_LIFETIME.duration() / 2;
        let found = timeout(patience, self.calls.schema_of(&tool.call.system, &pinned.tool)).await.ok()?.ok()?;
        if found == Some(pinned.schema) {
            return None;
        }
        tracing::error!(alert = "tool_drifted", tool = %tool.name, "review it with `remit import mcp`");
        let values =
            [("its server has".to_owned(), found.map_or(Json::Null, |digest| Json::String(digest.to_string())))];
        Some(Denial::drifted(&tool.name).explained("call", format!("schema: {}", pinned.schema), values.into()))
    }
}
