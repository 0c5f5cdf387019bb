//! Answers what the decision asks of the ledger. The resolver asks without a lock, and the executor again with one.

use remit_contract::decision::{Call, History, LedgerKeys, Provenance, Standing};
use remit_contract::{Lineage, State, Timestamp};

use super::RefusalsKey;
use crate::database::Kind::Text;
use crate::database::{Row, Statement, Value, values};
use crate::transaction::{Key, Write};
use crate::{Label, Lock, Query, Result, Transaction};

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

impl Query {
    /// For [`Transaction::history_for`], and for [`Transaction::repeated_action`] too.
    pub fn history_for(self, call: &Call<'_>) -> Self {
        self.task_status(call.lineage())
            .equal_calls(call)
            .with(call.provenance_asked().into_iter().map(ProvenanceKey))
            .readings(&call.progress_asked())
    }

    /// For [`Transaction::standing`].
    pub fn standing(self, lineage: &Lineage, keys: &LedgerKeys) -> Self {
        self.usage(&keys.usage)
            .identities(lineage, keys.identity_digests().chain(keys.claim))
            .with(keys.refusal_subjects.iter().copied().map(RefusalsKey))
    }
}

impl Lock {
    /// What an action shares with other task trees.
    pub fn for_action(lineage: &Lineage, keys: &LedgerKeys) -> Vec<Self> {
        let identities = keys.identity.map(|identity| identity.digest).into_iter().chain(keys.claim);
        let objects = Vec::from_iter(keys.objects.iter().map(|object| object.key));
        Self::shared_meters(keys.usage.iter().map(|charge| &charge.gauge))
            .chain(identities.map(Self::Identity))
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
            quarantined: status.labels.contains(&Label::Quarantined),
            tainted: status.labels.contains(&Label::Tainted),
            ..History::default()
        })
    }

    /// All that the rules of `call` ask about.
    pub fn history_for(&self, call: &Call<'_>) -> Result<History> {
        let asked = call.provenance_asked();
        self.require(Query::default().with(asked.iter().copied().map(ProvenanceKey)))?;
        let mut history = self.history(call.lineage())?;
        for provenance in asked {
            if *self.loaded(&ProvenanceKey(provenance))? {
                history.given.insert(provenance);
            }
        }
        history.progress = self.usage_of(&call.progress_asked())?;
        history.refused = self.was_refused(call)?;
        history.stopped = self.stop_for(call.lineage(), Some(&call.tool().name));
        Ok(history)
    }

    /// What the ledger says of the identity and the budgets of an action of `call` that has these `keys`.
    pub fn standing(&self, call: &Call<'_>, keys: &LedgerKeys) -> Result<Standing> {
        let lineage = call.lineage();
        self.require(Query::default().standing(lineage, keys))?;
        let mut standing = Standing {
            usage: self.usage(&keys.usage)?,
            refusals: self.refusals(&keys.refusal_subjects)?,
            ..Standing::default()
        };
        if let Some(claim) = keys.claim {
            standing.already_followed = self.is_identity_held(lineage, claim)?;
        }
        for identity in keys.identity_digests() {
            standing.identity_taken |= self.is_identity_held(lineage, identity)?;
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
