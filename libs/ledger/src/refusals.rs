//! What people have refused, by identity and by object.

use std::collections::BTreeMap;

use remit_contract::decision::{Action, Call, RefusedAction};
use remit_contract::{ActionId, TaskId};

use crate::sql::{Sql, batches};
use crate::{ActionRecord, Connection, Locked, Result, Session};

impl<C: Connection> Session<C> {
    /// Those that bear on `action`, the latest first.
    pub(crate) async fn refusals(&mut self, call: &Call<'_>, action: &Action) -> Result<Vec<RefusedAction>> {
        let mut by_action = BTreeMap::new();
        for find in bearing_on(call, action) {
            let found = find.documents::<RefusedAction>(self.connection()).await?;
            by_action.extend(found.into_iter().map(|refusal| (refusal.action.clone(), refusal)));
        }
        Ok(by_action.into_values().rev().collect())
    }

    /// Whether a person has refused any action of this tree.
    pub async fn has_a_refusal(&mut self, root: &TaskId) -> Result<bool> {
        let find = Sql::new("SELECT id FROM actions WHERE root = $1 AND asked = 1 AND state = 'denied' LIMIT 1");
        Ok(!find.bind(root).column::<ActionId>(self.connection()).await?.is_empty())
    }
}

impl Locked {
    /// Files the refusal of `record` under its identity and each of its objects.
    pub async fn add_refusal(&mut self, record: &ActionRecord, refusal: &RefusedAction) -> Result<()> {
        let entry = &record.entry;
        let objects = entry.objects.iter().map(|name| RefusedAction::object_subject(&record.tenant, &entry.tool, name));
        let subjects = Vec::from_iter(entry.identity.into_iter().chain(objects));
        let body = serde_json::to_string(refusal)?;
        for batch in batches(&subjects) {
            let add = Sql::new("INSERT INTO refusals (subject, action, body) VALUES {rows} ON CONFLICT DO NOTHING");
            let rows = batch.iter().map(|subject| [(*subject).into(), record.id().into(), body.as_str().into()]);
            add.rows(rows).queue(self.connection()).await?;
        }
        Ok(())
    }
}

pub(crate) fn bearing_on(call: &Call<'_>, action: &Action) -> Vec<Sql> {
    let subjects = action.refusals_asked(&call.lineage().task().tenant);
    let find = || Sql::new("SELECT DISTINCT body FROM refusals WHERE subject IN ({list})");
    batches(&subjects).map(|batch| find().list(batch.iter().copied())).collect()
}
