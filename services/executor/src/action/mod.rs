//! An action's path through the executor. Each step needs the evidence of the one before.
//!
//! ```text
//! receive   an envelope         ─▶ ActionRequest, StageClaims and Credential   (in `api/stages.rs`)
//! observe   records             ─▶ Observation
//! recheck   under the locks     ─▶ PolicyChecked + Approved + TokenAllows + WithinBudget + Unchanged
//! reserve   all five, by value  ─▶ Reservation, which only a commit gives
//! send      Reservation         ─▶ SystemReply
//! settle    SystemReply         ─▶ Outcome, and its receipt
//! ```
//!
//! Parking and denying are paths of their own.
#![doc = include_str!("skipping_a_step.md")]

mod auth;
mod checks;
mod deny;
mod lookups;
mod observe;
mod outcome;
mod park;
mod recheck;
mod reply;
mod request;
mod reserve;
mod screen;
mod send;
mod settle;
mod stage_report;
mod wait;

use std::sync::Arc;

use remit_contract::decision::{Call, History};
use remit_types::outcome::{Denial, Outcome, ReasonCode, State};
use remit_types::time::Period;
use tokio::time::Instant;

pub(crate) use self::auth::ActionAuth;
pub use self::checks::budget::WithinBudget;
pub use self::checks::objects::Unchanged;
pub use self::checks::policy::PolicyChecked;
pub use self::checks::token::TokenAllows;
pub use self::checks::votes::Approved;
pub use self::recheck::{NotReserved, RecheckResult, Stale};
pub use self::reply::SystemReply;
pub(crate) use self::request::{ActionRequest, Intent, StageClaims, VerifiedCredential};
pub use self::reserve::{Evidence, Reservation, UncommittedReservation, reserve};
pub use self::send::ActionSender;
pub(crate) use self::settle::{is_allowed_transition, settlement_plan};
pub(crate) use self::wait::SettlementNotifier;
use crate::Executor;
use crate::error::Result;

/// How many times stale records are read again even after the action's deadline has passed.
const MIN_RETRIES: u32 = 3;

impl Executor {
    /// Rechecks an action, and then parks or runs it as `claims` ask.
    pub(crate) async fn execute(&self, request: Arc<ActionRequest>, claims: Arc<StageClaims>) -> Result<Outcome> {
        let error = match self.run_steps(&request, &claims).await {
            Ok(outcome) => return Ok(outcome),
            Err(error) => error,
        };
        // Getting this far tells that the rules passed, so even no answer has its receipt and its cost.
        let Some(denial) = error.as_denial() else { return Err(error) };
        let outcome = self.deny(&request, denial).await?;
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
        let mut history: Option<History> = None;
        let mut retries = 0;
        loop {
            let observation = match self.observe(request, claims, history.take()).await? {
                Ok(observation) => observation,
                Err(denial) => return self.deny(request, denial.at_recheck()).await,
            };
            let objects = observation.keys().objects.clone();
            let committed = self.recheck(request, claims, &call, observation).await?;
            match Reservation::from_commit(committed) {
                Ok(reservation) => {
                    let (record, reply) = self.sender.send(reservation).await?;
                    return Ok(self.settle(&request.lineage, record, reply).await);
                }
                Err(NotReserved::Answered(outcome)) => return self.wait_if_executing(request, outcome).await,
                Err(NotReserved::Repeats(first)) => {
                    return self
                        .wait_if_executing(request, self.store.outcome_of_repeat(&request.lineage, &first).await?)
                        .await;
                }
                Err(NotReserved::Stale(Stale::Held(holders))) => {
                    if let Err(denial) = self.wait_until_free(&request.lineage, &objects, holders, deadline).await? {
                        return self.deny(request, denial).await;
                    }
                }
                Err(NotReserved::Stale(_)) if retries >= MIN_RETRIES && Instant::now() >= deadline => {
                    return self.deny(request, wait::object_busy(&[])).await;
                }
                Err(NotReserved::Stale(Stale::History(found))) => history = Some(*found),
                Err(NotReserved::Stale(Stale::Objects)) => {}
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
        self.wait_if_executing(request, self.store.deny(request, denial).await?).await
    }
}
