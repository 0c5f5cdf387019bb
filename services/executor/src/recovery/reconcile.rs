//! Asking a system what became of a write.

use remit_connectors::lookups::LookupError;
use remit_connectors::reply::RawReply;
use remit_contract::decision::{ReconcileAnswer, ReconcileQuery};
use remit_contract::terms::paging::Pager;
use remit_contract::terms::reconcile::OutcomeMapping;
use remit_ledger::action::{ActionRecord, ReservationRecord};
use remit_ledger::database::pool::ConnectionPurpose;
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use crate::action::{ActionAuth, Executor};
use crate::error::{ExecutorError, Result};

impl Executor {
    /// Asks the action's system what became of it. `None` while that cannot be told. `asked_at` is the ledger's time
    /// from before the query is sent.
    pub(super) async fn reconcile<'a>(
        &self,
        record: &ActionRecord,
        reserved: &'a ReservationRecord,
        auth: &ActionAuth<'_>,
        asked_at: Timestamp,
    ) -> Result<Option<(RawReply, Option<&'a OutcomeMapping>)>> {
        let Some((index, query)) = reserved.queries.iter().enumerate().find(|(_, query)| query.request().is_some())
        else {
            return Ok(None);
        };
        let answer = self.run_query(query, auth).await;
        let answer = answer.inspect_err(|error| tracing::warn!(action = %record.id(), %error, "cannot reconcile"))?;

        let problem = match answer {
            ReconcileAnswer::Record(reply) => return Ok(Some((reply, query.reconcile.outcomes.as_ref()))),
            ReconcileAnswer::Closed => {
                // If the system has acknowledged the write, it is the guard that has lost something.
                if !reserved.is_acknowledged {
                    return Ok(Some((RawReply::new(State::Rejected, "its guard has closed it unapplied"), None)));
                }
                "its guard has no record of what the system acknowledged".to_owned()
            }
            ReconcileAnswer::Absent => {
                // "Not found" frees a write only if its system never acknowledged it, and has had all its time.
                let is_past_settling = query.reconcile.settles_within.is_some() && asked_at >= reserved.given_up_by();
                if reserved.is_acknowledged || !is_past_settling {
                    return Ok(None);
                }
                if self.query_finds_known_action(reserved, index, auth).await? {
                    let reply = RawReply::new(State::FailedBeforeEffect, "it has no record of this action");
                    return Ok(Some((reply, None)));
                }
                "it finds nothing, and no committed action shows that it works".to_owned()
            }
            ReconcileAnswer::Unclear(problem) => problem,
        };
        tracing::warn!(action = %record.id(), problem, "its reconcile query settles nothing");
        Ok(None)
    }

    /// Whether the same query finds an action that is known to have committed. A mistyped path says "not found" too, so
    /// absence proves nothing until the query has found something.
    async fn query_finds_known_action(
        &self,
        reserved: &ReservationRecord,
        index: usize,
        auth: &ActionAuth<'_>,
    ) -> Result<bool> {
        let Some(kind) = reserved.query_kind else { return Ok(false) };
        let ledger = self.store.ledger.for_purpose(ConnectionPurpose::Jobs);
        let Some(committed) = ledger.latest_committed_of_kind(kind).await? else { return Ok(false) };
        let committed = ledger.action(&committed).await?;
        match committed.as_ref().and_then(|committed| committed.reserved.as_ref()?.queries.get(index)) {
            Some(query) => Ok(matches!(self.run_query(query, auth).await?, ReconcileAnswer::Record(_))),
            None => Ok(false),
        }
    }

    /// Follows a search from page to page, until it finds the write or the list ends.
    async fn run_query(&self, query: &ReconcileQuery, auth: &ActionAuth<'_>) -> Result<ReconcileAnswer<RawReply>> {
        let first = query.request().ok_or(ExecutorError::Inconsistent("a checked query cannot be built"))?;
        let tool = &auth.grant.tool;
        // A grant's credential and scopes are for its tool's own system, and must reach no other.
        let is_own_system = first.system == tool.call.system;
        let own_auth = if is_own_system { Some(auth) } else { None };
        let failed = |reply| LookupError { system: first.system.clone(), reply };

        let search = query.reconcile.search.as_ref();
        let mut pager =
            search.map(|search| Pager::new(&search.rows, search.more.as_ref(), search.next.as_ref(), &first).strict());
        let mut request = first.clone();
        let stopwatch = self.store.context.clock.stopwatch();
        loop {
            let reply = self.sender.send_reconcile_query(&request, own_auth).await;
            // Any other guard would close a key that it has never seen.
            if is_own_system && reply.closed_key.as_ref() == Some(&query.key) {
                return Ok(ReconcileAnswer::Closed);
            }
            if reply.action.as_ref().is_some_and(|done| done != auth.action.as_str()) {
                let problem = "its guard has another action under this key, so an operator must settle it";
                return Ok(ReconcileAnswer::Unclear(problem.to_owned()));
            }

            let is_vouched_for = reply.action.is_some() && search.is_none();
            let Some(page) = reply.into_record().map_err(failed)? else {
                return Ok(query.reconcile.when_not_found());
            };
            // A guard answers with what its handler gave, whatever that looks like.
            if is_vouched_for {
                return Ok(ReconcileAnswer::Record(page.as_reply_to_write(page.body.clone())));
            }
            let answer = query.reconcile.interpret(&page.body, &query.key, tool);
            let (ReconcileAnswer::Absent, Some(pager)) = (&answer, &mut pager) else {
                return Ok(answer.map(|record| page.as_reply_to_write(record)));
            };
            if page.has_flaws() {
                return Ok(ReconcileAnswer::Unclear("a page is not well-formed, and may hold the write".to_owned()));
            }
            match pager.after(page.as_page(), stopwatch.elapsed()) {
                Ok(Some(next)) => request = next,
                Ok(None) => return Ok(ReconcileAnswer::Absent),
                Err(problem) => return Ok(ReconcileAnswer::Unclear(problem.to_string())),
            }
        }
    }
}
