//! Lends connections, and gives every round trip a deadline. A connection that has failed or been late is closed.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use remit_postgres::PostgresServer;
use remit_types::database_location::DatabaseLocation;
use remit_types::limits;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use super::value::Row;
use super::{Step, TransactionMode, postgres, sqlite};
use crate::error::{DatabaseError, LedgerError, Result};

/// The server ends a statement itself, and this much is left for it to say so.
const REPLY_MARGIN: Duration = Duration::from_secs(1);
const RECONNECT_DELAY: Duration = Duration::from_millis(100);
/// An idle connection is closed after this, because firewalls drop one silently.
const MAX_IDLE: Duration = Duration::from_secs(3 * 60);
/// A connection is closed at this age, so that a server that has been replaced loses its last clients.
const MAX_LIFETIME: Duration = Duration::from_secs(30 * 60);

/// What a connection is for. Each purpose has connections of its own, so that none can starve another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionPurpose {
    /// Whatever agents and routers ask for.
    Actions,
    /// Extending the Merkle log, and signing checkpoints of it.
    Checkpoints,
    /// The other background jobs.
    Jobs,
    /// Lists, searches, exports and erasure, which may take longer.
    Reports,
    /// What an operator changes.
    Operators,
    /// Changing tables and privileges, which has the longest deadline.
    Migration,
}

/// The connections to one database.
#[derive(Debug)]
pub(crate) struct LedgerPool {
    target: DatabaseTarget,
    /// How many connections each purpose may still take.
    permits: [(ConnectionPurpose, Semaphore); ConnectionPurpose::ALL.len()],
    /// The last to be given back is the first to be lent.
    idle: Mutex<Vec<OpenConnection>>,
}

/// One connection, on loan. Dropping it in a transaction closes it, which undoes the transaction.
#[derive(Debug)]
pub(crate) struct PooledConnection<'a> {
    pool: &'a LedgerPool,
    pooled: Option<OpenConnection>,
    deadline: Duration,
    is_reusable: bool,
    _permit: SemaphorePermit<'a>,
    _write_permit: Option<SemaphorePermit<'a>>,
}

#[derive(Debug)]
enum DatabaseTarget {
    Postgres(Box<PostgresServer>),
    /// Its writers take turns here, since SQLite's own wait for its lock is a sleep.
    Sqlite {
        path: PathBuf,
        write_permit: Semaphore,
    },
}

#[derive(Debug)]
struct OpenConnection {
    connection: DriverConnection,
    can_write: bool,
    opened_at: Instant,
    used_at: Instant,
}

#[derive(Debug)]
enum DriverConnection {
    Postgres(postgres::PipelinedConnection),
    Sqlite(sqlite::SqliteConnection),
}

impl ConnectionPurpose {
    const ALL: [Self; 6] =
        [Self::Actions, Self::Checkpoints, Self::Jobs, Self::Reports, Self::Operators, Self::Migration];

    /// The services' purposes have 12 in all.
    fn connections(self) -> u32 {
        match self {
            Self::Actions => 6,
            Self::Jobs | Self::Reports => 2,
            Self::Checkpoints | Self::Operators | Self::Migration => 1,
        }
    }

    fn statement_deadline(self) -> Duration {
        match self {
            Self::Reports => limits::LEDGER_REPORT.duration(),
            Self::Migration => limits::LEDGER_MIGRATION.duration(),
            _ => limits::LEDGER_STATEMENT.duration(),
        }
    }
}

impl LedgerPool {
    /// It opens one connection now, so that a wrong address gets its cause at once.
    pub(crate) async fn open(location: &DatabaseLocation) -> Result<Self> {
        let target = match location {
            DatabaseLocation::Postgres(url) => {
                let server = PostgresServer::new(url, &|name| std::env::var(name).ok())
                    .map_err(|error| LedgerError::InvalidAddress(error.to_string()))?;
                DatabaseTarget::Postgres(Box::new(server))
            }
            DatabaseLocation::Sqlite(path) => {
                DatabaseTarget::Sqlite { path: path.clone(), write_permit: Semaphore::new(1) }
            }
        };
        let permits = ConnectionPurpose::ALL.map(|purpose| (purpose, Semaphore::new(purpose.connections() as usize)));
        let pool = Self { target, permits, idle: Mutex::default() };
        let first = pool.connect(true, Instant::now()).await?;
        pool.idle().push(first);
        Ok(pool)
    }

    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self.target, DatabaseTarget::Postgres(_))
    }

    pub(crate) async fn acquire(
        &self,
        purpose: ConnectionPurpose,
        mode: TransactionMode,
    ) -> Result<PooledConnection<'_>, DatabaseError> {
        let writes = mode == TransactionMode::Write;
        let max_wait = limits::LEDGER_CONNECTION_WAIT.duration();
        let give_up_at = Instant::now() + max_wait;
        let in_use = |_| DatabaseError::Busy("every connection is in use".to_owned());
        let (permit, write_permit) =
            timeout(max_wait, self.acquire_permits(purpose, writes)).await.map_err(in_use)??;
        let pooled = match self.take_idle(writes) {
            Some(pooled) => pooled,
            None => self.connect(writes, give_up_at).await?,
        };
        Ok(PooledConnection {
            pool: self,
            pooled: Some(pooled),
            deadline: purpose.statement_deadline(),
            is_reusable: true,
            _permit: permit,
            _write_permit: write_permit,
        })
    }

    /// After a failover they may all be silent, or lead to a standby, and finding that out one by one takes too long.
    pub(crate) fn discard_idle(&self) {
        self.idle().clear();
    }

    /// Waits for those on loan. SQLite folds its write-ahead log into the file when the last one closes.
    pub(crate) async fn close(&self) {
        for (purpose, permit) in &self.permits {
            drop(permit.acquire_many(purpose.connections()).await);
            permit.close();
        }
        self.discard_idle();
    }

    async fn acquire_permits(
        &self,
        purpose: ConnectionPurpose,
        writes: bool,
    ) -> Result<(SemaphorePermit<'_>, Option<SemaphorePermit<'_>>), DatabaseError> {
        let closed = || DatabaseError::Busy("the ledger has been closed".to_owned());
        let (_, permit) = self.permits.iter().find(|(own, _)| *own == purpose).ok_or_else(closed)?;
        let permit = permit.acquire().await.map_err(|_| closed())?;
        match &self.target {
            DatabaseTarget::Sqlite { write_permit, .. } if writes => {
                Ok((permit, Some(write_permit.acquire().await.map_err(|_| closed())?)))
            }
            _ => Ok((permit, None)),
        }
    }

    fn take_idle(&self, writes: bool) -> Option<OpenConnection> {
        let mut idle = self.idle();
        idle.retain(OpenConnection::is_fresh);
        let place = idle.iter().rposition(|pooled| self.is_postgres() || pooled.can_write == writes)?;
        Some(idle.remove(place))
    }

    /// Until `give_up_at`, it waits out a restart of the server.
    async fn connect(&self, writes: bool, give_up_at: Instant) -> Result<OpenConnection, DatabaseError> {
        let connection = match &self.target {
            DatabaseTarget::Sqlite { path, .. } => {
                DriverConnection::Sqlite(sqlite::SqliteConnection::open(path, writes).await?)
            }
            DatabaseTarget::Postgres(server) => loop {
                match server.connect().await {
                    Ok(client) => break DriverConnection::Postgres(postgres::PipelinedConnection::new(client)),
                    Err(error) if error.is_transient() && Instant::now() < give_up_at => sleep(RECONNECT_DELAY).await,
                    Err(error) => return Err(DatabaseError::Disconnected(error.to_string())),
                }
            },
        };
        Ok(OpenConnection { connection, can_write: writes, opened_at: Instant::now(), used_at: Instant::now() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<OpenConnection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PooledConnection<'_> {
    /// The step that begins a transaction with this connection's deadline.
    pub(crate) fn begin(&self, mode: TransactionMode) -> Step {
        Step::Begin(mode, self.deadline)
    }

    /// One round trip. Gives the rows of each step.
    pub(crate) async fn run(&mut self, steps: Vec<Step>) -> Result<Vec<Vec<Row>>, DatabaseError> {
        let was_reusable = std::mem::replace(&mut self.is_reusable, false);
        let begins = steps.iter().any(|step| matches!(step, Step::Begin(..)));
        let will_be_reusable = matches!(steps.last(), Some(Step::Commit)) || (was_reusable && !begins);
        let deadline = self.deadline + REPLY_MARGIN;
        let running = async {
            match self.pooled.as_mut().map(|pooled| &mut pooled.connection) {
                Some(DriverConnection::Postgres(connection)) => connection.run(steps).await,
                Some(DriverConnection::Sqlite(connection)) => connection.run(steps).await,
                None => Err(DatabaseError::Disconnected("it has been given back".to_owned())),
            }
        };
        let answers = timeout(deadline, running).await.unwrap_or(Err(DatabaseError::TimedOut(deadline)));
        match &answers {
            Ok(_) => self.is_reusable = will_be_reusable,
            Err(error) if error.affects_whole_server() => self.pool.discard_idle(),
            Err(_) => {}
        }
        answers
    }

    /// Closes this connection and the idle ones. For a connection that answers, but leads to a server that is of no
    /// use.
    pub(crate) fn discard_all(&mut self) {
        self.is_reusable = false;
        self.pool.discard_idle();
    }
}

impl Drop for PooledConnection<'_> {
    fn drop(&mut self) {
        if self.is_reusable
            && let Some(pooled) = self.pooled.take()
        {
            self.pool.idle().push(OpenConnection { used_at: Instant::now(), ..pooled });
        }
    }
}

impl OpenConnection {
    fn is_fresh(&self) -> bool {
        match &self.connection {
            DriverConnection::Postgres(connection) => {
                !connection.is_closed() && self.used_at.elapsed() < MAX_IDLE && self.opened_at.elapsed() < MAX_LIFETIME
            }
            DriverConnection::Sqlite(_) => true,
        }
    }
}
