//! Carrying an action out: everything that talks to systems, or waits.

use std::time::Duration;

use remit_connectors::{Access, Expected, Reply, Warrant};
use remit_contract::decision::{Call, Object};
use remit_contract::{
    ActionId, Denial, Json, Lineage, OperationTemplate, Outcome, OutsideDecision, Period, Reason, ReasonCode, Shape,
    State, Tool, limits,
};
use remit_ledger::Ahead;
use remit_stage::Trace;
use tokio::time::{Instant, sleep, timeout};

use crate::books::{Observation, Rechecked, Reservation};
use crate::ending::Ending;
use crate::error::Result;
use crate::warrant::{Errand, Sending};
use crate::{Case, Executor, ExecutorError, Intent, Order, meters};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Writing down what happened is worth waiting out a database restart for.
const SETTLE_ATTEMPTS: u32 = 20;
const SETTLE_RETRY: Duration = Duration::from_millis(500);

impl Executor {
    /// Rechecks an action, and then parks or runs it as `order` asks.
    pub(crate) async fn carry_out(&self, case: &Case, order: &Order<'_>) -> Result<Outcome> {
        let error = match self.try_to_carry_out(case, order).await {
            Ok(outcome) => return Ok(outcome),
            Err(error) => error,
        };
        // Getting this far tells that the rules passed, so even no answer has its receipt and its cost.
        let Some(denial) = error.as_denial() else { return Err(error) };
        let outcome = self.deny(case, denial).await?;
        let is_this = |reason: &Reason| reason.code == ReasonCode::SystemUnavailable;
        if !outcome.replayed
            && (outcome.state == State::PendingApproval || outcome.reason.as_ref().is_some_and(is_this))
        {
            return Err(error);
        }
        Ok(outcome)
    }

    async fn try_to_carry_out(&self, case: &Case, order: &Order<'_>) -> Result<Outcome> {
        let call = match Call::read(&case.lineage, &case.proposal, Some(&self.books.context.bundle.catalog)) {
            Ok(call) => call.under(&self.cedar),
            Err(denial) => return self.deny(case, denial).await,
        };
        let mut patience = call.tool().timeout;
        if let Intent::Run(pass) = &order.intent {
            patience = patience.min(Period::from_millis(pass.expires_at.since(self.books.now()).millis() / 2));
        }
        let deadline = Instant::now() + self.books.context.clock.worth_waiting(patience);
        if let Some(denial) = self.drift(call.tool()).await {
            return self.deny(case, denial).await;
        }
        let mut objects = Vec::new();
        loop {
            let observation = match self.observe(case, &call, order, &mut objects).await? {
                Ok(observation) => observation,
                Err(denial) => return self.deny(case, denial.at_recheck()).await,
            };
            match self.books.recheck(case, &call, &observation, order).await? {
                Rechecked::Answered(outcome) => return self.once_executed(case, outcome).await,
                Rechecked::Reserved(reservation) => return self.act(&case.lineage, *reservation, &order.intent).await,
                Rechecked::Stale if self.become_free(&objects, deadline).await? => {}
                Rechecked::Stale => return self.deny(case, self.busy(&objects).await?).await,
            }
        }
    }

    /// Records a denial, unless the proposal turns out to be a repeat.
    async fn deny(&self, case: &Case, denial: Denial) -> Result<Outcome> {
        self.once_executed(case, self.books.deny(case, denial).await?).await
    }

    /// The same, for a denial that an earlier stage reports.
    pub(crate) async fn deny_on_report(&self, case: &Case, reported: Denial) -> Result<Outcome> {
        self.once_executed(case, self.books.deny_on_report(case, reported).await?).await
    }

    pub(crate) async fn repeat(&self, case: &Case, first: &ActionId) -> Result<Outcome> {
        self.once_executed(case, self.books.repeat(case, first).await?).await
    }

    /// A server that lists nothing has not drifted. Its call fails later, unsent.
    async fn drift(&self, tool: &Tool) -> Option<Denial> {
        let OperationTemplate::Mcp(pinned) = &tool.call.operation else { return None };
        let patience = limits::CREDENTIAL_LIFETIME.duration() / 2;
        let found = timeout(patience, self.calls.schema_of(&tool.call.system, &pinned.tool)).await.ok()?.ok()?;
        (found != Some(pinned.schema)).then(|| {
            tracing::error!(alert = "tool_drifted", tool = %tool.name, "review it with `remit import mcp`");
            let values = [("its server has".to_owned(), found.map_or(Json::Null, |it| Json::String(it.to_string())))];
            Denial::drifted(&tool.name).explained("call", format!("schema: {}", pinned.schema), values.into())
        })
    }

    /// Reads the objects' versions and then the records, so that a write between the two is noticed later.
    async fn observe(
        &self,
        case: &Case,
        call: &Call<'_>,
        order: &Order<'_>,
        objects: &mut Vec<Object>,
    ) -> Result<Result<Observation, Denial>> {
        if objects.is_empty() {
            *objects = self.lookups.settle(|facts| call.objects(facts, self.books.now())).await?.1.unwrap_or_default();
        }
        let (mut ledger, now) = (self.books.ledger.read().await?, self.books.now());
        ledger
            .read_ahead(Ahead::default().object_versions(objects).history(&case.lineage).history_for(call, now))
            .await?;
        let versions = ledger.object_versions(objects).await?;
        let history = ledger.history(&case.lineage).await?;
        if let Err(denial) = history.require_live(&case.lineage, now) {
            return Ok(Err(denial));
        }
        let history = ledger.history_for(history, call, now).await?;
        drop(ledger);
        let (facts, judged) = self.lookups.settle(|facts| call.judge(&history, facts, now)).await?;
        let mut action = match judged {
            Ok(action) => action,
            Err(denial) => return Ok(Err(denial)),
        };
        // The policy stage's word stands only while it is fresh, and not after a wait for votes.
        let is_fresh = |it: &OutsideDecision| it.allowed && now < it.at + limits::CREDENTIAL_LIFETIME;
        let stands = case.votes.is_empty() && order.provisos.outside.as_ref().is_some_and(is_fresh);
        if let Some(point) = self.outside.as_ref().filter(|_| !stands) {
            match point.consult(call.id(), &case.lineage, &action, now).await? {
                Ok(decision) => action.ruling.outside = Some(decision),
                Err(denial) => return Ok(Err(denial)),
            }
        }
        objects.clone_from(&action.objects);
        Ok(Ok(Observation { versions, facts, action }))
    }

    async fn become_free(&self, objects: &[Object], deadline: Instant) -> Result<bool> {
        while Instant::now() < deadline {
            let versions = self.books.ledger.read().await?.object_versions(objects).await?;
            if versions.are_free() {
                return Ok(true);
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(false)
    }

    /// Tells an operator which actions are in the way.
    async fn busy(&self, objects: &[Object]) -> Result<Denial> {
        let versions = self.books.ledger.read().await?.object_versions(objects).await?;
        let holders = Json::Array(versions.holders().map(Json::from).collect());
        Ok(Denial::object_busy().explained("object", "one writer at a time", [("held by".to_owned(), holders)].into()))
    }

    /// Waits for an action that somebody else is executing, for as long as its system may take.
    async fn once_executed(&self, case: &Case, mut outcome: Outcome) -> Result<Outcome> {
        if outcome.replayed {
            meters::count_repeat(&case.lineage, &case.proposal.tool);
        }
        let grant = case.lineage.own().terms.grants.get(case.proposal.tool.as_str());
        let deadline = Instant::now() + grant.map(|grant| grant.tool.timeout.duration()).unwrap_or_default();
        while let (State::Executing, Some(id), true) = (outcome.state, &outcome.action, Instant::now() < deadline) {
            sleep(POLL_INTERVAL).await;
            outcome = Outcome { replayed: outcome.replayed, ..self.books.outcome(&case.lineage, id).await? };
        }
        Ok(outcome)
    }

    /// The only place from which a tool's request is sent. It takes the reservation, so it cannot send twice.
    async fn act(&self, lineage: &Lineage, reservation: Reservation, intent: &Intent<'_>) -> Result<Outcome> {
        let (record, reserved, tool) = (reservation.record(), reservation.reserved(), reservation.tool());
        let expected = match tool.returns.shape {
            Shape::Record => Expected::Record,
            Shape::Rows { .. } => Expected::Rows { most: reserved.room.rows },
            Shape::Text => Expected::Text,
        };
        let (idempotency_key, by) = (record.entry.idempotency_key.as_deref(), reserved.send_by);
        let Intent::Run(pass) = intent else {
            return Err(ExecutorError::Inconsistent("a waiting action was reserved"));
        };
        let sending = Some(Sending { chain: pass.chain, idempotency_key, by });
        let errand = Errand::new(&self.books.context, lineage, record.id(), &tool.name, sending)?;
        let access = match idempotency_key {
            Some(idempotency_key) => Access::Write { idempotency_key, expected },
            None => Access::Read(expected),
        };
        tracing::debug!(action = %record.id(), system = %tool.call.system, "sending");
        let started = self.books.now();
        let reply = match errand.is_in_time() {
            true => {
                let sent = self.calls.send(reservation.request(), access, Some(&errand), Some(reserved.room.time));
                Trace::call(tool.call.system.to_string(), sent).await
            }
            false => Reply::too_late(),
        };
        let _memory = reply.memory.clone();
        let outcomes = tool.write.as_ref().and_then(|write| write.outcomes.as_ref());
        let ending = Ending::of(reply, outcomes, tool, &reserved.room, self.books.now().since(started));
        for _ in 0..SETTLE_ATTEMPTS {
            match self.books.settle(lineage, record, &ending).await {
                Ok(outcome) if outcome.state.is_unsettled() => {
                    self.due.notify_one();
                    return Ok(outcome);
                }
                Ok(outcome) => return Ok(outcome),
                Err(error) => tracing::warn!(action = %record.id(), %error, "cannot settle yet"),
            }
            sleep(SETTLE_RETRY).await;
        }
        // No result may be seen before it is settled. Recovery will find this action overdue.
        Ok(record.outcome(false))
    }
}
