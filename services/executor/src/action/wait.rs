//! Waiting for another action. A settlement in this replica ends the wait at once. One in any other is found by asking
//! the ledger, ever less often, since a pooler would not pass a notification on.

use std::sync::Arc;
use std::time::Duration;

use remit_contract::decision::Object;
use remit_contract::task::lineage::Lineage;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::json::Json;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, Outcome, State};
use tokio::time::{Instant, timeout_at};

use super::request::ActionRequest;
use crate::error::{ExecutorError, Result};
use crate::store::{ExecutorStore, SettlementNotifier, count_repeat};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Pauses that double in length, up to a deadline.
struct Backoff {
    pause: Duration,
    deadline: Instant,
}

impl ExecutorStore {
    /// Waits until no action holds `objects`. Returns a denial if they are still held at `deadline`.
    pub(super) async fn wait_until_free(
        &self,
        lineage: &Lineage,
        objects: &[Object],
        mut holders: Vec<ActionId>,
        deadline: Instant,
    ) -> Result<Result<(), Denial>> {
        let keys = Arc::new(Vec::from_iter(objects.iter().flat_map(Object::keys)));
        let mut backoff = Backoff::until(deadline);
        while let Some(holder) = holders.first() {
            if !backoff.wait_for(&self.notifier, holder).await {
                let is_for_operator = self.any_needs_operator(lineage, &holders).await?;
                let denial = if is_for_operator { Denial::object_held_for_operator() } else { Denial::object_busy() };
                return Ok(Err(held_by(denial, &holders)));
            }
            let reads = ReadSet::default().objects(keys.iter().copied());
            let keys = keys.clone();
            let tenant = Some(&lineage.task().tenant);
            holders = self.ledger.view(tenant, reads, move |view| view.holders(keys.iter().copied())).await?;
        }
        Ok(Ok(()))
    }

    /// If `outcome` says that another request is still executing the action, waits for it up to the tool's timeout.
    /// Also counts a repeat in the metrics.
    pub(crate) async fn wait_if_executing(&self, request: &ActionRequest, outcome: Outcome) -> Result<Outcome> {
        let lineage = &request.lineage;
        if outcome.replayed {
            count_repeat(lineage, &request.proposal.tool);
        }
        if outcome.state != State::Executing {
            return Ok(outcome);
        }
        let Some(action) = &outcome.action else { return Ok(outcome) };

        let grant = lineage.own().terms.grants.get(request.proposal.tool.as_str());
        let max_wait = grant.map(|grant| grant.tool.timeout.duration()).unwrap_or_default();
        let mut backoff = Backoff::until(Instant::now() + max_wait);
        while backoff.wait_for(&self.notifier, action).await {
            if self.state_of(lineage, action).await? != Some(State::Executing) {
                return match self.outcome(lineage, action).await {
                    Err(ExecutorError::NoMemory) => Ok(outcome),
                    settled => Ok(Outcome { replayed: outcome.replayed, ..settled? }),
                };
            }
        }
        Ok(outcome)
    }

    async fn any_needs_operator(&self, lineage: &Lineage, actions: &[ActionId]) -> Result<bool, LedgerError> {
        let reads = actions.iter().fold(ReadSet::default(), ReadSet::action_state);
        let actions = actions.to_vec();
        let found = self.ledger.view(Some(&lineage.task().tenant), reads, move |view| {
            actions.iter().try_fold(false, |found, action| Ok(found || view.needs_operator(action)?))
        });
        found.await
    }

    async fn state_of(&self, lineage: &Lineage, action: &ActionId) -> Result<Option<State>, LedgerError> {
        let reads = ReadSet::default().action_state(action);
        let action = action.clone();
        self.ledger.view(Some(&lineage.task().tenant), reads, move |view| view.action_state(&action)).await
    }
}

/// Completes the denial for objects that stay held, so that its receipt tells an operator which actions held them.
pub(super) fn held_by(denial: Denial, holders: &[ActionId]) -> Denial {
    let holders = Json::Array(holders.iter().map(|holder| Json::from(holder.as_str())).collect());
    denial.with_explanation("object", "one writer at a time", [("held by".to_owned(), holders)].into())
}

impl Backoff {
    fn until(deadline: Instant) -> Self {
        Self { pause: FIRST_PAUSE, deadline }
    }

    /// Waits until `action` settles in this replica, or it is time to ask the ledger. Returns false, at once, if the
    /// deadline has passed.
    async fn wait_for(&mut self, notifier: &SettlementNotifier, action: &ActionId) -> bool {
        let now = Instant::now();
        if now >= self.deadline {
            return false;
        }
        let wake_at = (now + self.pause).min(self.deadline);
        // Whether it was notified or timed out, the caller asks the ledger next.
        let _ = timeout_at(wake_at, notifier.subscribe(action).notified()).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        true
    }
}
