//! The handle that a service has on its ledger.

use std::sync::Arc;

use remit_contract::task::lineage::Lineage;
use remit_types::contract_text::ContractText;
use remit_types::database_location::DatabaseLocation;
use remit_types::names::{ActionId, TaskId, Tenant};
use remit_types::time::Timestamp;
use serde::de::DeserializeOwned;

use crate::action::ActionRecord;
use crate::database::pool::{ConnectionPurpose, LedgerPool};
use crate::database::select::Select;
use crate::database::value::{FromValue, Row};
use crate::database::{Step, TransactionMode};
use crate::error::{LedgerError, Result};
use crate::migrations;
use crate::scheduler::Scheduler;
use crate::tables::actions::ActionSizeKey;
use crate::tables::writes::WriteRow;
use crate::transaction::lock::Lock;
use crate::transaction::operations::contracts::parse_lineage;
use crate::transaction::plan::Plan;
use crate::transaction::snapshot::ReadSet;
use crate::transaction::{Committed, Transaction};

/// A handle on the ledger. Clones share their connections and queues.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) purpose: ConnectionPurpose,
}

/// A ledger that can only be read.
#[derive(Clone, Debug)]
pub struct ReadOnlyLedger(Ledger);

impl Ledger {
    /// Connects to a ledger that has this version's schema.
    pub async fn open(location: &DatabaseLocation) -> Result<Self> {
        let pool = LedgerPool::open(location).await?;
        migrations::require_current(&pool).await?;
        Ok(Self::new(pool))
    }

    /// Connects, and creates or updates the tables. Safe to repeat.
    pub async fn migrate(location: &DatabaseLocation) -> Result<Self> {
        let pool = LedgerPool::open(location).await?;
        migrations::migrate(&pool).await?;
        Ok(Self::new(pool))
    }

    /// Takes the locks of `plan`, runs `decide`, and commits what it has changed. If it fails, nothing is changed.
    ///
    /// It may be run more than once, and only its last run counts, so it must have no effect outside the transaction.
    /// After an error of the database, the changes may or may not have been kept.
    pub async fn transact<T, E>(
        &self,
        plan: Plan,
        decide: impl Fn(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<Committed<T>, E>
    where
        T: Send + 'static,
        E: From<LedgerError> + Send + 'static,
    {
        self.scheduler.submit(self.purpose, TransactionMode::Write, plan, decide).await.map(Committed::new)
    }

    /// Runs `read` on the ledger as it is, with no lock, in one round trip if `reads` names all that it reads. With a
    /// `tenant`, that round trip may be shared.
    pub async fn view<T, E>(
        &self,
        tenant: Option<&Tenant>,
        reads: ReadSet,
        read: impl Fn(&Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<LedgerError> + Send + 'static,
    {
        let plan = tenant.map_or_else(Plan::alone, Plan::shared_within).reading(reads).despite_hold();
        self.scheduler.submit(self.purpose, TransactionMode::Read, plan, move |transaction| read(transaction)).await
    }

    /// The contracts of `task` and its ancestors. Empty if there is no such task. With a `tenant`, the read may be
    /// shared.
    pub async fn contract_texts(&self, tenant: Option<&Tenant>, task: &TaskId) -> Result<Vec<ContractText>> {
        let task = task.clone();
        self.view(tenant, ReadSet::default().lineage(&task), move |view| view.contract_texts(&task)).await
    }

    /// Like [`Self::contract_texts`], but parsed. `None` if there is no such task.
    pub async fn lineage(&self, tenant: Option<&Tenant>, task: &TaskId) -> Result<Option<Lineage>> {
        parse_lineage(&self.contract_texts(tenant, task).await?)
    }

    /// How many bytes reading an action would fetch. `None` if the task of `lineage` has no such action.
    pub async fn action_bytes(&self, lineage: &Lineage, id: &ActionId) -> Result<Option<i64>> {
        let key = ActionSizeKey { task: lineage.task().id.clone(), action: id.clone() };
        let reads = ReadSet::default().with([key.clone()]);
        self.view(Some(&lineage.task().tenant), reads, move |view| view.loaded(&key).copied()).await
    }

    /// See [`Transaction::action`].
    pub async fn action(&self, id: &ActionId) -> Result<Option<Arc<ActionRecord>>> {
        let id = id.clone();
        self.view(None, ReadSet::default().action(&id), move |view| view.action(&id)).await
    }

    /// The same ledger, through the connections that are kept for `purpose`.
    pub fn for_purpose(&self, purpose: ConnectionPurpose) -> Self {
        Self { scheduler: self.scheduler.clone(), purpose }
    }

    /// The same ledger, for a service that must not write.
    pub fn read_only(&self) -> ReadOnlyLedger {
        ReadOnlyLedger(self.clone())
    }

    /// For simulations: from now on, `source` is the ledger's clock.
    pub fn simulate_clock(&self, source: impl Fn() -> Timestamp + Send + Sync + 'static) {
        self.scheduler.local.clock.simulate_with(Box::new(source));
    }

    /// The ledger's time, as near as is known without asking. Nothing that a promise rests on may go by this.
    pub fn estimated_time(&self) -> Timestamp {
        self.scheduler.local.clock.estimate()
    }

    /// Whether the database is PostgreSQL. Otherwise it is SQLite.
    pub fn is_postgres(&self) -> bool {
        self.scheduler.pool.is_postgres()
    }

    /// Has SQLite drop the old copies of erased pages from its write-ahead log. PostgreSQL's go when it vacuums.
    pub async fn truncate_wal(&self) -> Result<()> {
        if !self.is_postgres() {
            let mut connection = self.scheduler.pool.acquire(self.purpose, TransactionMode::Write).await?;
            connection.run(vec![Step::Script("PRAGMA wal_checkpoint(TRUNCATE)")]).await?;
        }
        Ok(())
    }

    /// Waits for the transactions that are under way, and closes every connection.
    pub async fn close(&self) {
        self.scheduler.pool.close().await;
    }

    /// Runs one query of a report. A connection that has been idle may have died unseen, so it has a second try.
    pub(crate) async fn select(&self, select: Select) -> Result<Vec<Row>> {
        let mut is_first_try = true;
        loop {
            let mut connection = self.scheduler.pool.acquire(self.purpose, TransactionMode::Report).await?;
            let steps = vec![connection.begin(TransactionMode::Report), Step::Select(select.clone()), Step::Commit];
            match connection.run(steps).await {
                Err(error) if error.affects_whole_server() && is_first_try => is_first_try = false,
                answers => return Ok(answers?.into_iter().flatten().collect()),
            }
        }
    }

    /// The first column of every row.
    pub(crate) async fn select_column<T: FromValue>(&self, select: Select) -> Result<Vec<T>> {
        self.select(select).await?.into_iter().map(|mut row| row.take()).collect()
    }

    /// The first column of the first row.
    pub(crate) async fn select_first<T: FromValue>(&self, select: Select) -> Result<Option<T>> {
        Ok(self.select_column(select).await?.into_iter().next())
    }

    /// The first column of every row, which is JSON.
    pub(crate) async fn select_documents<T: DeserializeOwned>(&self, select: Select) -> Result<Vec<T>> {
        self.select(select).await?.into_iter().filter_map(|mut row| row.take_json().transpose()).collect()
    }

    /// Writes `rows` under `locks`, in a transaction of their own that decides nothing.
    pub(crate) async fn write_rows(&self, locks: Vec<Lock>, rows: Vec<WriteRow>) -> Result<()> {
        let written = self.transact(Plan::alone().locking(locks), move |transaction| {
            for row in &rows {
                transaction.write(row.clone());
            }
            Ok::<_, LedgerError>(())
        });
        written.await?;
        Ok(())
    }

    fn new(pool: LedgerPool) -> Self {
        Self { scheduler: Arc::new(Scheduler::new(pool)), purpose: ConnectionPurpose::Actions }
    }
}

impl ReadOnlyLedger {
    /// See [`Ledger::view`].
    pub async fn view<T: Send + 'static>(
        &self,
        tenant: &Tenant,
        reads: ReadSet,
        read: impl Fn(&Transaction<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.view(Some(tenant), reads, read).await
    }

    /// See [`Ledger::contract_texts`].
    pub async fn contract_texts(&self, tenant: &Tenant, task: &TaskId) -> Result<Vec<ContractText>> {
        self.0.contract_texts(Some(tenant), task).await
    }
}
