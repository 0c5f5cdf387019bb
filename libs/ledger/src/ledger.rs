//! The handle that a service has on its ledger.

use std::sync::Arc;

use remit_types::contract_text::ContractText;
use remit_types::database_location::DatabaseLocation;
use remit_types::names::{TaskId, Tenant};
use remit_types::time::Timestamp;

use crate::clock::LedgerClock;
use crate::continuity::LossDetector;
use crate::database::pool::{ConnectionPurpose, LedgerPool};
use crate::database::select::Select;
use crate::database::value::Row;
use crate::database::{Step, TransactionMode};
use crate::error::{LedgerError, Result};
use crate::migrations;
use crate::tables::contracts::TermsCache;
use crate::transaction::plan::Plan;
use crate::transaction::queue::Queues;
use crate::transaction::snapshot::ReadSet;
use crate::transaction::{Committed, Transaction};

/// A handle on the ledger. Clones share their connections and queues.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub(crate) shared: Arc<LedgerInner>,
    pub(crate) purpose: ConnectionPurpose,
}

/// A ledger that can only be read.
#[derive(Clone, Debug)]
pub struct ReadOnlyLedger(Ledger);

/// What all clones of a [`Ledger`] share.
#[derive(Debug)]
pub(crate) struct LedgerInner {
    pub(crate) pool: LedgerPool,
    pub(crate) queues: Queues,
    pub(crate) clock: LedgerClock,
    pub(crate) loss_detector: LossDetector,
    pub(crate) terms: TermsCache,
}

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
        self.submit(TransactionMode::Write, plan, decide).await.map(Committed::new)
    }

    /// Runs `read` on the ledger as it is, with no lock, in one round trip if `query` names all that it reads. With a
    /// `tenant`, that round trip may be shared.
    pub async fn view<T, E>(
        &self,
        tenant: Option<&Tenant>,
        query: ReadSet,
        read: impl Fn(&Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<LedgerError> + Send + 'static,
    {
        let plan = tenant.map_or_else(Plan::alone, Plan::shared_within).reading(query).despite_hold();
        self.submit(TransactionMode::Read, plan, move |transaction| read(transaction)).await
    }

    /// The same ledger, through the connections that are kept for `purpose`.
    pub fn for_purpose(&self, purpose: ConnectionPurpose) -> Self {
        Self { shared: self.shared.clone(), purpose }
    }

    /// The same ledger, for a service that must not write.
    pub fn read_only(&self) -> ReadOnlyLedger {
        ReadOnlyLedger(self.clone())
    }

    /// For simulations: from now on, `source` is the ledger's clock.
    pub fn simulate_clock(&self, source: impl Fn() -> Timestamp + Send + Sync + 'static) {
        self.shared.clock.simulate_with(Box::new(source));
    }

    /// The ledger's time, as near as is known without asking. Nothing that a promise rests on may go by this.
    pub fn estimated_time(&self) -> Timestamp {
        self.shared.clock.estimate()
    }

    /// Whether the database is PostgreSQL. Otherwise it is SQLite.
    pub fn is_postgres(&self) -> bool {
        self.shared.pool.is_postgres()
    }

    /// Has SQLite drop the old copies of erased pages from its write-ahead log. PostgreSQL's go when it vacuums.
    pub async fn truncate_wal(&self) -> Result<()> {
        if !self.is_postgres() {
            let mut lease = self.shared.pool.acquire(self.purpose, TransactionMode::Write).await?;
            lease.run(vec![Step::Script("PRAGMA wal_checkpoint(TRUNCATE)")]).await?;
        }
        Ok(())
    }

    /// Waits for the transactions that are under way, and closes every connection.
    pub async fn close(&self) {
        self.shared.pool.close().await;
    }

    /// Runs one query of a report. A connection that has been idle may have died unseen, so it has a second try.
    pub(crate) async fn select(&self, select: Select) -> Result<Vec<Row>> {
        let mut is_first_try = true;
        loop {
            let mut lease = self.shared.pool.acquire(self.purpose, TransactionMode::Report).await?;
            let steps = vec![lease.begin(TransactionMode::Report), Step::Select(select.clone()), Step::Commit];
            match lease.run(steps).await {
                Err(error) if error.affects_whole_server() && is_first_try => is_first_try = false,
                answers => return Ok(answers?.into_iter().flatten().collect()),
            }
        }
    }

    fn new(pool: LedgerPool) -> Self {
        let shared = LedgerInner {
            pool,
            queues: Queues::default(),
            clock: LedgerClock::default(),
            loss_detector: LossDetector::default(),
            terms: TermsCache::default(),
        };
        Self { shared: Arc::new(shared), purpose: ConnectionPurpose::Actions }
    }
}

impl ReadOnlyLedger {
    /// See [`Ledger::view`].
    pub async fn view<T: Send + 'static>(
        &self,
        tenant: &Tenant,
        query: ReadSet,
        read: impl Fn(&Transaction<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.view(Some(tenant), query, read).await
    }

    /// See [`Ledger::contract_texts`].
    pub async fn contract_texts(&self, tenant: &Tenant, task: &TaskId) -> Result<Vec<ContractText>> {
        self.0.contract_texts(Some(tenant), task).await
    }
}
