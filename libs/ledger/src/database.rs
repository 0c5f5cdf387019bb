//! Connecting, migrating, and the little in which the two databases differ.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use remit_contract::{Location, LocationError};
use remit_postgres::Server;
use sqlx::any::AnyConnectOptions;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, SqlStr};

use crate::pool::{Lease, Pool};
use crate::session::Transaction;
use crate::sql::Sql;
use crate::{LedgerError, Lock, Locked, Result, Session};

/// Applied in order. One that has been released is never edited.
const MIGRATIONS: [(i64, &str, &str); 2] = [
    (1, "ledger", include_str!("../migrations/0001_ledger.sql")),
    (2, "refusals and setbacks", include_str!("../migrations/0002_refusals_and_setbacks.sql")),
];

const POSTGRES_CONNECTIONS: usize = 12;
const SQLITE_READERS: usize = 4;

/// Each statement must see what the lock's last holder committed, whatever the server's default level is. The
/// timeouts keep a stalled replica from stalling the others.
const POSTGRES_BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; \
    SET LOCAL lock_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '10s'";

#[derive(Clone, Debug)]
pub struct Ledger {
    reader: ReadOnlyLedger,
    writer: Pool,
}

#[derive(Clone, Debug)]
pub struct ReadOnlyLedger {
    pool: Pool,
    is_postgres: bool,
}

impl Ledger {
    /// Connects to a ledger that has this version's schema.
    pub async fn open(location: &Location) -> Result<Self> {
        let ledger = Self::connect(location).await?;
        let applied = Sql::new("SELECT COALESCE(MAX(version), 0) FROM _sqlx_migrations")
            .one::<(i64,)>(ledger.read().await?.connection())
            .await;
        let is_missing = |error: &dyn sqlx::error::DatabaseError| {
            error.code().is_some_and(|code| code == "42P01") || error.message().starts_with("no such table")
        };
        match applied.map(|(version,)| MIGRATIONS.iter().map(|(known, ..)| *known).max().cmp(&Some(version))) {
            Ok(std::cmp::Ordering::Equal) => Ok(ledger),
            Ok(std::cmp::Ordering::Less) => Err(LedgerError::Ahead),
            Ok(std::cmp::Ordering::Greater) => Err(LedgerError::Behind),
            Err(LedgerError::Database(sqlx::Error::Database(error))) if is_missing(&*error) => Err(LedgerError::Behind),
            Err(LedgerError::Database(sqlx::Error::Database(error)))
                if error.code().is_some_and(|it| it == "42501") =>
            {
                Err(LedgerError::NoRights)
            }
            Err(error) => Err(error),
        }
    }

    /// Connects, and creates or updates the tables. Safe to repeat.
    pub async fn migrate(location: &Location) -> Result<Self> {
        let ledger = Self::connect(location).await?;
        let migration = |(version, name, sql): (i64, &'static str, &'static str)| {
            Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
        };
        // If it fails, it may still hold its lock.
        let mut own = ledger.writer.lend().await?.take()?;
        // With `run`, the compiler cannot show that this future is `Send`.
        Migrator::with_migrations(MIGRATIONS.map(migration).into()).run_direct(None, &mut own, false).await?;
        own.close().await?;
        Ok(ledger)
    }

    pub fn is_postgres(&self) -> bool {
        self.reader.is_postgres
    }

    pub fn read_only(&self) -> ReadOnlyLedger {
        self.reader.clone()
    }

    pub async fn read(&self) -> Result<Session<Lease>> {
        self.reader.read().await
    }

    /// Begins a transaction that holds `locks`. They are taken together and in one order, so none can deadlock.
    pub async fn lock(&self, locks: impl IntoIterator<Item = Lock>) -> Result<Locked> {
        let mut locked = self.lock_despite_hold(locks).await?;
        if locked.hold().await?.is_some() { Err(LedgerError::OnHold) } else { Ok(locked) }
    }

    /// For what an operator does to deal with a hold.
    pub async fn lock_despite_hold(&self, locks: impl IntoIterator<Item = Lock>) -> Result<Locked> {
        // SQLite has one writer, which is every lock at once.
        let begin =
            if self.is_postgres() { begin_on_postgres(Vec::from_iter(locks)) } else { "BEGIN IMMEDIATE".to_owned() };
        let mut lease = self.writer.lend().await?;
        lease.begin(AssertSqlSafe(begin)).await?;
        Ok(Session::new(Transaction(lease), self.is_postgres()))
    }

    /// Has SQLite drop the old copies of erased pages from its write-ahead log. PostgreSQL's go when it vacuums.
    pub async fn drop_old_pages(&self) -> Result<()> {
        if !self.is_postgres() {
            self.writer.lend().await?.run(sqlx::raw_sql("PRAGMA wal_checkpoint(TRUNCATE)")).await?;
        }
        Ok(())
    }

    pub async fn close(&self) {
        self.reader.pool.close().await;
        self.writer.close().await;
    }

    async fn connect(location: &Location) -> Result<Self> {
        sqlx::any::install_default_drivers();
        match location {
            Location::Postgres(url) => {
                let mut server =
                    Server::new(url, &|name| std::env::var(name).ok()).map_err(LocationError::Unsupported)?;
                let options = AnyConnectOptions::from_url(server.driver_url().map_err(LocationError::Unsupported)?)?;
                let pool = Pool::open(options, Some(server), POSTGRES_CONNECTIONS, None).await?;
                Ok(Self { reader: ReadOnlyLedger { pool: pool.clone(), is_postgres: true }, writer: pool })
            }
            Location::Sqlite(path) => {
                let pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";
                let writer = sqlite(path, 1, pragmas).await?;
                let reader = sqlite(path, SQLITE_READERS, "PRAGMA query_only = ON").await?;
                Ok(Self { reader: ReadOnlyLedger { pool: reader, is_postgres: false }, writer })
            }
        }
    }
}

impl ReadOnlyLedger {
    pub async fn read(&self) -> Result<Session<Lease>> {
        Ok(Session::new(self.pool.lend().await?, self.is_postgres))
    }
}

fn begin_on_postgres(locks: Vec<Lock>) -> String {
    let shared = locks.contains(&Lock::StopsAsTheyAre).then(|| Lock::StopsAsTheyAre.key());
    let keys: BTreeSet<_> = locks.into_iter().map(Lock::key).collect();
    let take = |key: i64| {
        format!("pg_advisory_xact_lock{}('{key}'::bigint)", if Some(key) == shared { "_shared" } else { "" })
    };
    format!("{POSTGRES_BEGIN}; SELECT {}", Vec::from_iter(keys.into_iter().map(take)).join(", "))
}

async fn sqlite(path: &Path, connections: usize, pragmas: &'static str) -> Result<Pool> {
    let file = std::path::absolute(path)
        .ok()
        .and_then(|path| url::Url::from_file_path(path).ok())
        .ok_or(LocationError::Malformed)?;
    Pool::open(
        AnyConnectOptions::from_str(&format!("sqlite://{}?mode=rwc", file.path()))?,
        None,
        connections,
        Some(pragmas),
    )
    .await
}
