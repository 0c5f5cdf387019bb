//! Asking a system what became of a write.

use remit_connectors::{LookupError, Reply};
use remit_contract::{Finding, Outcomes, Query, State, Timestamp};
use remit_ledger::{ActionRecord, Purpose, Reserved};

use crate::action::ActionAuth;
use crate::error::Result;
use crate::{Executor, ExecutorError};

impl Executor {
    /// `None` while nothing can be said. `asked_at` is the ledger's time from before the query is sent.
    pub(super) async fn reconcile<'a>(
        &self,
        record: &ActionRecord,
        reserved: &'a Reserved,
        auth: &ActionAuth<'_>,
        asked_at: Timestamp,
    ) -> Result<Option<(Reply, Option<&'a Outcomes>)>> {
        let Some((index, query)) = reserved.queries.iter().enumerate().find(|(_, query)| query.request().is_some())
        else {
            return Ok(None);
        };
        let may_be_absent =
            !reserved.is_acknowledged && query.reconcile.settles_within.is_some() && asked_at >= reserved.given_up_by();
        let finding = self.ask(query, auth).await;
        let problem = match finding
            .inspect_err(|error| tracing::warn!(action = %record.id(), %error, "cannot reconcile"))?
        {
            Finding::Record(found) => {
                let reply = Reply::new(State::Committed, "the reconcile query found its record").with_body(found);
                return Ok(Some((reply, query.reconcile.outcomes.as_ref())));
            }
            Finding::Closed if reserved.is_acknowledged => "its guard has no record of what the system acknowledged",
            Finding::Closed => {
                return Ok(Some((Reply::new(State::Rejected, "its guard has closed it unapplied"), None)));
            }
            Finding::Absent if !may_be_absent => return Ok(None),
            Finding::Absent => {
                if self.finds_a_witness(reserved, index, auth).await? {
                    return Ok(Some((Reply::new(State::FailedBeforeEffect, "it has no record of this action"), None)));
                }
                "it finds nothing, and no committed action shows that it works"
            }
            Finding::Unclear(problem) => problem,
        };
        tracing::warn!(action = %record.id(), problem, "its reconcile query settles nothing");
        Ok(None)
    }

    /// A mistyped path says "not found" too, so the query must show that it can find something.
    async fn finds_a_witness(&self, reserved: &Reserved, index: usize, auth: &ActionAuth<'_>) -> Result<bool> {
        let Some(kind) = reserved.query_kind else { return Ok(false) };
        let ledger = self.store.ledger.for_purpose(Purpose::Jobs);
        let Some(witness) = ledger.witness(kind).await? else { return Ok(false) };
        let witness = ledger.action(&witness).await?;
        match witness.as_ref().and_then(|witness| witness.reserved.as_ref()?.queries.get(index)) {
            Some(query) => Ok(matches!(self.ask(query, auth).await?, Finding::Record(_))),
            None => Ok(false),
        }
    }

    async fn ask(&self, query: &Query, auth: &ActionAuth<'_>) -> Result<Finding> {
        let request = query.request().ok_or(ExecutorError::Inconsistent("a checked query cannot be built"))?;
        let tool = &auth.grant.tool;
        // A grant's credential and scopes are for its tool's own system.
        let is_own_system = request.system == tool.call.system;
        let reply = self.sender.ask(&request, is_own_system.then_some(auth)).await;
        // Any other guard would close a key that it has never seen.
        if is_own_system && reply.closed_key.as_ref() == Some(&query.key) {
            return Ok(Finding::Closed);
        }
        if reply.action.as_ref().is_some_and(|done| done != auth.action.as_str()) {
            return Ok(Finding::Unclear("its guard has another action under this key, so an operator must settle it"));
        }
        let record = reply.into_record().map_err(|remark| LookupError::System { system: request.system, remark })?;
        Ok(query.read(record, tool))
    }
}
