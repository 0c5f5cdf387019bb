//! Answers what the decision asks of the ledger. The resolver asks without a lock, and the executor again with one.

use remit_contract::budget::Charge;
use remit_contract::decision::{Action, Call, History, Provenance, Standing};
use remit_contract::{ActionId, Lineage, Precedent, State, Timestamp};

use crate::sql::{Sql, batches};
use crate::{Connection, Label, Result, Session};

impl<C: Connection> Session<C> {
    /// What can be known before a proposal has been read.
    pub async fn history(&mut self, lineage: &Lineage) -> Result<History> {
        let status = self.task_status(lineage).await?;
        Ok(History {
            ended: status.ended.is_some(),
            quarantined: status.labels.contains(&Label::Quarantined),
            tainted: status.labels.contains(&Label::Tainted),
            ..History::default()
        })
    }

    /// Adds to `history` what `call` asks about.
    pub async fn history_for(&mut self, mut history: History, call: &Call<'_>, now: Timestamp) -> Result<History> {
        for find in provenance(call) {
            history.given.extend(find.column(self.connection()).await?.into_iter().map(Provenance));
        }
        history.progress = self.usage(&progress(call), now).await?;
        history.refused = !refusals(call).column::<ActionId>(self.connection()).await?.is_empty();
        history.stopped = self.stop_for(call.lineage(), Some(&call.tool().name)).await?;
        Ok(history)
    }

    /// The earlier action that `call` repeats.
    pub async fn repeated_action(&mut self, call: &Call<'_>, now: Timestamp) -> Result<Option<ActionId>> {
        Ok(repeats(call, now).column(self.connection()).await?.pop())
    }

    pub async fn standing(&mut self, call: &Call<'_>, action: &Action, now: Timestamp) -> Result<Standing> {
        let mut standing = Standing { usage: self.usage(&action.usage_asked(), now).await?, ..Standing::default() };
        standing.refusals = self.refusals(call, action).await?;
        let Some(find) = identity(call, action, now) else { return Ok(standing) };
        for (kind, count) in find.all::<(String, i64)>(self.connection()).await? {
            match kind.as_str() {
                "followed" => standing.already_followed = true,
                "failed" => standing.failed_attempts += count,
                state if state.parse() == Ok(State::Denied) => standing.identity_refused = true,
                _ => standing.identity_taken = true,
            }
        }
        Ok(standing)
    }
}

pub(crate) fn provenance(call: &Call<'_>) -> Vec<Sql> {
    let find = |batch: &[Provenance]| {
        Sql::new("SELECT digest FROM provenance WHERE digest IN ({list})").list(batch.iter().map(|it| it.0))
    };
    batches(&Vec::from_iter(call.provenance_asked())).map(find).collect()
}

pub(crate) fn progress(call: &Call<'_>) -> Vec<Charge> {
    call.progress_asked().into_iter().map(|gauge| Charge::of(gauge, 0)).collect()
}

pub(crate) fn refusals(call: &Call<'_>) -> Sql {
    let find = Sql::new("SELECT id FROM actions WHERE root = $1 AND asked = 1 AND kin = $2 AND state = 'denied'");
    find.bind(&call.lineage().root().task.id).bind(call.tree_fingerprint())
}

pub(crate) fn repeats(call: &Call<'_>, now: Timestamp) -> Sql {
    let find = Sql::new(
        "SELECT id FROM actions WHERE task = $1 AND fingerprint = $2 AND repeat_until IS NOT NULL AND repeat_until > $3",
    );
    find.bind(&call.lineage().task().id).bind(call.fingerprint()).bind(now)
}

/// `None` if the action has no identity.
pub(crate) fn identity(call: &Call<'_>, action: &Action, now: Timestamp) -> Option<Sql> {
    let find = Sql::new(
        "SELECT 'held', CAST(1 AS BIGINT) FROM identities WHERE identity IN ({list}) AND held_until > $1
         UNION ALL SELECT 'followed', 1 FROM identities WHERE identity = $5 AND held_until > $1
         UNION ALL SELECT 'failed', attempts FROM failed_attempts WHERE root = $2 AND identity IN ({list})
         UNION ALL SELECT state, asked FROM actions
             WHERE root = $2 AND asked = 1 AND identity IN ({list}) AND id <> $4 AND (task = $3 OR state = 'denied')",
    );
    let lineage = call.lineage();
    let find = find.bind(now).bind(&lineage.root().task.id).bind(&lineage.task().id).bind(call.id());
    Some(find.bind(action.follows.as_ref().map(Precedent::claim)).list(action.identity?.digests()))
}
