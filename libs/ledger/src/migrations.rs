//! Creating and updating the tables.

use std::cmp::Ordering;

use sha2::{Digest, Sha384};

use crate::database::pool::{ConnectionPurpose, LedgerPool};
use crate::database::select::Select;
use crate::database::statement::{ColumnType, Statement};
use crate::database::value::values;
use crate::database::{LockMode, Step, TransactionMode};
use crate::error::{DatabaseError, LedgerError, Result};

/// Applied in order. One that has been released is never edited.
const MIGRATIONS: [Migration; 3] = [
    Migration {
        version: 1,
        name: "ledger",
        postgres: "",
        sqlite: "",
        both: include_str!("../migrations/0001_ledger.sql"),
    },
    Migration {
        version: 2,
        name: "refusals and setbacks",
        postgres: "",
        sqlite: "",
        both: include_str!("../migrations/0002_refusals_and_setbacks.sql"),
    },
    Migration {
        version: 3,
        name: "shared transactions",
        postgres: include_str!("../migrations/0003/postgres.sql"),
        sqlite: include_str!("../migrations/0003/sqlite.sql"),
        both: include_str!("../migrations/0003/both.sql"),
    },
];

/// Keeps two migrations from running at once.
const MIGRATION_LOCK: i64 = i64::MAX - 1;

// The first release made this table, and reads it to learn that a ledger is too new for it.
const CREATE_ON_POSTGRES: &str = "CREATE TABLE IF NOT EXISTS _sqlx_migrations (
    version BIGINT PRIMARY KEY, description TEXT NOT NULL, installed_on TIMESTAMPTZ NOT NULL DEFAULT now(),
    success BOOLEAN NOT NULL, checksum BYTEA NOT NULL, execution_time BIGINT NOT NULL)";
const CREATE_ON_SQLITE: &str = "CREATE TABLE IF NOT EXISTS _sqlx_migrations (
    version BIGINT PRIMARY KEY, description TEXT NOT NULL, installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL, checksum BLOB NOT NULL, execution_time BIGINT NOT NULL)";

const RECORD: Statement = Statement::new(
    &[("version", ColumnType::Integer), ("name", ColumnType::Text), ("checksum", ColumnType::Bytes)],
    "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
     SELECT version, name, TRUE, checksum, 0 FROM given",
);

/// Whole tables are joined here, which the settings for finding rows by key would make slow.
const ALLOW_ALL_PLANS: &str =
    "SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on";

struct Migration {
    version: i64,
    name: &'static str,
    /// One of these two runs first.
    postgres: &'static str,
    sqlite: &'static str,
    both: &'static str,
}

/// Applies all that are missing, in one transaction. Safe to repeat.
pub(crate) async fn migrate(pool: &LedgerPool) -> Result<()> {
    let mut connection = pool.acquire(ConnectionPurpose::Migration, TransactionMode::Write).await?;
    let create = if pool.is_postgres() { CREATE_ON_POSTGRES } else { CREATE_ON_SQLITE };
    let planning = if pool.is_postgres() { ALLOW_ALL_PLANS } else { "" };
    let opening = vec![
        connection.begin(TransactionMode::Write),
        Step::Lock(vec![(MIGRATION_LOCK, LockMode::Exclusive)]),
        Step::Script(planning),
        Step::Script(create),
        Step::Select(Select::new("SELECT version, checksum FROM _sqlx_migrations ORDER BY version")),
    ];

    let mut missing = MIGRATIONS.iter();
    for mut applied in connection.run(opening).await?.pop().unwrap_or_default() {
        let version: i64 = applied.take()?;
        let checksum: Vec<u8> = applied.take()?;
        let known = missing.next().filter(|known| known.version == version).ok_or(LedgerError::SchemaTooNew)?;
        if known.checksum(pool) != checksum {
            return Err(LedgerError::MigrationChanged(version));
        }
    }

    let mut steps = Vec::new();
    for migration in missing {
        let record = values![migration.version, migration.name, migration.checksum(pool)];
        steps.extend(migration.scripts(pool).map(Step::Script));
        steps.push(Step::Run(&RECORD, vec![record]));
    }
    steps.push(Step::Commit);
    connection.run(steps).await?;
    Ok(())
}

/// Requires the tables to be this version's.
pub(crate) async fn require_current(pool: &LedgerPool) -> Result<()> {
    let mut connection = pool.acquire(ConnectionPurpose::Jobs, TransactionMode::Report).await?;
    let find = Select::new("SELECT COALESCE(MAX(version), 0) FROM _sqlx_migrations");
    let applied: Option<i64> = match connection.run(vec![Step::Select(find)]).await {
        Ok(answers) => answers.into_iter().flatten().next().map(|mut row| row.take()).transpose()?,
        Err(DatabaseError::MissingTable(_)) => None,
        Err(DatabaseError::Forbidden(_)) => return Err(LedgerError::NoPrivileges),
        Err(error) => return Err(error.into()),
    };
    match applied.cmp(&MIGRATIONS.last().map(|latest| latest.version)) {
        Ordering::Less => Err(LedgerError::SchemaTooOld),
        Ordering::Equal => Ok(()),
        Ordering::Greater => Err(LedgerError::SchemaTooNew),
    }
}

impl Migration {
    fn scripts(&self, pool: &LedgerPool) -> [&'static str; 2] {
        [if pool.is_postgres() { self.postgres } else { self.sqlite }, self.both]
    }

    fn checksum(&self, pool: &LedgerPool) -> Vec<u8> {
        Sha384::digest(self.scripts(pool).concat()).to_vec()
    }
}
