//! Filing what people have refused, and finding it again.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_contract::decision::refusal_subject;
use remit_types::digest::Digest;
use remit_types::refused_action::RefusedAction;

use crate::action::ActionRecord;
use crate::error::Result;
use crate::tables::refusals::RefusalsKey;
use crate::tables::writes::row;
use crate::transaction::Transaction;

impl Transaction<'_> {
    /// Files the refusal of `record` under its once-key and each of its objects.
    pub fn add_refusal(&mut self, record: &ActionRecord, refusal: RefusedAction) -> Result<()> {
        let entry = &record.entry;
        let body = serde_json::to_string(&refusal)?;
        let refusal = Arc::new(refusal);
        let objects = entry.objects.iter().map(|name| refusal_subject(&record.tenant, &entry.tool, name));
        for subject in entry.identity.into_iter().chain(objects) {
            self.write(row!(AddRefusals { subject, action: record.id(), body: body.as_str() }));
            self.changes.latest.refusals.entry(subject).or_default().push(refusal.clone());
        }
        Ok(())
    }

    /// Those that are filed under any of `subjects`, the latest first.
    pub(super) fn refusals(&self, subjects: &[Digest]) -> Result<Vec<RefusedAction>> {
        let mut by_action = BTreeMap::new();
        for subject in subjects {
            let added = self.changes.latest.refusals.get(subject).into_iter().flatten().map(Arc::as_ref);
            let all = self.loaded(&RefusalsKey(*subject))?.iter().chain(added);
            by_action.extend(all.map(|refusal| (&refusal.action, refusal)));
        }
        Ok(by_action.into_values().rev().cloned().collect())
    }
}
