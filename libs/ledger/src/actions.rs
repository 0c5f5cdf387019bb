//! Actions. Only the executor writes them.

use remit_contract::budget::{Charge, Spent};
use remit_contract::decision::Identity;
use remit_contract::{
    ActionId, Digest, Influence, Json, Lineage, Outcome, PastAction, Precedent, Query, Room, State, TaskId, Tenant,
    Timestamp, ToolName,
};
use remit_evidence::{ActionEntry, Payload};
use serde::{Deserialize, Serialize};

use crate::sql::Sql;
use crate::{Connection, Locked, Result, Session};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActionRecord {
    pub task: TaskId,
    pub root: TaskId,
    pub tenant: Tenant,
    pub proposed_at: Timestamp,
    pub proposal: Digest,
    pub fingerprint: Option<Digest>,
    pub tree_fingerprint: Option<Digest>,
    /// What its receipts say.
    pub entry: ActionEntry,
    pub payload: Payload,
    pub repeat_until: Option<Timestamp>,
    /// A person refused it.
    pub refused: bool,
    /// Its place among the `pending`, while it waits.
    pub pending: Vec<Charge>,
    pub reserved: Option<Reserved>,
}

/// All that any executor needs to settle an action, should the one that reserved it be gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reserved {
    pub tool: ToolName,
    pub charges: Vec<Charge>,
    pub room: Room,
    pub identity: Option<Identity>,
    /// The identity of following the action that it follows.
    pub claim: Option<Digest>,
    pub objects: Vec<Digest>,
    pub influence: Influence,
    /// Nothing is sent after this.
    pub send_by: Timestamp,
    /// What it is known to have used so far.
    pub spent: Spent,
    pub queries: Vec<Query>,
    /// The same for all actions that are looked for in the same ways.
    pub query_kind: Option<Digest>,
    /// Its system has shown that it got the write, so "not found" never frees it.
    pub is_acknowledged: bool,
    /// When its outcome was first found to be open.
    pub open_since: Option<Timestamp>,
}

#[derive(Debug)]
pub struct ActionFilter {
    pub states: Vec<State>,
    pub tenants: Option<Vec<Tenant>>,
    /// With its descendants, if it is a root.
    pub task: Option<TaskId>,
    pub before: Option<ActionId>,
    pub action: Option<ActionId>,
}

impl ActionRecord {
    pub fn id(&self) -> &ActionId {
        &self.entry.id
    }

    pub fn state(&self) -> State {
        self.entry.state
    }

    fn is_unanswered(&self) -> bool {
        self.state() == State::Denied && self.entry.reason.as_ref().is_some_and(|reason| !reason.code.is_denial())
    }

    pub fn is_waiting(&self) -> bool {
        self.state() == State::PendingApproval
    }

    pub fn outcome(&self, replayed: bool) -> Outcome {
        let (result, mut reason) = (self.payload.result.clone(), self.entry.reason.clone());
        if let Some((reason, words)) = reason.as_mut().zip(self.payload.error_text.as_ref()) {
            reason.message += &format!(" Its own words, which may not be true: {words}");
        }
        Outcome { action: Some(self.id().clone()), state: self.state(), replayed, result, reason }
    }

    /// `None` unless it is a write that was sent. `lineage` is its task's.
    pub fn as_precedent(&self, lineage: &Lineage) -> Option<Precedent> {
        let reserved = self.reserved.as_ref()?;
        let past = PastAction {
            id: self.id(),
            origin: self.entry.origin.as_ref()?,
            tool: &reserved.tool,
            state: self.state(),
            arguments: self.payload.arguments.as_ref(),
            result: self.payload.result.as_ref(),
            cost: self.entry.cost,
            reference: self.entry.external_reference.as_deref(),
            influence: &reserved.influence,
        };
        Precedent::of(&past, lineage)
    }
}

impl Reserved {
    /// `answer` is the system's own record of the write.
    pub fn acknowledge(&mut self, answer: Option<&Json>) {
        self.is_acknowledged = true;
        if let Some(answer) = answer {
            self.queries.iter_mut().for_each(|query| query.learn(answer));
        }
    }

    /// After this, the executor that reserved it has stopped waiting for an answer.
    pub fn answer_by(&self) -> Timestamp {
        self.send_by + self.room.time
    }

    /// From when a system that has no record of it never will have.
    pub fn absent_by(&self) -> Timestamp {
        self.answer_by() + self.queries.iter().find_map(|query| query.reconcile.settles_within).unwrap_or_default()
    }
}

impl<C: Connection> Session<C> {
    pub async fn action(&mut self, id: &ActionId) -> Result<Option<ActionRecord>> {
        self.find_action(by_id(id)).await
    }

    /// The latest committed action that a reconcile query of this kind should find.
    pub async fn witness(&mut self, kind: Digest) -> Result<Option<ActionRecord>> {
        self.find_action(
            Sql::new("SELECT body FROM actions WHERE witness_for = $1 ORDER BY id DESC LIMIT 1").bind(kind),
        )
        .await
    }

    /// Whether a lookup has failed for an equal call before.
    pub async fn went_unanswered(&mut self, record: &ActionRecord) -> Result<bool> {
        let find = Sql::new("SELECT id FROM actions WHERE kin = $1 AND unanswered = 1").bind(record.tree_fingerprint);
        Ok(find.optional::<(String,)>(self.connection()).await?.is_some())
    }

    pub async fn due_actions(&mut self, now: Timestamp, most: usize) -> Result<Vec<ActionId>> {
        let find =
            Sql::new("SELECT id FROM actions WHERE due_at IS NOT NULL AND due_at <= $1 ORDER BY due_at LIMIT $2");
        find.bind(now).bind(most).column(self.connection()).await
    }

    /// Newest first.
    pub async fn actions(&mut self, filter: &ActionFilter, most: usize) -> Result<Vec<ActionRecord>> {
        Sql::new("SELECT body FROM actions WHERE 1 = 1")
            .and("state IN ({list})", Some(filter.states.iter().map(<&str>::from)))
            .and("tenant IN ({list})", filter.tenants.as_ref())
            .and(
                "root = (SELECT root FROM tasks WHERE id = {list}) AND {list} IN (task, root)",
                filter.task.as_ref().map(Some),
            )
            .and("id = {list}", filter.action.as_ref().map(Some))
            .and("id < {list}", filter.before.as_ref().map(Some))
            .then("ORDER BY id DESC")
            .limit(most)
            .documents(self.connection())
            .await
    }

    async fn find_action(&mut self, find: Sql) -> Result<Option<ActionRecord>> {
        Ok(find.documents(self.connection()).await?.pop())
    }
}

impl Locked {
    /// `due_at` is when an executor must look at it again, if ever.
    pub async fn save_action(&mut self, record: &ActionRecord, due_at: Option<Timestamp>) -> Result<()> {
        Sql::new(
            "INSERT INTO actions (id, task, root, state, fingerprint, identity, repeat_until, asked, witness_for, due_at, body,
                                  kin, unanswered, tenant)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
             ON CONFLICT (id) DO UPDATE SET state = $4, identity = $6, repeat_until = $7, asked = $8, witness_for = $9,
                                            due_at = $10, body = $11",
        )
        .bind(record.id())
        .bind(&record.task)
        .bind(&record.root)
        .bind(<&str>::from(record.state()))
        .bind(record.fingerprint)
        .bind(record.entry.identity)
        .bind(record.repeat_until)
        .bind(record.refused || record.state() == State::PendingApproval)
        .bind(record.reserved.as_ref().filter(|_| record.state() == State::Committed).and_then(|it| it.query_kind))
        .bind(due_at)
        .bind(serde_json::to_string(record)?)
        .bind(record.tree_fingerprint)
        .bind(record.is_unanswered())
        .bind(&record.tenant).queue(self.connection()).await
    }

    /// Moves a due action's next look to `next`. False if another executor has got there first.
    pub async fn claim_due(&mut self, id: &ActionId, now: Timestamp, next: Timestamp) -> Result<bool> {
        let claim = Sql::new("UPDATE actions SET due_at = $3 WHERE id = $1 AND due_at <= $2");
        Ok(claim.bind(id).bind(now).bind(next).run(self.connection()).await? > 0)
    }

    /// Has each waiting action of a tree looked at.
    pub async fn wake_waiting(&mut self, root: &TaskId, now: Timestamp) -> Result<()> {
        let wake =
            Sql::new("UPDATE actions SET due_at = $2 WHERE root = $1 AND asked = 1 AND state = 'pending_approval'");
        wake.bind(root).bind(now).run(self.connection()).await.map(drop)
    }
}

pub(crate) fn by_id(id: &ActionId) -> Sql {
    Sql::new("SELECT body FROM actions WHERE id = $1").bind(id)
}
