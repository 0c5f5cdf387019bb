//! What every load reads: the time, the server, the end of the log, the hold and the stop switches.

use remit_types::time::Timestamp;

use super::log::ArchivedPrefix;
use crate::clock::LedgerClock;
use crate::continuity::LogPosition;
use crate::database::Step;
use crate::database::statement::Statement;
use crate::database::value::Row;
use crate::documents::{ActiveStop, LedgerHold};
use crate::error::{LedgerError, Result};

/// The number of receipts. The tree still counts those whose rows are gone.
macro_rules! log_size {
    () => {
        "(SELECT MAX(size) FROM (SELECT MAX(leaf) + 1 AS size FROM receipts WHERE leaf IS NOT NULL
                                 UNION ALL SELECT size FROM log) AS sizes)"
    };
}
pub(crate) use log_size;

/// The columns that come after those of the server.
macro_rules! ledger_columns {
    () => {
        concat!(
            "timeline, is_synchronous, era, ",
            log_size!(),
            ", log.size, archived_size, archived_until, objects_pruned_to, (SELECT body FROM hold), stops.body
             FROM log LEFT JOIN stops ON true"
        )
    };
}

/// The first eight digits of a log file's name are its timeline. Aurora has no such files, and one copy of its storage.
/// A restore starts a new server, or makes the tables anew.
const LOAD: Statement = Statement::new(
    &[],
    concat!(
        "SELECT CAST(floor(date_part('epoch', clock_timestamp()) * 1000) AS BIGINT), pg_is_in_recovery(),
                current_setting('transaction_read_only') = 'on',
                concat(date_part('epoch', pg_postmaster_start_time()), ' ', CAST(to_regclass('log') AS OID)),
                CASE WHEN pg_is_in_recovery() OR to_regprocedure('aurora_version()') IS NOT NULL THEN 0
                     ELSE CAST(CAST('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8) AS BIT(32)) AS BIGINT) END,
                current_setting('synchronous_standby_names') <> '', ",
        ledger_columns!()
    ),
)
.on_sqlite(concat!("SELECT CAST(unixepoch('subsec') * 1000 AS BIGINT), 0, 0, '', 0, 0, ", ledger_columns!()));

/// The state of the ledger as a whole, and of its server, at one load.
#[derive(Debug)]
pub(crate) struct Status {
    pub(crate) now: Timestamp,
    pub(crate) is_standby: bool,
    pub(crate) is_read_only: bool,
    /// It changes whenever the database may have been replaced by a copy.
    pub(crate) incarnation: String,
    pub(crate) server: ReplicationState,
    /// As an executor last found it.
    pub(crate) recorded_server: Option<ReplicationState>,
    pub(crate) position: LogPosition,
    /// How many receipts the Merkle tree has.
    pub(crate) hashed_size: i64,
    pub(crate) archived: ArchivedPrefix,
    pub(crate) objects_pruned_to: i64,
    pub(crate) hold: Option<LedgerHold>,
    pub(crate) stops: Vec<ActiveStop>,
}

/// What tells whether a later server is a promoted standby, and whether it may have lagged.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ReplicationState {
    pub(crate) timeline: i64,
    /// A commit waits for a standby.
    pub(crate) is_synchronous: bool,
}

impl Status {
    pub(crate) fn step() -> Step {
        Step::Run(&LOAD, vec![Vec::new()])
    }

    /// There is a row for each stop switch, and at least one.
    pub(crate) fn read(rows: Vec<Row>, clock: &LedgerClock) -> Result<Self> {
        let mut rows = rows.into_iter().map(Self::read_row);
        let mut status = rows.next().ok_or_else(|| LedgerError::unreadable("the table `log` has no row"))??;
        for other in rows {
            status.stops.extend(other?.stops);
        }
        status.stops.sort_by_key(|stop| stop.event.at);
        status.now = clock.observe(status.now);
        Ok(status)
    }

    fn read_row(mut row: Row) -> Result<Self> {
        Ok(Self {
            now: row.take()?,
            is_standby: row.take()?,
            is_read_only: row.take()?,
            incarnation: row.take()?,
            server: ReplicationState { timeline: row.take()?, is_synchronous: row.take()? },
            recorded_server: {
                let timeline: Option<i64> = row.take()?;
                let is_synchronous: bool = row.take()?;
                timeline.map(|timeline| ReplicationState { timeline, is_synchronous })
            },
            position: LogPosition { era: row.take()?, size: row.take()? },
            hashed_size: row.take()?,
            archived: ArchivedPrefix { size: row.take()?, until: row.take()? },
            objects_pruned_to: row.take()?,
            hold: row.take_json()?,
            stops: Vec::from_iter(row.take_json()?),
        })
    }
}
