//! The write step: all that the decisions of one transaction have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use remit_contract::budget::limit::CounterKey;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, TaskId};
use remit_types::outcome::State;
use remit_types::refused_action::RefusedAction;
use remit_types::setbacks::Setbacks;

use crate::database::value::SqlValue;
use crate::database::{LockMode, Step};
use crate::documents::WaitingApproval;
use crate::error::Result;
use crate::tables::actions::SavedAction;
use crate::tables::identities::IdentityRow;
use crate::tables::objects::ObjectRow;
use crate::tables::receipts::{ChainHead, NewReceipt};
use crate::tables::setbacks::SetbacksKey;
use crate::tables::tasks::TaskRow;
use crate::tables::usage::CounterChange;
use crate::tables::writes::{Write, WriteRow};
use crate::tables::{actions, identities, objects, receipts, setbacks, usage};

/// Whoever holds it gives out the next leaves of the log. It is always the last lock that a transaction takes, and is
/// held only while the server writes the receipts and commits, so never across a round trip.
const END_OF_LOG: i64 = i64::MAX;

/// All that the decisions of one transaction have changed so far.
#[derive(Debug, Default)]
pub(crate) struct WriteSet {
    pub(crate) latest: ChangedRows,
    /// What is written just as it was given.
    pub(crate) rows: Vec<WriteRow>,
    /// In the order of their leaves.
    pub(crate) receipts: Vec<NewReceipt>,
    pub(crate) effects: Vec<AfterCommit>,
}

/// What is done outside the ledger once the changes are committed.
pub(crate) struct AfterCommit(pub(crate) Box<dyn FnOnce() + Send>);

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
pub(crate) struct Savepoint {
    latest: ChangedRows,
    rows: usize,
    receipts: usize,
    effects: usize,
}

impl WriteSet {
    pub(crate) fn savepoint(&self) -> Savepoint {
        Savepoint {
            latest: self.latest.clone(),
            rows: self.rows.len(),
            receipts: self.receipts.len(),
            effects: self.effects.len(),
        }
    }

    pub(crate) fn roll_back(&mut self, savepoint: Savepoint) {
        self.latest = savepoint.latest;
        self.rows.truncate(savepoint.rows);
        self.receipts.truncate(savepoint.receipts);
        self.effects.truncate(savepoint.effects);
    }

    /// One step for each statement that has rows, each with the statement that it runs.
    pub(crate) fn into_steps(self) -> Result<Vec<(Option<Write>, Step)>> {
        let Self { latest, mut rows, receipts, .. } = self;
        actions::write(&latest.actions, &mut rows)?;
        identities::write(&latest.identities, &mut rows);
        identities::write_failed_attempts(&latest.failed_attempts, &mut rows);
        objects::write(&latest.objects, &mut rows);
        usage::write(&latest.usage, &mut rows);
        setbacks::write(&latest.setbacks, &mut rows);
        receipts::write(receipts, &latest.erased, &mut rows);

        let mut by_statement: BTreeMap<Write, Vec<Vec<SqlValue>>> = BTreeMap::new();
        for WriteRow { statement, values } in rows {
            by_statement.entry(statement).or_default().push(values);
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

impl ChangedRows {
    /// Any one of the actions that this transaction leaves ready to be sent.
    pub(crate) fn any_reserved_action(&self) -> Option<&ActionId> {
        self.actions.iter().find(|(_, saved)| saved.record.state() == State::Executing).map(|(id, _)| id)
    }
}

impl AfterCommit {
    pub(crate) fn run(self) {
        (self.0)();
    }
}

impl fmt::Debug for AfterCommit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AfterCommit")
    }
}
