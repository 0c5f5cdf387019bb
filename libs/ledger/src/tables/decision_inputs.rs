//! Answers what the decision asks of the ledger. The resolver asks without a lock, and the executor again with one.

use remit_contract::decision::{Call, History, LedgerKeys, LedgerState, Provenance};
use remit_contract::task::lineage::Lineage;
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use super::refusals::RefusalsKey;
use super::tasks::TaskLabel;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::Result;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

/// Whether a task has been given this value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ProvenanceKey(Provenance);

impl Key for ProvenanceKey {
    type Value = bool;

    const LOAD: &Statement =
        &Statement::new(&[("digest", Text)], "SELECT place FROM given JOIN provenance USING (digest)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.0.0]
    }

    fn read(rows: Vec<Row>) -> Result<bool> {
        Ok(!rows.is_empty())
    }
}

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

impl Lock {
    /// What an action shares with other task trees.
    pub fn for_action(lineage: &Lineage, keys: &LedgerKeys) -> Vec<Self> {
        let identities = keys.once_key.map(|identity| identity.digest).into_iter().chain(keys.follow_key);
        let objects = Vec::from_iter(keys.objects.iter().map(|object| object.key));
        Self::shared_counters(keys.usage.iter().map(|charge| &charge.gauge))
            .chain(identities.map(Self::OnceKey))
            .chain(Self::objects(&lineage.task().tenant, &objects))
            .collect()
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
        let mut standing = LedgerState {
            usage: self.usage(&keys.usage)?,
            refusals: self.refusals(&keys.refusal_subjects)?,
            ..LedgerState::default()
        };
        if let Some(claim) = keys.follow_key {
            standing.already_followed = self.is_once_key_held(lineage, claim)?;
        }
        for identity in keys.once_key_digests() {
            standing.identity_taken |= self.is_once_key_held(lineage, identity)?;
            standing.failed_attempts += self.failed_attempts(lineage, identity)?;
            for other in self.asked_actions(lineage, identity)?.iter().filter(|asked| asked.id != *call.id()) {
                if other.state == State::Denied {
                    standing.identity_refused = true;
                } else if other.task == lineage.task().id {
                    standing.identity_taken = true;
                }
            }
        }
        Ok(standing)
    }

    /// Keeps what a result has established. No decision of this transaction sees it, and no agent has the result yet.
    pub fn add_provenance(&mut self, lineage: &Lineage, established: impl IntoIterator<Item = Provenance>) {
        for provenance in established {
            self.write(Write::AddProvenance, values![provenance.0, &lineage.root().task.id]);
        }
    }
}
