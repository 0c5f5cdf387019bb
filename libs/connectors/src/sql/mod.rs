//! Systems that are databases. Each statement runs in a transaction of its own, which only a write ever commits.

mod columns;
mod error;
mod postgres;
mod procedure;
mod rows;
mod run;
mod sqlite;

use std::path::PathBuf;

use futures_util::FutureExt;
use remit_contract::language::sql::{SqlPart, SqlStatement};
use remit_types::database_location::DatabaseLocation;
use remit_types::json::Json;
use remit_types::time::Period;

use self::run::StatementRun;
use crate::environment::{Environment, expand};
use crate::reply::{RawReply, UnusableReply};
use crate::reply_reader::ReplyReader;
use crate::setup_error::SettingError;
use crate::time_limits::TimeLimits;

/// One database, under one address.
#[derive(Debug)]
pub(crate) enum SqlClient {
    Postgres(postgres::PostgresSystemPool),
    Sqlite(PathBuf),
}

impl SqlClient {
    pub(crate) fn new(address: &str, environment: Environment<'_>) -> Result<Self, SettingError> {
        match expand(address, environment)?.parse::<DatabaseLocation>().map_err(SettingError::DatabaseAddress)? {
            DatabaseLocation::Postgres(url) => postgres::PostgresSystemPool::new(&url, environment).map(Self::Postgres),
            DatabaseLocation::Sqlite(path) => Ok(Self::Sqlite(path)),
        }
    }

    /// Checks that the database can be reached and logged in to, with a statement that reads no table.
    pub(crate) async fn probe(&self, timeout: Period) -> Result<(), UnusableReply> {
        let statement = SqlStatement(vec![SqlPart::Text("SELECT 1 AS one".to_owned())]);
        let reply = self.send(&statement, &[], &ReplyReader::unmetered(), TimeLimits::timeout_only(timeout)).await;
        reply.into_record().map(drop)
    }

    pub(crate) async fn send(
        &self,
        statement: &SqlStatement,
        values: &[Json],
        reader: &ReplyReader<'_>,
        time: TimeLimits,
    ) -> RawReply {
        let run = StatementRun {
            statement,
            values,
            access: reader.access,
            reader,
            timeout: time.timeout,
            send_by: time.send_by(),
            answer_by: time.answer_by(),
        };
        match self {
            Self::Postgres(pool) => run.finish(postgres::start(pool, &run).boxed()).await,
            Self::Sqlite(path) => run.finish(sqlite::start(path, &run).boxed()).await,
        }
    }
}
