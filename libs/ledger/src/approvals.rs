//! Waiting actions, their votes, and the outbox of those that are decided.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use remit_contract::decision::Summary;
use remit_contract::{ActionId, Approval, TaskId, Tenant, Timestamp};
use remit_evidence::{SignedByPerson, VerifiedVote};
use serde::{Deserialize, Serialize};

use crate::sql::Sql;
use crate::{Connection, LedgerError, Locked, Result, Session};

/// What approvers are asked, as the executor worked it out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiting {
    pub action: ActionId,
    pub summary: Summary,
    pub approvals: BTreeSet<Approval>,
    pub why: String,
    pub tainted: bool,
}

impl<C: Connection> Session<C> {
    pub async fn waiting(&mut self, action: &ActionId) -> Result<Option<Waiting>> {
        let find = Sql::new("SELECT body FROM waiting WHERE action = $1").bind(action);
        Ok(find.documents(self.connection()).await?.pop())
    }

    /// Oldest first.
    pub async fn waiting_after(&mut self, after: Option<&ActionId>, most: usize) -> Result<Vec<Waiting>> {
        let find = Sql::new("SELECT body FROM waiting WHERE action > $1 ORDER BY action LIMIT $2");
        find.bind(after.map_or("", ActionId::as_str)).bind(most).documents(self.connection()).await
    }

    /// Those of `tasks` that are in one of `tenants`.
    pub async fn tasks_within(&mut self, tasks: &[&TaskId], tenants: &[Tenant]) -> Result<Vec<TaskId>> {
        let find = Sql::new("SELECT id FROM tasks WHERE 1 = 1").and("id IN ({list})", Some(tasks.iter().copied()));
        find.and("tenant IN ({list})", Some(tenants)).column(self.connection()).await
    }

    pub async fn waiting_envelope(&mut self, action: &ActionId) -> Result<Option<Vec<u8>>> {
        let find = Sql::new("SELECT envelope FROM waiting WHERE action = $1").bind(action);
        let text = find.optional::<(String,)>(self.connection()).await?;
        text.map(|(text,)| BASE64_STANDARD.decode(text).map_err(LedgerError::unreadable)).transpose()
    }

    pub async fn votes(&mut self, action: &ActionId) -> Result<Vec<SignedByPerson>> {
        let find =
            Sql::new("SELECT statement, signature, login FROM votes WHERE action = $1 ORDER BY voter").bind(action);
        Ok(find
            .all(self.connection())
            .await?
            .into_iter()
            .map(|(statement, signature, login)| SignedByPerson { statement, signature, login })
            .collect())
    }

    pub async fn is_decided(&mut self, action: &ActionId) -> Result<bool> {
        let find = Sql::new("SELECT due_at FROM releases WHERE action = $1").bind(action);
        Ok(find.optional::<(i64,)>(self.connection()).await?.is_some())
    }

    pub async fn due_releases(&mut self, now: Timestamp, most: usize) -> Result<Vec<ActionId>> {
        let find = Sql::new("SELECT action FROM releases WHERE due_at <= $1 ORDER BY due_at LIMIT $2");
        find.bind(now).bind(most).column(self.connection()).await
    }
}

impl Locked {
    pub async fn add_waiting(&mut self, waiting: &Waiting, envelope: &[u8]) -> Result<()> {
        let add = Sql::new("INSERT INTO waiting (action, body, envelope) VALUES ($1, $2, $3)").bind(&waiting.action);
        add.bind(serde_json::to_string(waiting)?)
            .bind(BASE64_STANDARD.encode(envelope))
            .run(self.connection())
            .await
            .map(drop)
    }

    pub async fn remove_waiting(&mut self, action: &ActionId) -> Result<()> {
        Sql::new("DELETE FROM waiting WHERE action = $1").bind(action).run(self.connection()).await.map(drop)
    }

    /// Replaces any earlier vote by the same voter.
    pub async fn save_vote(&mut self, vote: &VerifiedVote) -> Result<()> {
        let save = Sql::new(
            "INSERT INTO votes (action, voter, statement, signature, login) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (action, voter) DO UPDATE SET statement = $3, signature = $4, login = $5",
        );
        let SignedByPerson { statement, signature, login } = vote.signed();
        let save = save
            .bind(&vote.vote().action)
            .bind(vote.voter().name())
            .bind(statement.as_str())
            .bind(signature.as_str())
            .bind(login.as_deref());
        save.run(self.connection()).await.map(drop)
    }

    pub async fn add_release(&mut self, action: &ActionId, due_at: Timestamp) -> Result<()> {
        let add = Sql::new("INSERT INTO releases (action, due_at) VALUES ($1, $2)");
        add.bind(action).bind(due_at).run(self.connection()).await.map(drop)
    }

    /// Moves a due release's next try to `next`. False if another replica has got there first.
    pub async fn claim_release(&mut self, action: &ActionId, now: Timestamp, next: Timestamp) -> Result<bool> {
        let claim = Sql::new("UPDATE releases SET due_at = $3 WHERE action = $1 AND due_at <= $2");
        Ok(claim.bind(action).bind(now).bind(next).run(self.connection()).await? > 0)
    }

    /// Also drops the votes of every action that no longer waits. Those that counted live on in its receipt.
    pub async fn finish_release(&mut self, action: &ActionId) -> Result<()> {
        Sql::new("DELETE FROM releases WHERE action = $1").bind(action).run(self.connection()).await?;
        Sql::new("DELETE FROM votes WHERE action NOT IN (SELECT action FROM waiting)")
            .run(self.connection())
            .await
            .map(drop)
    }
}
