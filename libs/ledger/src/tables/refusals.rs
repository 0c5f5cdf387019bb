//! What people have refused, by identity and by object.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_contract::decision::refusal_subject;
use remit_types::digest::Digest;
use remit_types::refused_action::RefusedAction;
use remit_types::time::Timestamp;

use crate::action::ActionRecord;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::Result;
use crate::transaction::Transaction;
use crate::transaction::snapshot::Key;
use crate::transaction::writes::Write;

/// The refusals that are filed under one subject.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RefusalsKey(pub(super) Digest);

impl Key for RefusalsKey {
    type Value = Vec<RefusedAction>;

    const LOAD: &Statement =
        &Statement::new(&[("subject", Text)], "SELECT place, body FROM given JOIN refusals USING (subject)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        rows.into_iter().filter_map(|mut row| row.take_json().transpose()).collect()
    }
}

impl Transaction<'_> {
    /// Files the refusal of `record` under its identity and each of its objects.
    pub fn add_refusal(&mut self, record: &ActionRecord, refusal: RefusedAction) -> Result<()> {
        let entry = &record.entry;
        let body = serde_json::to_string(&refusal)?;
        let refusal = Arc::new(refusal);
        let objects = entry.objects.iter().map(|name| refusal_subject(&record.tenant, &entry.tool, name));
        for subject in entry.identity.into_iter().chain(objects) {
            self.write(Write::AddRefusals, values![subject, record.id(), body.as_str()]);
            self.changes.changed.refusals.entry(subject).or_default().push(refusal.clone());
        }
        Ok(())
    }

    /// Those that are filed under any of `subjects`, the latest first.
    pub(super) fn refusals(&self, subjects: &[Digest]) -> Result<Vec<RefusedAction>> {
        let mut by_action = BTreeMap::new();
        for subject in subjects {
            let added = self.changes.changed.refusals.get(subject).into_iter().flatten().map(Arc::as_ref);
            let all = self.loaded(&RefusalsKey(*subject))?.iter().chain(added);
            by_action.extend(all.map(|refusal| (&refusal.action, refusal)));
        }
        Ok(by_action.into_values().rev().cloned().collect())
    }
}
