//! Observe: reads the records again, before any lock is taken.

use std::sync::Arc;

use remit_contract::decision::{Action, History, LedgerKeys};
use remit_contract::{Denial, Facts, OutsideDecision, Timestamp, limits};
use remit_ledger::{Position, Query};

use super::{ActionRequest, StageClaims};
use crate::error::Result;
use crate::{Executor, ExecutorError};

/// Records that the executor has read for itself, on which an action's rules have passed.
#[derive(Debug)]
pub(super) struct Observation {
    since: Position,
    facts: Facts,
    keys: LedgerKeys,
    outside: Option<OutsideDecision>,
}

impl Observation {
    /// Where the ledger was before the first record was asked for.
    pub(super) fn since(&self) -> Position {
        self.since
    }

    pub(super) fn facts(&self) -> &Facts {
        &self.facts
    }

    /// As the action looked then. They say what to lock and to load.
    pub(super) fn keys(&self) -> &LedgerKeys {
        &self.keys
    }

    /// What the decision point said, if the executor has asked it.
    pub(super) fn outside(&self) -> Option<&OutsideDecision> {
        self.outside.as_ref()
    }
}

impl Executor {
    /// `history` is what an earlier recheck found.
    ///
    /// Most calls ask for the same records whatever their task has done, and the recheck reads the history anyway. So
    /// the ledger is asked first only where that makes a difference, or before anybody is told of the action or denied.
    pub(super) async fn observe(
        &self,
        request: &Arc<ActionRequest>,
        claims: &StageClaims,
        history: Option<History>,
    ) -> Result<Result<Observation, Denial>> {
        let since = self.store.ledger.last_seen();
        let now = self.store.ledger.estimated_time();
        let call = match request.read(&self.store.context) {
            Ok(call) => call,
            Err(denial) => return Ok(Err(denial)),
        };
        let has_waited = !request.votes.is_empty();
        if history.is_none() && !call.depends_on_history() && !has_waited && self.outside.is_none() {
            let presumed = History::default();
            if presumed.require_live(&request.lineage, now).is_ok()
                && let (facts, Ok(action)) = self.lookups.settle(|facts| call.judge(&presumed, facts, now)).await?
            {
                return Ok(Ok(Observation { since, facts, keys: call.keys_of(&action), outside: None }));
            }
        }

        let history = match history {
            Some(history) => history,
            None => self.read_history(request, Query::default().history_for(&call)).await?,
        };
        if let Err(denial) = history.require_live(&request.lineage, now) {
            return Ok(Err(denial));
        }
        let call = call.under(&*self.cedar);
        let (facts, action) = match self.lookups.settle(|facts| call.judge(&history, facts, now)).await? {
            (facts, Ok(action)) => (facts, action),
            (_, Err(denial)) => return Ok(Err(denial)),
        };
        let outside = self.consult_outside(request, claims, &action, now).await?;
        Ok(outside.map(|outside| Observation { since, facts, keys: call.keys_of(&action), outside }))
    }

    async fn read_history(&self, request: &Arc<ActionRequest>, query: Query) -> Result<History> {
        let tenant = &request.lineage.task().tenant;
        let request = request.clone();
        let history = self.store.ledger.view(Some(tenant), query, move |view| {
            let call = request.read_by_terms().ok_or(ExecutorError::Inconsistent("a call cannot be read again"))?;
            Ok(view.history_for(&call)?)
        });
        history.await
    }

    /// The policy stage's word stands only while it is fresh, and not after a wait for votes.
    async fn consult_outside(
        &self,
        request: &ActionRequest,
        claims: &StageClaims,
        action: &Action,
        now: Timestamp,
    ) -> Result<Result<Option<OutsideDecision>, Denial>> {
        let Some(point) = &self.outside else { return Ok(Ok(None)) };
        let is_fresh = |reported: &OutsideDecision| reported.allowed && now < reported.at + limits::CREDENTIAL_LIFETIME;
        if request.votes.is_empty() && claims.provisos.outside.as_ref().is_some_and(is_fresh) {
            return Ok(Ok(None));
        }
        Ok(point.consult(&request.proposal.id, &request.lineage, action, now).await?.map(Some))
    }
}
