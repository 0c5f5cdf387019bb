//! Steps on PostgreSQL, as one pipeline. A session keeps nothing but prepared statements, so a pooler breaks nothing.

use std::collections::HashMap;
use std::error::Error;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, try_join_all};
use remit_types::limits;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};

use super::select::Select;
use super::statement::{ColumnType, Statement};
use super::value::{Row, SqlValue};
use super::{LockMode, Step, TransactionMode};
use crate::error::DatabaseError;

/// Takes advisory locks. It also keeps the commit from being asynchronous, and leaves `remote_apply`, the one setting
/// that is stricter than `on`, as it is.
const LOCK: Statement = Statement::new(
    &[("key", ColumnType::Integer), ("is_shared", ColumnType::Integer)],
    "SELECT COUNT(CASE WHEN is_shared = 1 THEN pg_advisory_xact_lock_shared(key) ELSE pg_advisory_xact_lock(key) END),
            set_config('synchronous_commit', CASE current_setting('synchronous_commit')
                                             WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)
     FROM given",
);

/// A plan that is made once, while a table is small, must still use its index when the table has grown.
const PLAN_ONCE_BY_INDEX: &str = "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off; \
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off";

type Parameter<'a> = Box<dyn ToSql + Send + Sync + 'a>;
type PendingRows<'a> = BoxFuture<'a, Result<Vec<tokio_postgres::Row>, tokio_postgres::Error>>;

#[derive(Debug)]
pub(super) struct PipelinedConnection {
    client: remit_postgres::connection::PostgresConnection,
    /// By their bodies.
    prepared: HashMap<&'static str, tokio_postgres::Statement>,
}

impl PipelinedConnection {
    pub(super) fn new(client: remit_postgres::connection::PostgresConnection) -> Self {
        Self { client, prepared: HashMap::new() }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Gives the rows of each step.
    pub(super) async fn run(&mut self, steps: Vec<Step>) -> Result<Vec<Vec<Row>>, DatabaseError> {
        let steps = Vec::from_iter(steps.into_iter().map(lock_as_statement));
        self.prepare(&steps).await?;
        let mut in_flight = Vec::new();
        for step in &steps {
            // The first poll sends it. If that fails, the commit behind it must not go.
            let mut answer = self.send(step)?;
            in_flight.push(match futures_util::poll!(&mut answer) {
                Poll::Ready(rows) => std::future::ready(Ok(rows?)).boxed(),
                Poll::Pending => answer,
            });
        }
        let mut answers = Vec::new();
        for answer in in_flight {
            answers.push(answer.await?.iter().map(read_row).collect::<Result<_, _>>()?);
        }
        Ok(answers)
    }

    async fn prepare(&mut self, steps: &[Step]) -> Result<(), DatabaseError> {
        let statements =
            steps.iter().filter_map(|step| if let Step::Run(statement, _) = step { Some(*statement) } else { None });
        let new = Vec::from_iter(statements.filter(|statement| !self.prepared.contains_key(statement.body)));
        let texts = Vec::from_iter(new.iter().map(|statement| statement.for_postgres()));
        let prepared = try_join_all(texts.iter().map(|text| self.client.prepare(text))).await?;
        self.prepared.extend(new.iter().map(|statement| statement.body).zip(prepared));
        Ok(())
    }

    fn send<'a>(&'a self, step: &'a Step) -> Result<PendingRows<'a>, DatabaseError> {
        let script = |text: String| async move { self.client.batch_execute(&text).await.map(|()| Vec::new()) }.boxed();
        Ok(match step {
            Step::Begin(mode, deadline) => script(begin(*mode, *deadline)),
            Step::Script(text) => script((*text).to_owned()),
            Step::Commit => script("COMMIT".to_owned()),
            Step::Select(select) => self.select(select).boxed(),
            Step::Run(statement, rows) => {
                let prepared = self.prepared.get(statement.body).ok_or_else(not_prepared)?;
                let columns =
                    Vec::from_iter(statement.given.iter().zip(0..).map(|((_, kind), at)| column(rows, at, *kind)));
                async move { self.client.query(prepared, &Vec::from_iter(columns.iter().map(as_parameter))).await }
                    .boxed()
            }
            Step::Lock(_) => return Err(not_prepared()),
        })
    }

    async fn select(&self, select: &Select) -> Result<Vec<tokio_postgres::Row>, tokio_postgres::Error> {
        let parameters = Vec::from_iter(select.values.iter().map(typed));
        self.client.query_typed(&select.text, &parameters).await
    }
}

fn lock_as_statement(step: Step) -> Step {
    let Step::Lock(locks) = step else { return step };
    let row = |(key, mode): (i64, LockMode)| vec![key.into(), (mode == LockMode::Shared).into()];
    Step::Run(&LOCK, locks.into_iter().map(row).collect())
}

/// A writer's statements must each see what the lock's last holder committed, whatever the server's default level is.
/// The server ends the transaction of a replica that has gone silent, before those who wait for its locks give up.
fn begin(mode: TransactionMode, deadline: Duration) -> String {
    let (isolation, planning) = match mode {
        TransactionMode::Write => ("READ COMMITTED", PLAN_ONCE_BY_INDEX),
        TransactionMode::Read => ("REPEATABLE READ READ ONLY", PLAN_ONCE_BY_INDEX),
        TransactionMode::Report => ("READ COMMITTED READ ONLY", ""),
    };
    format!(
        "BEGIN ISOLATION LEVEL {isolation}; SET LOCAL statement_timeout = {}; \
         SET LOCAL idle_in_transaction_session_timeout = {}; {planning}",
        deadline.as_millis(),
        limits::LEDGER_IDLE_TRANSACTION.millis(),
    )
}

fn column(rows: &[Vec<SqlValue>], at: usize, kind: ColumnType) -> Parameter<'_> {
    let cells = rows.iter().map(|row| row.get(at));
    match kind {
        ColumnType::Integer => Box::new(Vec::from_iter(cells.map(|cell| cell?.as_integer()))),
        ColumnType::Text => Box::new(Vec::from_iter(cells.map(|cell| cell?.as_text()))),
        ColumnType::Bytes => Box::new(Vec::from_iter(cells.map(|cell| cell?.as_bytes()))),
    }
}

fn as_parameter<'a>(parameter: &'a Parameter<'_>) -> &'a (dyn ToSql + Sync) {
    &**parameter
}

fn typed(value: &SqlValue) -> (&(dyn ToSql + Sync), Type) {
    match value {
        SqlValue::Null => (&None::<&str>, Type::TEXT),
        SqlValue::Integer(integer) => (integer, Type::INT8),
        SqlValue::Text(text) => (text, Type::TEXT),
        SqlValue::Bytes(bytes) => (bytes, Type::BYTEA),
    }
}

fn read_row(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let read = |(at, column): (usize, &tokio_postgres::Column)| {
        Ok(match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(at)?.into(),
            Type::INT4 => row.try_get::<_, Option<i32>>(at)?.map(i64::from).into(),
            Type::BOOL => row.try_get::<_, Option<bool>>(at)?.into(),
            Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(at)?.into(),
            _ => row.try_get::<_, Option<String>>(at)?.into(),
        })
    };
    row.columns().iter().enumerate().map(read).collect::<Result<_, _>>().map(Row::new)
}

fn not_prepared() -> DatabaseError {
    DatabaseError::Rejected("a statement was not prepared".to_owned())
}

impl From<tokio_postgres::Error> for DatabaseError {
    fn from(error: tokio_postgres::Error) -> Self {
        // The detail of an error can quote a row, so only its message is kept.
        let Some(server_error) = error.as_db_error() else {
            return Self::Disconnected(
                error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")),
            );
        };
        let message = server_error.message().to_owned();
        match *server_error.code() {
            SqlState::READ_ONLY_SQL_TRANSACTION => Self::ReadOnly,
            SqlState::QUERY_CANCELED | SqlState::LOCK_NOT_AVAILABLE => Self::Busy(message),
            SqlState::UNDEFINED_TABLE => Self::MissingTable(message),
            SqlState::INSUFFICIENT_PRIVILEGE => Self::Forbidden(message),
            _ if server_error.parsed_severity() == Some(tokio_postgres::error::Severity::Error) => {
                Self::Rejected(message)
            }
            _ => Self::Disconnected(message),
        }
    }
}
