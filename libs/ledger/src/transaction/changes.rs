//! The write step: all that the decisions of one transaction have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use remit_contract::budget::limit::CounterKey;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, TaskId};
use remit_types::refused_action::RefusedAction;
use remit_types::setbacks::Setbacks;

use super::writes::Write;
use crate::database::value::Value;
use crate::database::{LockMode, Step};
use crate::documents::WaitingApproval;
use crate::error::Result;
use crate::tables;
use crate::tables::actions::SavedAction;
use crate::tables::identities::IdentityRow;
use crate::tables::objects::ObjectRow;
use crate::tables::receipts::{ChainHead, NewReceipt};
use crate::tables::setbacks::SetbacksKey;
use crate::tables::tasks::TaskRow;
use crate::tables::usage::CounterChange;

/// Whoever holds it gives out the next leaves of the log. It is always the last lock that a transaction takes, and is
/// held only while the server writes the receipts and commits, so never across a round trip.
const END_OF_LOG: i64 = i64::MAX;

#[derive(Debug, Default)]
pub(crate) struct WriteSet {
    pub(crate) changed: ChangedRows,
    /// What is written just as it was given.
    pub(super) rows: Vec<(Write, Vec<Value>)>,
    /// In the order of their leaves.
    pub(crate) receipts: Vec<NewReceipt>,
    pub(super) effects: Vec<AfterCommit>,
}

/// What is done outside the ledger once the changes are committed.
pub(super) struct AfterCommit(pub(super) Box<dyn FnOnce() + Send>);

/// The rows that a later decision of the same transaction may read, each as it was last changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChangedRows {
    // These are written from here, so a row that several decisions change is written once.
    pub(crate) actions: BTreeMap<ActionId, SavedAction>,
    pub(crate) identities: BTreeMap<Digest, IdentityRow>,
    pub(crate) failed_attempts: BTreeMap<(TaskId, Digest), i64>,
    pub(crate) objects: BTreeMap<Digest, ObjectRow>,
    pub(crate) usage: BTreeMap<CounterKey, CounterChange>,
    pub(crate) setbacks: BTreeMap<SetbacksKey, Setbacks>,

    // These repeat what is in `rows` or `receipts`, for reading.
    pub(crate) tasks: BTreeMap<TaskId, TaskRow>,
    pub(crate) events_taken: BTreeSet<TaskId>,
    pub(crate) chain_heads: BTreeMap<String, ChainHead>,
    pub(crate) refusals: BTreeMap<Digest, Vec<Arc<RefusedAction>>>,
    pub(crate) waiting: BTreeMap<ActionId, Option<Arc<WaitingApproval>>>,
    pub(crate) postponed: BTreeSet<ActionId>,
    pub(crate) erased: BTreeSet<TaskId>,
}

/// The changes as they were before one decision.
pub(super) struct Savepoint {
    latest: ChangedRows,
    rows: usize,
    receipts: usize,
    effects: usize,
}

impl WriteSet {
    pub(super) fn savepoint(&self) -> Savepoint {
        Savepoint {
            latest: self.changed.clone(),
            rows: self.rows.len(),
            receipts: self.receipts.len(),
            effects: self.effects.len(),
        }
    }

    pub(super) fn roll_back(&mut self, savepoint: Savepoint) {
        self.changed = savepoint.latest;
        self.rows.truncate(savepoint.rows);
        self.receipts.truncate(savepoint.receipts);
        self.effects.truncate(savepoint.effects);
    }

    /// One step for each statement that has rows, each with the statement that it runs.
    pub(super) fn into_steps(self) -> Result<Vec<(Option<Write>, Step)>> {
        let mut by_statement: BTreeMap<Write, Vec<Vec<Value>>> = BTreeMap::new();
        for (statement, row) in self.rows.into_iter().chain(tables::rows_to_write(&self.changed, self.receipts)?) {
            by_statement.entry(statement).or_default().push(row);
        }
        let mut steps = Vec::new();
        for (statement, rows) in by_statement {
            if statement == Write::AddReceipts {
                steps.push((None, Step::Lock(vec![(END_OF_LOG, LockMode::Exclusive)])));
            }
            steps.push((Some(statement), Step::Run(statement.statement(), rows)));
        }
        Ok(steps)
    }
}

impl fmt::Debug for AfterCommit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Effect")
    }
}
