//! Send: the only way to a system's write.

use std::sync::Arc;

use remit_connectors::access::{ExpectedShape, SystemAccess};
use remit_connectors::auth::RequestAuth;
use remit_connectors::calls::ToolClient;
use remit_connectors::reply::RawReply;
use remit_contract::language::request::{OperationTemplate, SystemRequest};
use remit_contract::terms::returns::ResultShape;
use remit_contract::terms::tool::Tool;
use remit_ledger::action::ActionRecord;
use remit_service::context::ServiceContext;
use remit_service::trace::Trace;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::outcome::Denial;
use tokio::time::timeout;

use super::auth::{ActionAuth, PermitInputs};
use super::reply::SystemReply;
use super::reserve::{Reservation, ReservedAction};
use crate::error::{ExecutorError, Result};

/// Holds the credentials that can write, and lets nothing else of the executor reach them.
#[derive(Debug)]
pub struct ActionSender {
    context: Arc<ServiceContext>,
    calls: ToolClient,
}

impl ActionSender {
    pub(crate) fn new(context: Arc<ServiceContext>, calls: ToolClient) -> Self {
        Self { context, calls }
    }

    /// Sends a reserved action, and returns its record and the classified reply. It consumes the reservation, so that
    /// no action can be sent twice.
    pub async fn send(&self, reservation: Reservation) -> Result<(Arc<ActionRecord>, SystemReply)> {
        let ReservedAction { lineage, record, request, chain, deadline } = reservation.into_action();
        let reserved = record.reserved.as_ref().ok_or(ExecutorError::Inconsistent("this action was never reserved"))?;
        let idempotency_key = record.entry.idempotency_key.as_deref();
        let permit_inputs = PermitInputs { chain: &chain, idempotency_key, send_by: reserved.send_by, deadline };
        let auth = ActionAuth::new(&self.context, &lineage, record.id(), &reserved.tool, Some(permit_inputs))?;
        let tool = &auth.grant.tool;

        let expected = match tool.returns.shape {
            ResultShape::Record => ExpectedShape::Record,
            ResultShape::Rows { .. } => ExpectedShape::Rows { max_rows: reserved.result_limits.rows },
            ResultShape::Text => ExpectedShape::Text,
        };
        let access = match idempotency_key {
            Some(idempotency_key) => SystemAccess::Write { idempotency_key, expected },
            None => SystemAccess::Read(expected),
        };

        tracing::debug!(action = %record.id(), system = %tool.call.system, "sending");
        let stopwatch = self.context.clock.stopwatch();
        let reply = if auth.is_in_time() {
            let sent = self.calls.send(&request, access, Some(&auth), Some(reserved.result_limits.time));
            Trace::client_span(tool.call.system.to_string(), sent).await
        } else {
            RawReply::too_late()
        };
        if reply.ran_out_of_memory && idempotency_key.is_some() {
            let action = record.id();
            tracing::error!(alert = "answer_not_recorded", %action, "there was no memory to read a write's reply");
        }
        let reply = SystemReply::classify(reply, tool.outcomes(), tool, &reserved.result_limits, stopwatch.elapsed());
        Ok((record.clone(), reply))
    }

    /// Sends a reconcile query, which changes nothing.
    pub(crate) async fn send_reconcile_query(&self, query: &SystemRequest, auth: Option<&ActionAuth<'_>>) -> RawReply {
        self.calls.send(query, SystemAccess::Lookup, auth.map(|auth| auth as &dyn RequestAuth), None).await
    }

    /// Returns a denial if an MCP server's tool no longer has the schema that the bundle pins. A server that does not
    /// answer has not drifted: its call fails later, unsent.
    pub(super) async fn check_schema_drift(&self, tool: &Tool) -> Option<Denial> {
        let OperationTemplate::Mcp(pinned) = &tool.call.operation else { return None };
        let max_wait = limits::CREDENTIAL_LIFETIME.duration() / 2;
        let found = timeout(max_wait, self.calls.listed_tool(&tool.call.system, &pinned.tool)).await.ok()?.ok()?;
        if found.as_ref().is_some_and(|listed| listed.has_schema(pinned.schema)) {
            return None;
        }
        tracing::error!(alert = "tool_drifted", tool = %tool.name, "review it with `remit import mcp`");
        let found = found.map_or(Json::Null, |listed| Json::String(listed.digest.to_string()));
        let rule = format!("schema: {}", pinned.schema);
        let values = [("its server has".to_owned(), found)];
        Some(Denial::tool_schema_changed(&tool.name).with_explanation("call", rule, values.into()))
    }
}
