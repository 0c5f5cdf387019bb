//! An action's path through the executor. Each step needs the evidence of the one before.
//!
//! ```text
//! receive   an envelope         ─▶ ActionRequest and StageClaims   (in `api/stages.rs`)
//! observe   records             ─▶ Observation
//! recheck   under the locks     ─▶ PolicyChecked + Approved + TokenAllows + WithinBudget + Unchanged
//! reserve   all five, by value  ─▶ Reservation, which only a commit gives
//! send      Reservation         ─▶ SystemReply
//! settle    SystemReply         ─▶ Outcome, and its receipt
//! ```
//!
//! `Executor::run_steps`, below, calls them in that order, and each has a file of its name. Parking (`park.rs`),
//! denying (`deny.rs`) and slowing down (`slow_down.rs`) are paths of their own. Whichever path a proposal takes, its
//! transaction starts with `screen.rs`.
#![doc = include_str!("skipping_a_step.md")]

mod advice;
mod auth;
mod checks;
mod deny;
mod locks;
mod lookups;
mod observe;
mod outcome;
mod park;
mod reason;
mod recheck;
mod reply;
mod request;
mod reserve;
mod screen;
mod send;
mod settle;
mod slow_down;
mod stage_report;
mod transition;
mod wait;

use std::sync::Arc;

use remit_connectors::lookups::LookupClient;
use remit_contract::decision::{Call, History};
use remit_policy::cedar::CedarPolicies;
use remit_policy::decision_point::DecisionPointClient;
use remit_types::outcome::{Denial, Outcome, ReasonCode, State};
use remit_types::time::Period;
use tokio::time::Instant;

pub(crate) use self::auth::ActionAuth;
pub use self::checks::{Approved, PolicyChecked, Stale, TokenAllows, Unchanged, WithinBudget};
use self::observe::Observer;
pub use self::reply::SystemReply;
pub(crate) use self::request::{ActionRequest, Intent, StageClaims, VerifiedCredential};
pub use self::reserve::{NotReserved, PassedChecks, RecheckResult, Reservation, UncommittedReservation, reserve};
pub use self::send::ActionSender;
pub(crate) use self::settle::settlement_plan;
pub(crate) use self::transition::is_allowed_transition;
use crate::error::Result;
use crate::store::ExecutorStore;

/// How many times stale records are read again even after the action's deadline has passed.
const MIN_RETRIES: u32 = 3;

/// The state that the action's path, recovery and the API share.
pub(crate) struct Executor {
    pub(crate) store: ExecutorStore,
    pub(crate) lookups: LookupClient,
    pub(crate) sender: ActionSender,
    pub(crate) cedar: Arc<CedarPolicies>,
    pub(crate) decision_point: Option<DecisionPointClient>,
}

impl Executor {
    /// Rechecks an action, and then parks or runs it as `claims` ask.
    pub(crate) async fn execute(&self, request: Arc<ActionRequest>, claims: Arc<StageClaims>) -> Result<Outcome> {
        let error = match self.run_steps(&request, &claims).await {
            Ok(outcome) => return Ok(outcome),
            Err(error) => error,
        };

        // An error this late tells the agent that the rules passed, so it gets a receipt and has a cost, like a denial.
        let Some(denial) = error.as_denial() else { return Err(error) };
        let outcome = self.deny(&request, denial).await?;

        // Recording it may turn up a real answer, such as that of a repeat. Otherwise the caller hears the error.
        let is_unanswered = outcome.state == State::PendingApproval
            || outcome.reason.as_ref().is_some_and(|reason| reason.code == ReasonCode::SystemUnavailable);
        if is_unanswered && !outcome.replayed { Err(error) } else { Ok(outcome) }
    }

    /// Runs the steps in order, and starts again from `observe` whenever the recheck finds the observation stale.
    async fn run_steps(&self, request: &Arc<ActionRequest>, claims: &Arc<StageClaims>) -> Result<Outcome> {
        let call = match request.parse_call(&self.store.context) {
            Ok(call) => call,
            Err(denial) => return self.deny(request, denial).await,
        };
        let deadline = Instant::now() + self.store.context.clock.real_wait(self.max_wait_for_objects(&call, claims));
        if let Some(denial) = self.sender.check_schema_drift(call.tool()).await {
            return self.deny(request, denial).await;
        }

        let store = &self.store;
        let observer = Observer {
            store,
            lookups: &self.lookups,
            cedar: &self.cedar,
            decision_point: self.decision_point.as_ref(),
        };
        let mut history: Option<History> = None;
        let mut retries = 0;
        loop {
            let observation = match observer.observe(request, claims, history.take()).await? {
                Ok(observation) => observation,
                Err(denial) => return self.deny(request, denial.at_recheck()).await,
            };
            let objects = observation.keys().objects.clone();
            let committed = store.recheck(request, claims, &call, observation, &self.cedar).await?;

            let stale = match Reservation::from_commit(committed) {
                Ok(reservation) => {
                    let (record, reply) = self.sender.send(reservation).await?;
                    return Ok(store.settle_with_retries(&request.lineage, record, reply).await);
                }
                Err(NotReserved::Answered(outcome)) => return store.wait_if_executing(request, *outcome).await,
                Err(NotReserved::Repeats(first)) => {
                    let outcome = store.outcome_of_repeat(&request.lineage, &first).await?;
                    return store.wait_if_executing(request, outcome).await;
                }
                Err(NotReserved::Stale(stale)) => stale,
            };

            // Nothing was decided, so it starts again: once its objects are free, or while it has time left.
            if let Stale::Busy(holders) = stale {
                if let Err(denial) = store.wait_until_free(&request.lineage, &objects, holders, deadline).await? {
                    return self.deny(request, denial).await;
                }
            } else if retries >= MIN_RETRIES && Instant::now() >= deadline {
                return self.deny(request, wait::held_by(Denial::object_busy(), &[])).await;
            } else if let Stale::History(found) = stale {
                history = Some(*found);
            }
            retries += 1;
        }
    }

    /// How long an action may wait for its objects. At most half of the credential's remaining life, so that there is
    /// time to recheck afterwards.
    fn max_wait_for_objects(&self, call: &Call<'_>, claims: &StageClaims) -> Period {
        let Intent::Run(credential) = &claims.intent else { return call.tool().timeout };
        let left = credential.expires_at.since(self.store.ledger.estimated_time());
        call.tool().timeout.min(Period::from_millis(left.millis() / 2))
    }

    /// Records a denial, unless the proposal turns out to be a repeat.
    async fn deny(&self, request: &Arc<ActionRequest>, denial: Denial) -> Result<Outcome> {
        let outcome = self.store.deny(request, denial).await?;
        self.store.wait_if_executing(request, outcome).await
    }
}
