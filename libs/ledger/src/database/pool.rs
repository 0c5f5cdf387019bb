//! Lends connections, and gives every round trip a deadline. A connection that has failed or been late is closed.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use remit_contract::{Location, limits};
use remit_postgres::Server;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use super::{Access, DatabaseError, Row, Step, postgres, sqlite};
use crate::{LedgerError, Result};

/// The server ends a statement itself, and this much is left for it to say so.
const REPLY_MARGIN: Duration = Duration::from_secs(1);
const BETWEEN_CONNECTS: Duration = Duration::from_millis(100);
/// Firewalls forget an idle connection without a word.
const LONGEST_IDLE: Duration = Duration::from_secs(3 * 60);
/// So that a server that has been replaced loses its last clients.
const OLDEST: Duration = Duration::from_secs(30 * 60);

/// What a connection is for. Each purpose has connections of its own, so that none can starve another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Whatever agents and routers ask for.
    Actions,
    Checkpoints,
    /// The other background jobs.
    Jobs,
    /// Lists, searches, exports and erasure, which may take longer.
    Reports,
    /// What an operator changes.
    Operators,
    Migration,
}

#[derive(Debug)]
pub(crate) struct Pool {
    source: Source,
    /// For each of [`Purpose::ALL`].
    shares: [(Purpose, Semaphore); Purpose::ALL.len()],
    /// The last to be given back is the first to be lent.
    idle: Mutex<Vec<Pooled>>,
}

/// One connection, on loan. Dropping it in a transaction closes it, which undoes the transaction.
#[derive(Debug)]
pub(crate) struct Lease<'a> {
    pool: &'a Pool,
    pooled: Option<Pooled>,
    deadline: Duration,
    is_reusable: bool,
    _share: SemaphorePermit<'a>,
    _turn_to_write: Option<SemaphorePermit<'a>>,
}

#[derive(Debug)]
enum Source {
    Postgres(Box<Server>),
    /// Its writers take turns here, since SQLite's own wait for its lock is a sleep.
    Sqlite {
        path: PathBuf,
        turn_to_write: Semaphore,
    },
}

#[derive(Debug)]
struct Pooled {
    connection: Connection,
    can_write: bool,
    opened_at: Instant,
    used_at: Instant,
}

#[derive(Debug)]
enum Connection {
    Postgres(postgres::Connection),
    Sqlite(sqlite::Connection),
}

impl Purpose {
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

impl Pool {
    /// It opens one connection now, so that a wrong address gets its cause at once.
    pub(crate) async fn open(location: &Location) -> Result<Self> {
        let source = match location {
            Location::Postgres(url) => {
                let server = Server::new(url, &|name| std::env::var(name).ok()).map_err(LedgerError::Address)?;
                Source::Postgres(Box::new(server))
            }
            Location::Sqlite(path) => Source::Sqlite { path: path.clone(), turn_to_write: Semaphore::new(1) },
        };
        let shares = Purpose::ALL.map(|purpose| (purpose, Semaphore::new(purpose.connections() as usize)));
        let pool = Self { source, shares, idle: Mutex::default() };
        let first = pool.connect(true, Instant::now()).await?;
        pool.idle().push(first);
        Ok(pool)
    }

    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self.source, Source::Postgres(_))
    }

    pub(crate) async fn lend(&self, purpose: Purpose, access: Access) -> Result<Lease<'_>, DatabaseError> {
        let writes = access == Access::Write;
        let patience = limits::LEDGER_CONNECTION_WAIT.duration();
        let give_up_at = Instant::now() + patience;
        let in_use = |_| DatabaseError::Busy("every connection is in use".to_owned());
        let (share, turn_to_write) = timeout(patience, self.take_turn(purpose, writes)).await.map_err(in_use)??;
        let pooled = match self.take_idle(writes) {
            Some(pooled) => pooled,
            None => self.connect(writes, give_up_at).await?,
        };
        Ok(Lease {
            pool: self,
            pooled: Some(pooled),
            deadline: purpose.statement_deadline(),
            is_reusable: true,
            _share: share,
            _turn_to_write: turn_to_write,
        })
    }

    /// After a failover they may all be silent, or lead to a standby, and finding that out one by one takes too long.
    pub(crate) fn discard_idle(&self) {
        self.idle().clear();
    }

    /// Waits for those on loan. SQLite folds its write-ahead log into the file when the last one closes.
    pub(crate) async fn close(&self) {
        for (purpose, share) in &self.shares {
            drop(share.acquire_many(purpose.connections()).await);
            share.close();
        }
        self.discard_idle();
    }

    async fn take_turn(
        &self,
        purpose: Purpose,
        writes: bool,
    ) -> Result<(SemaphorePermit<'_>, Option<SemaphorePermit<'_>>), DatabaseError> {
        let closed = || DatabaseError::Busy("the ledger has been closed".to_owned());
        let (_, share) = self.shares.iter().find(|(own, _)| *own == purpose).ok_or_else(closed)?;
        let share = share.acquire().await.map_err(|_| closed())?;
        match &self.source {
            Source::Sqlite { turn_to_write, .. } if writes => {
                Ok((share, Some(turn_to_write.acquire().await.map_err(|_| closed())?)))
            }
            _ => Ok((share, None)),
        }
    }

    fn take_idle(&self, writes: bool) -> Option<Pooled> {
        let mut idle = self.idle();
        idle.retain(Pooled::is_fresh);
        let place = idle.iter().rposition(|pooled| self.is_postgres() || pooled.can_write == writes)?;
        Some(idle.remove(place))
    }

    /// Until `give_up_at`, it waits out a restart of the server.
    async fn connect(&self, writes: bool, give_up_at: Instant) -> Result<Pooled, DatabaseError> {
        let connection = match &self.source {
            Source::Sqlite { path, .. } => Connection::Sqlite(sqlite::Connection::open(path, writes).await?),
            Source::Postgres(server) => loop {
                match server.connect().await {
                    Ok(client) => break Connection::Postgres(postgres::Connection::new(client)),
                    Err(error) if error.is_passing() && Instant::now() < give_up_at => sleep(BETWEEN_CONNECTS).await,
                    Err(error) => return Err(DatabaseError::Disconnected(error.to_string())),
                }
            },
        };
        Ok(Pooled { connection, can_write: writes, opened_at: Instant::now(), used_at: Instant::now() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Pooled>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lease<'_> {
    /// The step that begins a transaction with this connection's deadline.
    pub(crate) fn begin(&self, access: Access) -> Step {
        Step::Begin(access, self.deadline)
    }

    /// One round trip. Gives the rows of each step.
    pub(crate) async fn run(&mut self, steps: Vec<Step>) -> Result<Vec<Vec<Row>>, DatabaseError> {
        let was_reusable = std::mem::replace(&mut self.is_reusable, false);
        let begins = steps.iter().any(|step| matches!(step, Step::Begin(..)));
        let will_be_reusable = matches!(steps.last(), Some(Step::Commit)) || (was_reusable && !begins);
        let deadline = self.deadline + REPLY_MARGIN;
        let running = async {
            match self.pooled.as_mut().map(|pooled| &mut pooled.connection) {
                Some(Connection::Postgres(connection)) => connection.run(steps).await,
                Some(Connection::Sqlite(connection)) => connection.run(steps).await,
                None => Err(DatabaseError::Disconnected("it has been given back".to_owned())),
            }
        };
        let answers = timeout(deadline, running).await.unwrap_or(Err(DatabaseError::Silent(deadline)));
        match &answers {
            Ok(_) => self.is_reusable = will_be_reusable,
            Err(error) if error.is_of_the_server() => self.pool.discard_idle(),
            Err(_) => {}
        }
        answers
    }

    /// For a connection that answers, and leads to a server that is of no use.
    pub(crate) fn discard_with_the_others(&mut self) {
        self.is_reusable = false;
        self.pool.discard_idle();
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.is_reusable
            && let Some(pooled) = self.pooled.take()
        {
            self.pool.idle().push(Pooled { used_at: Instant::now(), ..pooled });
        }
    }
}

impl Pooled {
    fn is_fresh(&self) -> bool {
        match &self.connection {
            Connection::Postgres(connection) => {
                !connection.is_closed() && self.used_at.elapsed() < LONGEST_IDLE && self.opened_at.elapsed() < OLDEST
            }
            Connection::Sqlite(_) => true,
        }
    }
}
