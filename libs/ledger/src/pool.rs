//! Lends connections. Unlike sqlx's pool, it lends the warmest first, and spends no round trip on one that is known good.

use std::time::{Duration, Instant};

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use remit_postgres::Server;
use sqlx::any::{AnyConnectOptions, AnyRow};
use sqlx::{Any, AnyConnection, ConnectOptions, Connection as _, Error, Execute, Executor, SqlSafeStr};
use tokio::time::{sleep, timeout};

use crate::{LedgerError, Result};

const PATIENCE: Duration = Duration::from_secs(10);
const BETWEEN_CONNECTS: Duration = Duration::from_millis(100);
const KNOWN_GOOD_FOR: Duration = Duration::from_millis(100);
const PING_TIMEOUT: Duration = Duration::from_secs(1);
/// Firewalls forget an idle connection without a word.
const LONGEST_IDLE: Duration = Duration::from_secs(3 * 60);
/// So that a server that has been replaced loses its last clients.
const OLDEST: Duration = Duration::from_secs(30 * 60);
/// PostgreSQL's codes for "starting up" and "too many connections".
const PASSING_REFUSALS: [&str; 2] = ["57P03", "53300"];

#[derive(Clone, Debug)]
pub(crate) struct Pool(managed::Pool<Dialler>);

/// One connection, on loan. Dropping it undoes a transaction that is still open.
#[derive(Debug)]
pub struct Lease(Option<Object<Dialler>>);

#[derive(Debug)]
struct Dialler {
    options: AnyConnectOptions,
    /// Kept for as long as `options` is used, which may name its relay.
    _server: Option<Server>,
    first_words: Option<&'static str>,
}

#[derive(Debug)]
struct Line {
    connection: AnyConnection,
    /// `None` while a statement runs, and after one has failed or been given up.
    answered_at: Option<Instant>,
    is_in_transaction: bool,
}

impl Pool {
    /// Each new connection first runs `first_words`. It opens one now, so that a wrong address gets its cause at once.
    pub(crate) async fn open(
        options: AnyConnectOptions,
        server: Option<Server>,
        most: usize,
        first_words: Option<&'static str>,
    ) -> Result<Self> {
        let dialler = Dialler { options: options.disable_statement_logging(), _server: server, first_words };
        let first = timeout(PATIENCE, dialler.dial()).await.map_err(|late| Error::Io(late.into()))?;
        first?.connection.close().await?;
        let pool = managed::Pool::builder(dialler).max_size(most).queue_mode(QueueMode::Lifo).build();
        pool.map(Self).map_err(LedgerError::unreadable)
    }

    pub(crate) async fn lend(&self) -> Result<Lease> {
        self.0.retain(|_, metrics| metrics.last_used() < LONGEST_IDLE && metrics.age() < OLDEST);
        match timeout(PATIENCE, self.0.get()).await {
            Ok(Ok(line)) => Ok(Lease(Some(line))),
            Ok(Err(PoolError::Backend(error))) => Err(error.into()),
            Ok(Err(_)) => Err(Error::PoolClosed.into()),
            Err(_) => Err(Error::PoolTimedOut.into()),
        }
    }

    /// Waits for those on loan. SQLite folds its write-ahead log into the file when the last one closes.
    pub(crate) async fn close(&self) {
        while self.0.status().size > 0 {
            for line in self.0.retain(|_, _| false).removed {
                drop(line.connection.close().await);
            }
            sleep(Duration::from_millis(1)).await;
        }
        self.0.close();
    }
}

impl Lease {
    pub(crate) async fn fetch(&mut self, statement: impl Execute<'static, Any> + 'static) -> Result<Vec<AnyRow>> {
        let line = self.line()?;
        let rows = line.connection.fetch_all(statement).await?;
        line.answered_at = Some(Instant::now());
        Ok(rows)
    }

    /// Returns how many rows it changed.
    pub(crate) async fn run(&mut self, statement: impl Execute<'static, Any> + 'static) -> Result<u64> {
        let line = self.line()?;
        let done = line.connection.execute(statement).await?;
        line.answered_at = Some(Instant::now());
        Ok(done.rows_affected())
    }

    pub(crate) async fn begin(&mut self, statements: impl SqlSafeStr) -> Result<()> {
        self.line()?.is_in_transaction = true;
        self.run(sqlx::raw_sql(statements)).await.map(drop)
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        self.run(sqlx::raw_sql("COMMIT")).await?;
        self.0.iter_mut().for_each(|line| line.is_in_transaction = false);
        Ok(())
    }

    /// For good: it is no longer the pool's.
    pub(crate) fn take(mut self) -> Result<AnyConnection> {
        Ok(Object::take(self.0.take().ok_or(Error::PoolClosed)?).connection)
    }

    fn line(&mut self) -> Result<&mut Line> {
        let line = self.0.as_mut().ok_or(Error::PoolClosed)?;
        line.answered_at = None;
        Ok(line)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(mut line) = self.0.take().filter(|line| !line.is_sound()) else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return drop(Object::take(line)) };
        runtime.spawn(async move {
            if !matches!(timeout(PATIENCE, line.recover()).await, Ok(Ok(()))) {
                drop(Object::take(line));
            }
        });
    }
}

impl Line {
    fn is_sound(&self) -> bool {
        self.answered_at.is_some() && !self.is_in_transaction
    }

    async fn recover(&mut self) -> Result<(), Error> {
        match self.is_in_transaction {
            true => self.connection.execute("ROLLBACK").await.map(drop)?,
            false => self.connection.ping().await?,
        }
        (self.answered_at, self.is_in_transaction) = (Some(Instant::now()), false);
        Ok(())
    }
}

impl Dialler {
    async fn dial(&self) -> Result<Line, Error> {
        let mut connection = self.options.connect().await?;
        if let Some(statements) = self.first_words {
            connection.execute(statements).await?;
        }
        Ok(Line { connection, answered_at: Some(Instant::now()), is_in_transaction: false })
    }
}

impl managed::Manager for Dialler {
    type Type = Line;
    type Error = Error;

    /// It waits out a restart of the server.
    async fn create(&self) -> Result<Line, Error> {
        loop {
            match self.dial().await {
                Err(Error::Io(_)) => {}
                Err(Error::Database(error)) if error.code().is_some_and(|code| PASSING_REFUSALS.contains(&&*code)) => {}
                dialled => return dialled,
            }
            sleep(BETWEEN_CONNECTS).await;
        }
    }

    async fn recycle(&self, line: &mut Line, _: &Metrics) -> RecycleResult<Error> {
        match line.answered_at.filter(|_| line.is_sound()) {
            Some(at) if at.elapsed() < KNOWN_GOOD_FOR => Ok(()),
            Some(_) => Ok(timeout(PING_TIMEOUT, line.connection.ping()).await.or(Err(Error::PoolTimedOut))??),
            None => Err(RecycleError::message("it was left in doubt")),
        }
    }
}
