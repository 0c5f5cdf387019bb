//! Observe: reads the records again, before any lock is taken.

use std::sync::Arc;

use remit_connectors::lookups::LookupClient;
use remit_contract::decision::{Action, History, LedgerKeys};
use remit_contract::task::facts::Facts;
use remit_ledger::continuity::LogPosition;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_policy::cedar::CedarPolicies;
use remit_policy::decision_point::DecisionPointClient;
use remit_types::limits;
use remit_types::outcome::Denial;
use remit_types::policy_decision::ExternalDecision;
use remit_types::time::Timestamp;

use super::request::{ActionRequest, StageClaims};
use crate::error::{ExecutorError, Result};
use crate::store::ExecutorStore;

/// Records that the executor has read for itself, on which an action's rules have passed.
#[derive(Debug)]
pub(super) struct Observation {
    log_position: LogPosition,
    facts: Facts,
    keys: LedgerKeys,
    decision_point_answer: Option<ExternalDecision>,
}

impl Observation {
    /// Where the ledger was before the first record was asked for.
    pub(super) fn log_position(&self) -> LogPosition {
        self.log_position
    }

    pub(super) fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The action's ledger keys as they were when it was observed. They say what the recheck must lock and load.
    pub(super) fn keys(&self) -> &LedgerKeys {
        &self.keys
    }

    /// What the decision point said, if the executor has asked it.
    pub(super) fn decision_point_answer(&self) -> Option<&ExternalDecision> {
        self.decision_point_answer.as_ref()
    }
}

/// What observing reads from. It has no credential that can write.
pub(super) struct Observer<'a> {
    pub(super) store: &'a ExecutorStore,
    pub(super) lookups: &'a LookupClient,
    pub(super) cedar: &'a CedarPolicies,
    pub(super) decision_point: Option<&'a DecisionPointClient>,
}

impl Observer<'_> {
    /// Runs the rules, and reads each record that they ask for. `history` is what an earlier recheck found.
    pub(super) async fn observe(
        &self,
        request: &Arc<ActionRequest>,
        claims: &StageClaims,
        history: Option<History>,
    ) -> Result<Result<Observation, Denial>> {
        let log_position = self.store.ledger.last_seen_position();
        let now = self.store.ledger.estimated_time();
        let call = match request.parse_call(&self.store.context) {
            Ok(call) => call,
            Err(denial) => return Ok(Err(denial)),
        };

        // Most calls ask for the same records whatever their task has done, and the recheck reads the history anyway,
        // so they save a round trip here. The real history is read before the decision point is told, and before a
        // denial.
        let has_waited = !request.votes.is_empty();
        if history.is_none() && !call.depends_on_history() && !has_waited && self.decision_point.is_none() {
            let empty_history = History::default();
            if empty_history.require_live(&request.lineage, now).is_ok()
                && let (facts, Ok(action)) =
                    self.lookups.evaluate_with_facts(|facts| call.judge(&empty_history, facts, now)).await?
            {
                return Ok(Ok(Observation {
                    log_position,
                    facts,
                    keys: call.keys_of(&action),
                    decision_point_answer: None,
                }));
            }
        }

        let history = match history {
            Some(history) => history,
            None => self.read_history(request, ReadSet::default().history_for(&call)).await?,
        };
        if let Err(denial) = history.require_live(&request.lineage, now) {
            return Ok(Err(denial));
        }
        let call = call.with_policies(self.cedar);
        let (facts, judged) = self.lookups.evaluate_with_facts(|facts| call.judge(&history, facts, now)).await?;
        let action = match judged {
            Ok(action) => action,
            Err(denial) => return Ok(Err(denial)),
        };
        let decision_point_answer = match self.ask_decision_point(request, claims, &action, now).await? {
            Ok(answer) => answer,
            Err(denial) => return Ok(Err(denial)),
        };
        Ok(Ok(Observation { log_position, facts, keys: call.keys_of(&action), decision_point_answer }))
    }

    async fn read_history(&self, request: &Arc<ActionRequest>, reads: ReadSet) -> Result<History> {
        let tenant = &request.lineage.task().tenant;
        let request = request.clone();
        let history = self.store.ledger.view(Some(tenant), reads, move |view| {
            let call =
                request.parse_call_by_terms().ok_or(ExecutorError::Inconsistent("a call cannot be read again"))?;
            Ok(view.history_for(&call)?)
        });
        history.await
    }

    /// Asks the decision point again, unless the policy stage's report of its answer is fresh and the action has not
    /// waited for votes. The answer is `None` if it was not asked.
    async fn ask_decision_point(
        &self,
        request: &ActionRequest,
        claims: &StageClaims,
        action: &Action,
        now: Timestamp,
    ) -> Result<Result<Option<ExternalDecision>, Denial>> {
        let Some(decision_point) = self.decision_point else { return Ok(Ok(None)) };
        let is_fresh =
            |reported: &ExternalDecision| reported.allowed && now < reported.at + limits::CREDENTIAL_LIFETIME;
        if request.votes.is_empty() && claims.obligations.external.as_ref().is_some_and(is_fresh) {
            return Ok(Ok(None));
        }
        Ok(decision_point.decide(&request.proposal.id, &request.lineage, action, now).await?.map(Some))
    }
}
