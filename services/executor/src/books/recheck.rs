//! The recheck: the whole decision again, under the lock, on the ledger as it is now. It ends in a reservation.

use std::sync::Arc;

use remit_contract::budget::{Dimension, SetbackKind, Spent};
use remit_contract::decision::{Action, Admission, Call, History, Phase};
use remit_contract::{
    Denial, Digest, Facts, Json, Outcome, Period, Precedent, Reason, ReasonCode, Request, Ruling, State, Stop,
    Timestamp, Tool, Topic, limits,
};
use remit_ledger::{ActionRecord, Ahead, Lock, ObjectVersions, Reserved, Waiting};

use super::Books;
use super::denial::Screened;
use super::page::Page;
use crate::error::Result;
use crate::{Case, ExecutorError, Intent, Order, Pass};

/// What was read before the lock was taken.
pub(crate) struct Observation {
    pub(crate) versions: ObjectVersions,
    pub(crate) facts: Facts,
    /// As it looked then. It says which locks to take.
    pub(crate) action: Action,
}

pub(crate) enum Rechecked {
    Answered(Outcome),
    Reserved(Box<Reservation>),
    /// An object is busy, or the observation is out of date. Nothing was written.
    Stale,
}

/// Evidence that an action's budgets, identity and objects are durably taken. Nothing is sent without it.
pub(crate) struct Reservation {
    record: ActionRecord,
    reserved: Reserved,
    tool: Arc<Tool>,
    request: Request,
}

impl Reservation {
    pub(crate) fn record(&self) -> &ActionRecord {
        &self.record
    }

    pub(crate) fn reserved(&self) -> &Reserved {
        &self.reserved
    }

    pub(crate) fn tool(&self) -> &Tool {
        &self.tool
    }

    pub(crate) fn request(&self) -> &Request {
        &self.request
    }
}

impl Books {
    pub(crate) async fn recheck(
        &self,
        case: &Case,
        call: &Call<'_>,
        seen: &Observation,
        order: &Order<'_>,
    ) -> Result<Rechecked> {
        let reads = |ahead: Ahead, now| {
            let ahead = ahead.repeated_action(call, now).history_for(call, now);
            ahead.standing(call, &seen.action, now).object_versions(&seen.action.objects)
        };
        let mut page = self.page_for(case, [locks(&seen.action), vec![Lock::StopsAsTheyAre]].concat(), reads).await?;
        let rechecked = match page.screen(case).await? {
            Screened::Answered(outcome) => Rechecked::Answered(outcome),
            Screened::Open(record, history) => page.recheck(*record, history, case, call, seen, order).await?,
        };
        page.commit().await.map(|()| rechecked)
    }
}

impl Page<'_> {
    async fn recheck(
        &mut self,
        mut record: ActionRecord,
        history: History,
        case: &Case,
        call: &Call<'_>,
        seen: &Observation,
        order: &Order<'_>,
    ) -> Result<Rechecked> {
        if let (State::PendingApproval, Intent::Wait(_)) = (record.state(), &order.intent) {
            return Ok(Rechecked::Answered(record.outcome(true)));
        }
        let history = self.ledger.history_for(history, call, self.now).await?;
        let mut action = match call.judge(&history, &seen.facts, self.now) {
            Ok(action) if locks(&action) == locks(&seen.action) => action,
            Ok(_) | Err(Stop::Ask(_)) => return Ok(Rechecked::Stale),
            Err(Stop::Refuse(denial)) => return self.deny(record, denial.at_recheck()).await.map(Rechecked::Answered),
        };
        action.approvals.extend(order.provisos.approvals.iter().cloned());
        action.ruling.outside = seen.action.ruling.outside.clone().or(order.provisos.outside.clone());
        let standing = self.ledger.standing(call, &action, self.now).await?;
        action.answer_to(&standing.refusals, call);
        let shown = record.payload.summary.as_ref().map(|summary| summary.refusals()).unwrap_or_default();
        let has_a_new_refusal = shown != action.summary.refusals();
        describe(&mut record, &action);
        let admitted = match &order.intent {
            // A refusal in its own task says more than that something has changed.
            _ if standing.identity_refused => Err(Denial::approval_refused()),
            _ if action.summary.digest() != order.digest && has_a_new_refusal => {
                Err(changed("a person has since refused an action with its identity, or on its object"))
            }
            _ if action.summary.digest() != order.digest => {
                Err(changed("the action digest is not the one that was checked"))
            }
            Intent::Wait(_) if action.approvals.is_empty() => Err(changed("it needs no approval")),
            // A waiting action's denial is always recorded, so parking and denying in turn would fill the ledger.
            Intent::Wait(_) if self.is_slowed(call).await? => Err(changed("its tool has had too many setbacks")),
            Intent::Wait(_) => action.admit(&standing, Phase::Wait),
            Intent::Run(pass) if self.now >= pass.expires_at => return Err(ExecutorError::CredentialExpired),
            Intent::Run(pass) => self
                .authorise(&mut record, case, call, &action, pass)
                .await?
                .and_then(|()| action.admit(&standing, Phase::Run)),
        };
        match (admitted, &order.intent) {
            (Err(denial), _) => {
                // An object's id may be the model's own text, so it is signed only for an action that waited or ran.
                if !record.is_waiting() {
                    record.entry.objects.clear();
                }
                self.deny(record, denial).await.map(Rechecked::Answered)
            }
            (Ok(admission), Intent::Wait(envelope)) => {
                self.park(record, action, admission, &history, envelope).await.map(Rechecked::Answered)
            }
            (Ok(admission), Intent::Run(_)) => {
                let versions = self.ledger.object_versions(&action.objects).await?;
                if versions != seen.versions || !versions.are_free() {
                    return Ok(Rechecked::Stale);
                }
                self.tell_of_budgets(&admission.charges, &standing.usage).await?;
                self.reserve(record, &action, admission).await.map(|it| Rechecked::Reserved(Box::new(it)))
            }
        }
    }

    /// Counts the votes, and runs the token's checks.
    async fn authorise(
        &mut self,
        record: &mut ActionRecord,
        case: &Case,
        call: &Call<'_>,
        action: &Action,
        pass: &Pass<'_>,
    ) -> Result<Result<(), Denial>> {
        record.entry.credential = Some(pass.id.to_owned());
        if let Err(denial) = self.count_votes(record, case, &action.summary, &action.approvals).await?.into_result() {
            return Ok(Err(denial));
        }
        if !(pass.permits)(call, action, self.now) {
            return Ok(Err(changed("a block of the token does not allow it")));
        }
        Ok(Ok(()))
    }

    async fn is_slowed(&mut self, call: &Call<'_>) -> Result<bool> {
        let setbacks = self.ledger.setbacks(self.lineage, SetbackKind::of_tool(&call.tool().name)).await?;
        Ok(setbacks.wait(self.now).is_some())
    }

    async fn park(
        &mut self,
        mut record: ActionRecord,
        action: Action,
        admission: Admission,
        history: &History,
        envelope: &[u8],
    ) -> Result<Outcome> {
        let message =
            "This needs approval, which has been asked for. Do not ask again; check this action's outcome later.";
        let policy = action.ruling.deciding.first().map(|name| format!("policies.{name}"));
        let rule = policy.unwrap_or_else(|| format!("{}.approval", action.tool.name));
        record.entry.reason = Some(Reason::new(ReasonCode::AwaitingApproval, rule, message));
        (record.entry.state, record.repeat_until) = (State::PendingApproval, Some(Timestamp::never()));
        record.pending = admission.charges;
        record.payload.summary = Some(Box::new(action.summary.clone()));
        let (why, tainted) = (record.payload.why.clone().unwrap_or_default(), history.tainted);
        let waiting =
            Waiting { action: record.id().clone(), summary: action.summary, approvals: action.approvals, why, tainted };
        self.ledger.reserve(&record.pending).await?;
        self.ledger.add_waiting(&waiting, envelope).await?;
        let needs = Vec::from_iter(waiting.approvals.iter().map(ToString::to_string)).join(", and ");
        self.tell_of_action(Topic::ApprovalNeeded, &record, &format!("waits for {needs}")).await?;
        self.record(&record, Some(self.lineage.task().expires_at), None).await?;
        Ok(record.outcome(false))
    }

    async fn reserve(
        &mut self,
        mut record: ActionRecord,
        action: &Action,
        admission: Admission,
    ) -> Result<Reservation> {
        self.stop_waiting(&mut record).await?;
        self.tally.using(self.lineage, &record.entry.tool, Dimension::Contacts, action.recipients.len());
        if let Some(identity) = action.identity {
            let generation = self.ledger.hold_identity(identity.digest, record.id(), self.now).await?;
            let parts = [self.books.deployment().to_owned(), identity.digest.to_string(), generation.to_string()];
            record.entry.idempotency_key = Some(Digest::of("idempotency-key", parts).to_string());
            record.repeat_until = Some(Timestamp::never());
        }
        let key = record.entry.idempotency_key.clone().unwrap_or_else(|| record.id().to_string());
        let built = action.request(&key).zip(action.queries(&key));
        let (request, queries) = built.ok_or(ExecutorError::Inconsistent("a checked request cannot be built"))?;
        let claim = action.follows.as_ref().map(Precedent::claim);
        if let Some(claim) = claim {
            self.ledger.hold_identity(claim, record.id(), self.now).await?;
        }
        let for_a_token = if action.rights.scopes.is_empty() { Period::default() } else { limits::OAUTH_TIMEOUT };
        let reserved = Reserved {
            tool: action.tool.name.clone(),
            charges: admission.charges,
            room: admission.room,
            identity: action.identity,
            claim,
            influence: action.influence.clone(),
            objects: action.objects.iter().map(|object| object.key).collect(),
            send_by: self.books.now() + for_a_token + limits::SEND_WITHIN,
            spent: Spent::default(),
            query_kind: query_kind(&action.tool)?,
            queries,
            is_acknowledged: false,
            open_since: None,
        };
        self.ledger.reserve(&reserved.charges).await?;
        self.ledger.hold_objects(&reserved.objects, record.id()).await?;
        (record.entry.state, record.reserved) = (State::Executing, Some(reserved.clone()));
        self.ledger.save_action(&record, Some(reserved.answer_by())).await?;
        Ok(Reservation { record, reserved, tool: action.tool.clone(), request })
    }
}

/// What an action shares with other task trees.
fn locks(action: &Action) -> Vec<Lock> {
    let claim = action.follows.as_ref().map(Precedent::claim);
    let identities = action.identity.map(|identity| identity.digest).into_iter().chain(claim).map(Lock::Identity);
    let objects = action.objects.iter().map(|object| Lock::Object(object.key));
    Lock::shared_meters(&action.usage_asked()).chain(identities).chain(objects).collect()
}

fn describe(record: &mut ActionRecord, action: &Action) {
    record.entry.digest = Some(action.summary.digest());
    record.entry.identity = action.identity.map(|identity| identity.digest);
    record.entry.objects = action.objects.iter().map(|object| object.name.clone()).collect();
    record.entry.cost = action.summary.cost;
    record.entry.policies = Some(action.ruling.clone()).filter(|ruling| *ruling != Ruling::default());
    record.payload.keep_records(action.records.clone());
    record.payload.arguments = Some(Json::Object(action.summary.arguments.clone()));
}

fn query_kind(tool: &Tool) -> Result<Option<Digest>> {
    let Some(write) = tool.write.as_ref().filter(|write| !write.reconcile.is_empty()) else { return Ok(None) };
    let ways: Vec<_> = write.reconcile.iter().map(|it| (&it.query, &it.search)).collect();
    Ok(Some(Digest::of("reconcile", [tool.name.to_string(), serde_json::to_string(&ways)?])))
}

fn changed(how: &str) -> Denial {
    Denial::state_changed().explained("recheck", how, [].into())
}
