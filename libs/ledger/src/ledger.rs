//! The handle that a service has on its ledger.

use std::sync::Arc;

use remit_contract::{ContractText, Location, TaskId, Tenant, Timestamp};

use crate::clock::LedgerClock;
use crate::continuity::Continuity;
use crate::database::{Access, Pool, Row, Select, Step};
use crate::tables::TermsCache;
use crate::transaction::Queues;
use crate::{Committed, LedgerError, Plan, Purpose, Query, Result, Transaction, migrations};

/// Clones share their connections and queues.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub(crate) shared: Arc<Shared>,
    pub(crate) purpose: Purpose,
}

/// A ledger that can only be read.
#[derive(Clone, Debug)]
pub struct ReadOnlyLedger(Ledger);

#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) pool: Pool,
    pub(crate) queues: Queues,
    pub(crate) clock: LedgerClock,
    pub(crate) continuity: Continuity,
    pub(crate) terms: TermsCache,
}

impl Ledger {
    /// Connects to a ledger that has this version's schema.
    pub async fn open(location: &Location) -> Result<Self> {
        let pool = Pool::open(location).await?;
        migrations::require_current(&pool).await?;
        Ok(Self::new(pool))
    }

    /// Connects, and creates or updates the tables. Safe to repeat.
    pub async fn migrate(location: &Location) -> Result<Self> {
        let pool = Pool::open(location).await?;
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
        self.submit(Access::Write, plan, decide).await.map(Committed::new)
    }

    /// Runs `look` on the ledger as it is, with no lock, in one round trip if `query` names all that it reads.
    /// With a `tenant`, that round trip may be shared.
    pub async fn view<T, E>(
        &self,
        tenant: Option<&Tenant>,
        query: Query,
        look: impl Fn(&Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<LedgerError> + Send + 'static,
    {
        let plan = tenant.map_or_else(Plan::alone, Plan::shared_within).reading(query).despite_hold();
        self.submit(Access::Read, plan, move |transaction| look(transaction)).await
    }

    /// The same ledger, through the connections that are kept for `purpose`.
    pub fn for_purpose(&self, purpose: Purpose) -> Self {
        Self { shared: self.shared.clone(), purpose }
    }

    /// The same ledger, for a service that must not write.
    pub fn read_only(&self) -> ReadOnlyLedger {
        ReadOnlyLedger(self.clone())
    }

    /// For simulations: from now on, `source` is the ledger's clock.
    pub fn keep_time_by(&self, source: impl Fn() -> Timestamp + Send + Sync + 'static) {
        self.shared.clock.replace_with(Box::new(source));
    }

    /// The ledger's time, as near as is known without asking. Nothing that a promise rests on may go by this.
    pub fn estimated_time(&self) -> Timestamp {
        self.shared.clock.estimate()
    }

    /// Otherwise it is SQLite.
    pub fn is_postgres(&self) -> bool {
        self.shared.pool.is_postgres()
    }

    /// Has SQLite drop the old copies of erased pages from its write-ahead log. PostgreSQL's go when it vacuums.
    pub async fn drop_old_pages(&self) -> Result<()> {
        if !self.is_postgres() {
            let mut lease = self.shared.pool.lend(self.purpose, Access::Write).await?;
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
            let mut lease = self.shared.pool.lend(self.purpose, Access::Report).await?;
            let steps = vec![lease.begin(Access::Report), Step::Select(select.clone()), Step::Commit];
            match lease.run(steps).await {
                Err(error) if error.is_of_the_server() && is_first_try => is_first_try = false,
                answers => return Ok(answers?.into_iter().flatten().collect()),
            }
        }
    }

    fn new(pool: Pool) -> Self {
        let shared = Shared {
            pool,
            queues: Queues::default(),
            clock: LedgerClock::default(),
            continuity: Continuity::default(),
            terms: TermsCache::default(),
        };
        Self { shared: Arc::new(shared), purpose: Purpose::Actions }
    }
}

impl ReadOnlyLedger {
    /// See [`Ledger::view`].
    pub async fn view<T: Send + 'static>(
        &self,
        tenant: &Tenant,
        query: Query,
        look: impl Fn(&Transaction<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.view(Some(tenant), query, look).await
    }

    /// See [`Ledger::contract_texts`].
    pub async fn contract_texts(&self, tenant: &Tenant, task: &TaskId) -> Result<Vec<ContractText>> {
        self.0.contract_texts(Some(tenant), task).await
    }
}
