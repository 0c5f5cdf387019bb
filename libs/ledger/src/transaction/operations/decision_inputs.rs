//! Answers what the decision asks of the ledger. The resolver asks without a lock, and the executor again with one.

use remit_contract::decision::{Call, History, LedgerKeys, LedgerState, Provenance};
use remit_contract::task::lineage::Lineage;
use remit_types::outcome::State;

use crate::error::Result;
use crate::tables::provenance::ProvenanceKey;
use crate::tables::refusals::RefusalsKey;
use crate::tables::tasks::TaskLabel;
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::snapshot::ReadSet;

impl ReadSet {
    /// For [`Transaction::history_for`], and for [`Transaction::repeated_action`] too.
    pub fn history_for(self, call: &Call<'_>) -> Self {
        self.task_status(call.lineage())
            .equal_calls(call)
            .with(call.provenance_needed().into_iter().map(ProvenanceKey))
            .readings(&call.progress_needed())
    }

    /// For [`Transaction::ledger_state`].
    pub fn ledger_state(self, lineage: &Lineage, keys: &LedgerKeys) -> Self {
        self.usage(&keys.usage)
            .once_keys(lineage, keys.once_key_digests().chain(keys.follow_key))
            .with(keys.refusal_subjects.iter().copied().map(RefusalsKey))
    }
}

impl Transaction<'_> {
    /// What can be known before a proposal has been read.
    pub fn history(&self, lineage: &Lineage) -> Result<History> {
        let status = self.task_status(lineage)?;
        Ok(History {
            ended: status.ended.is_some(),
            quarantined: status.labels.contains(&TaskLabel::Quarantined),
            tainted: status.labels.contains(&TaskLabel::Tainted),
            ..History::default()
        })
    }

    /// All that the rules of `call` ask about.
    pub fn history_for(&self, call: &Call<'_>) -> Result<History> {
        let asked = call.provenance_needed();
        self.require(ReadSet::default().with(asked.iter().copied().map(ProvenanceKey)))?;
        let mut history = self.history(call.lineage())?;
        for provenance in asked {
            if *self.loaded(&ProvenanceKey(provenance))? {
                history.given.insert(provenance);
            }
        }
        history.progress = self.usage_of(&call.progress_needed())?;
        history.refused = self.was_refused(call)?;
        history.stopped = self.stop_for(call.lineage(), Some(&call.tool().name));
        Ok(history)
    }

    /// What the ledger says of the once-keys and the budgets of an action of `call` that has these `keys`.
    pub fn ledger_state(&self, call: &Call<'_>, keys: &LedgerKeys) -> Result<LedgerState> {
        let lineage = call.lineage();
        self.require(ReadSet::default().ledger_state(lineage, keys))?;
        let mut state = LedgerState {
            usage: self.usage(&keys.usage)?,
            refusals: self.refusals(&keys.refusal_subjects)?,
            ..LedgerState::default()
        };
        if let Some(follow_key) = keys.follow_key {
            state.already_followed = self.is_once_key_held_against(lineage, follow_key, call.id())?;
        }
        for once_key in keys.once_key_digests() {
            state.once_key_taken |= self.is_once_key_held_against(lineage, once_key, call.id())?;
            state.failed_attempts += self.failed_attempts(lineage, once_key)?;
            for other in self.actions_put_to_vote(lineage, once_key)?.iter().filter(|asked| asked.id != *call.id()) {
                if other.state == State::Denied {
                    state.once_key_refused = true;
                } else if other.task == lineage.task().id {
                    state.once_key_taken = true;
                }
            }
        }
        Ok(state)
    }

    /// Keeps what a result has established. No decision of this transaction sees it, and no agent has the result yet.
    pub fn add_provenance(&mut self, lineage: &Lineage, established: impl IntoIterator<Item = Provenance>) {
        for provenance in established {
            self.write(row!(AddProvenance { digest: provenance.0, root: &lineage.root().task.id }));
        }
    }
}
