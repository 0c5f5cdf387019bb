//! The PostgreSQL server, its databases, and what they have written.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use remit_service::random::new_serial;
use reqwest::Url;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::statistics::{median, milliseconds};

const PINGS: usize = 21;

pub(crate) struct BenchPostgres {
    url: String,
    maintenance: BenchDatabase,
    created: RefCell<Vec<String>>,
}

#[derive(Clone)]
pub(crate) struct BenchDatabase {
    pub(crate) url: String,
}

impl BenchPostgres {
    pub(crate) async fn connect(url: &str) -> Result<Self> {
        let maintenance = BenchDatabase { url: format!("{url}/postgres") };
        let query = "SELECT current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on'";
        let is_durable: bool = sqlx::query_scalar(query).fetch_one(&mut maintenance.connect().await?).await?;
        ensure!(is_durable, "turn fsync and synchronous_commit on");
        Ok(Self { url: url.to_owned(), maintenance, created: RefCell::default() })
    }

    pub(crate) async fn new_database(&self) -> Result<BenchDatabase> {
        let name = format!("bench_{:x}", new_serial());
        self.maintenance.execute(&format!("CREATE DATABASE {name}")).await?;
        let url = format!("{}/{name}", self.url);
        self.created.borrow_mut().push(name);
        Ok(BenchDatabase { url })
    }

    /// Drops those that were made here, so that autovacuum does not work on them during the next measure.
    pub(crate) async fn drop_databases(&self) -> Result<()> {
        for name in self.created.take() {
            self.maintenance.execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await?;
        }
        Ok(())
    }

    /// The length of the write-ahead log, which all databases share.
    pub(crate) async fn wal_kb(&self) -> Result<f64> {
        self.maintenance.kilobytes("SELECT (pg_current_wal_insert_lsn() - '0/0')::float8").await
    }
}

impl BenchDatabase {
    pub(crate) async fn execute(&self, statements: &str) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut self.connect().await?).await?;
        Ok(())
    }

    /// The size of its tables, with their indexes and their values that are stored apart.
    pub(crate) async fn stored_kb(&self) -> Result<f64> {
        self.kilobytes("SELECT sum(pg_total_relation_size(relid))::float8 FROM pg_stat_user_tables").await
    }

    /// The median time that it takes to answer an empty request.
    pub(crate) async fn ping_ms(&self) -> Result<f64> {
        let mut connection = self.connect().await?;
        let mut times = Vec::new();
        for _ in 0..PINGS {
            let sent_at = Instant::now();
            connection.ping().await?;
            times.push(milliseconds(sent_at.elapsed()));
        }
        Ok(median(times))
    }

    pub(crate) fn address(&self) -> Result<SocketAddr> {
        let addresses = Url::parse(&self.url)?.socket_addrs(|| None)?;
        addresses.first().copied().context("the database has no address")
    }

    /// The same database, reached at another address.
    pub(crate) fn through(&self, address: SocketAddr) -> Result<Self> {
        let mut url = Url::parse(&self.url)?;
        let moved = url.set_ip_host(address.ip()).and(url.set_port(Some(address.port())));
        ensure!(moved.is_ok(), "the database's URL has no host");
        Ok(Self { url: url.into() })
    }

    async fn kilobytes(&self, query_of_bytes: &'static str) -> Result<f64> {
        let bytes: f64 = sqlx::query_scalar(query_of_bytes).fetch_one(&mut self.connect().await?).await?;
        Ok(bytes / 1_000.0)
    }

    async fn connect(&self) -> Result<PgConnection> {
        Ok(PgConnection::connect(&self.url).await?)
    }
}
