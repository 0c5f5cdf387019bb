//! Settling: what a reserved action used, what it showed, and what it frees.

use remit_contract::budget::{Charge, Dimension, Spent};
use remit_contract::decision::Provenance;
use remit_contract::{ActionId, Disclosure, Duty, Lineage, Outcome, Period, State, Timestamp, Tool, Topic};
use remit_evidence::Event;
use remit_ledger::{ActionRecord, Ahead, Label, Lock, Reserved, ReviewKind};

use super::Books;
use super::page::Page;
use crate::ExecutorError;
use crate::ending::Ending;
use crate::error::Result;

impl Books {
    /// A compare-and-set: if the action has moved on in a way that `ending` does not override, nothing changes.
    pub(crate) async fn settle(&self, lineage: &Lineage, known: &ActionRecord, ending: &Ending) -> Result<Outcome> {
        let (mut page, mut record) = self.page_to_settle(lineage, known).await?;
        let is_acknowledged = record.reserved.as_ref().is_some_and(|reserved| reserved.is_acknowledged);
        let is_late = record.state().is_failure();
        // A read has no effect to record, and what it had reserved may have been spent again.
        let is_late_read = is_late && record.reserved.as_ref().is_some_and(|reserved| reserved.identity.is_none());
        let denies_what_arrived = is_acknowledged && ending.state == State::FailedBeforeEffect;
        if may_become(record.state(), ending.state) && !is_late_read && !denies_what_arrived {
            page.settle(&mut record, ending, None).await?;
        } else if let (State::Unknown, true, Some(reserved)) =
            (record.state(), ending.is_acknowledged, &mut record.reserved)
        {
            reserved.acknowledge(ending.answer.as_ref());
            page.ledger.save_action(&record, Some(page.now)).await?;
        }
        page.commit().await.map(|()| record.outcome(false))
    }

    /// Takes a due action, until `next`. False if another executor has it.
    pub(crate) async fn claim(
        &self,
        lineage: &Lineage,
        action: &ActionId,
        now: Timestamp,
        next: Timestamp,
    ) -> Result<bool> {
        let mut ledger = self.begin(vec![Lock::tree(lineage)]).await?;
        let claimed = ledger.claim_due(action, now, next).await?;
        ledger.commit().await?;
        Ok(claimed)
    }

    /// Also gives the action as it is under the lock.
    pub(super) async fn page_to_settle<'a>(
        &'a self,
        lineage: &'a Lineage,
        known: &ActionRecord,
    ) -> Result<(Page<'a>, ActionRecord)> {
        let shown = Vec::from_iter(self.gauges_shown(lineage, known).into_iter().map(|gauge| Charge::of(gauge, 0)));
        let reads = |ahead: Ahead, now| ahead.action(known.id()).usage(&shown, now).chain_head(lineage);
        let mut page = self.page_reading(lineage, Vec::from_iter(known.reserved.iter().flat_map(locks)), reads).await?;
        let record = page.ledger.action(known.id()).await?.ok_or(ExecutorError::UnknownAction)?;
        Ok((page, record))
    }
}

impl Page<'_> {
    pub(super) async fn settle(
        &mut self,
        record: &mut ActionRecord,
        ending: &Ending,
        event: Option<Event>,
    ) -> Result<()> {
        let mut reserved =
            record.reserved.take().ok_or(ExecutorError::Inconsistent("this action was never reserved"))?;
        let has_room = !record.state().is_failure() || self.has_room_for_result(&reserved, ending.spent).await?;
        let ending = if has_room { ending } else { &ending.without_result() };
        if ending.taints {
            self.ledger.add_label(&record.root, Label::Tainted).await?;
        }
        if let Some(disclosure) = &ending.disclosure {
            self.ledger.add_provenance(Provenance::established(self.lineage, &reserved.tool, disclosure)).await?;
        }
        if ending.is_acknowledged {
            reserved.acknowledge(ending.answer.as_ref());
        }
        let (from, before) = (record.state(), reserved.spent);
        reserved.spent = before.plus(ending.spent);
        let due_at = if ending.state.is_unsettled() {
            reserved.open_since = reserved.open_since.or(Some(self.now));
            reserved.queries.iter().any(|query| query.request().is_some()).then_some(self.now)
        } else {
            self.close(record, &reserved, before, ending.state).await?;
            None
        };
        (record.entry.state, record.entry.reason) = (ending.state, ending.reason.clone());
        record.entry.external_reference = ending.external_reference.clone().or(record.entry.external_reference.take());
        let earlier = record.payload.result.take().filter(|_| !ending.state.is_failure());
        record.payload.result = ending.disclosure.as_ref().map(Disclosure::result).or(earlier);
        record.payload.error_text.clone_from(&ending.error_text);
        record.reserved = Some(reserved);
        self.record(record, due_at, event).await?;
        if ending.state == State::Unknown {
            self.tell_of_action(Topic::StillUnknown, record, "was sent, and whether it happened is still unknown")
                .await?;
        }
        if ending.state.had_effect() { self.open_reviews(record, from).await } else { Ok(()) }
    }

    /// For a success that comes after its reservation was given back. Its effect is charged whatever is left, since it
    /// has happened. Its result can still be withheld.
    async fn has_room_for_result(&mut self, reserved: &Reserved, spent: Spent) -> Result<bool> {
        let is_of_a_result =
            |charge: &&Charge| matches!(charge.gauge.dimension, Dimension::Rows | Dimension::BytesRead);
        let charges = reserved.charges.iter().filter(is_of_a_result);
        let charges = Vec::from_iter(charges.map(|charge| charge.settled(State::Committed, spent)));
        let usage = self.ledger.usage(&charges, self.now).await?;
        Ok(charges.iter().all(|charge| charge.require_room(&usage).is_ok()))
    }

    /// Gives back what was not used, and frees the objects. The identity stays taken only if there was an effect.
    async fn close(
        &mut self,
        record: &mut ActionRecord,
        reserved: &Reserved,
        before: Spent,
        state: State,
    ) -> Result<()> {
        let is_late = record.state().is_failure();
        // What a late success was charged when it was taken for failed is not charged again.
        let charge = |it: &Charge| {
            let mut spent = it.settled(state, reserved.spent);
            spent.amount -= if is_late { it.settled(record.state(), before).amount.min(spent.amount) } else { 0 };
            spent
        };
        let spent: Vec<_> = reserved.charges.iter().map(charge).collect();
        self.ledger.settle(if is_late { &[] } else { &reserved.charges }, &spent, self.now).await?;
        self.tally.using(self.lineage, &record.entry.tool, Dimension::Rows, reserved.spent.rows);
        self.tally.using(self.lineage, &record.entry.tool, Dimension::BytesRead, reserved.spent.bytes_read);
        self.ledger.free_objects(&reserved.objects, record.id()).await?;
        if let Some(identity) = reserved.identity {
            let held_for = identity.held_for.unwrap_or(Period::from_millis(i64::MAX));
            record.repeat_until = (state.had_effect() && held_for != Period::default()).then(|| self.now + held_for);
            // Some systems replay a stored refusal, so only a request that never arrived keeps its key.
            let new_key = state != State::FailedBeforeEffect;
            self.ledger.settle_identity(identity.digest, record.id(), record.repeat_until, new_key).await?;
            self.ledger.note_attempt(&record.root, identity.digest, state.is_failure()).await?;
        }
        if let Some(claim) = reserved.claim {
            self.ledger.settle_identity(claim, record.id(), state.had_effect().then(Timestamp::never), false).await?;
        }
        Ok(())
    }

    /// For an action that has had its effect, and was in the state `from` until now.
    async fn open_reviews(&mut self, record: &ActionRecord, from: State) -> Result<()> {
        let Some(grant) = self.lineage.own().terms.grants.get(record.entry.tool.as_str()) else { return Ok(()) };
        if from.is_failure() {
            let summary =
                format!("`{}` was taken for {from}, and has happened. It may have been done again", grant.tool.name);
            self.tell_of_action(Topic::LateSuccess, record, "was taken for failed, and has happened").await?;
            self.open_review(ReviewKind::LateSuccess, Some(record.id()), summary).await?;
        }
        if grant.tool.duty == Duty::Compensate {
            self.open_review(ReviewKind::Redress, Some(record.id()), redress(&grant.tool, record, self.lineage))
                .await?;
        }
        Ok(())
    }
}

pub(super) fn may_become(from: State, to: State) -> bool {
    match from {
        State::Executing => true,
        State::Unknown => to != State::Unknown,
        State::Accepted => to.had_effect() || to == State::Rejected,
        State::Rejected | State::FailedBeforeEffect => to.had_effect(),
        State::Denied | State::PendingApproval | State::Committed | State::Partial => false,
    }
}

fn redress(tool: &Tool, record: &ActionRecord, lineage: &Lineage) -> String {
    let earlier = lineage.precedents().find(|it| Some(&it.action) == record.entry.follows.as_ref());
    let undone =
        earlier.map(|it| format!(" for {} (`{}`), whose effects were: {}", it.action, it.tool, it.effects.join(", ")));
    let (name, effects, owner) = (&tool.name, tool.effects.join(", "), &tool.owner);
    format!(
        "`{name}` compensated{}. Its own were: {effects}. What remains is for {owner} to put right",
        undone.unwrap_or_default()
    )
}

fn locks(reserved: &Reserved) -> impl Iterator<Item = Lock> {
    let identities = reserved.identity.map(|identity| identity.digest).into_iter().chain(reserved.claim);
    let objects = reserved.objects.iter().copied().map(Lock::Object);
    Lock::shared_meters(&reserved.charges).chain(identities.map(Lock::Identity)).chain(objects)
}
