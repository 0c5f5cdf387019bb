//! The home-made gate in `baseline/`: two Python processes and OPA.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use futures_util::future::LocalBoxFuture;
use serde_json::json;
use tokio::net::{TcpSocket, TcpStream};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::{Budgets, CallResult, Target};
use crate::backend::FakeBackend;
use crate::machine::{Machine, crate_file};
use crate::postgres::BenchDatabase;
use crate::process::ChildProcess;

/// The rows that `schema.sql` makes.
const BUDGET_ROWS: usize = 10_000;

pub(crate) struct Baseline {
    url: String,
    budgets: Budgets,
    client: reqwest::Client,
    backend: FakeBackend,
    processes: Vec<ChildProcess>,
}

impl Baseline {
    /// Starts it on an empty database.
    pub(crate) async fn start(
        machine: &Machine,
        python: &Path,
        database: &BenchDatabase,
        budgets: Budgets,
    ) -> Result<Self> {
        let backend = machine.backend.clone();
        database.execute(include_str!("../../baseline/schema.sql")).await?;

        let opa_address = free_address()?;
        let mut opa = Command::new("opa");
        opa.args(["run", "--server", "--addr", &opa_address.to_string(), "--skip-version-check"]);
        opa.args(["--log-level", "error"]).arg(crate_file("baseline/refund.rego"));
        // It would warn about being root in the middle of the report.
        opa.stderr(Stdio::null());
        let mut processes = vec![ChildProcess::start("opa", &mut opa)?];
        wait_for(opa_address).await.context("OPA did not start")?;

        // The port stays reserved until both gates listen. If one were late, the other would get every connection.
        let reserved = reserve_port()?;
        let address = reserved.local_addr()?;
        for _ in 0..2 {
            let mut command = Command::new(python);
            command.arg("-u").arg(crate_file("baseline/gate.py"));
            command.env("BACKEND_URL", &backend.url).env("DATABASE_URL", &database.url);
            command.env("PORT", address.port().to_string()).env("OPA_PORT", opa_address.port().to_string());
            let mut gate = ChildProcess::start("gate", &mut command)?;
            gate.first_line().await?;
            processes.push(gate);
        }
        let url = format!("http://{address}/refund");
        let client = remit_identity::openid::http::provider_client(&url).map_err(Error::msg)?;
        Ok(Self { url, budgets, client, backend, processes })
    }
}

impl Target for Baseline {
    fn call<'a>(&'a self, turn: usize, charge: &'a str) -> LocalBoxFuture<'a, Result<CallResult>> {
        Box::pin(async move {
            let budget = match self.budgets {
                Budgets::Many => turn % BUDGET_ROWS,
                Budgets::One => 0,
            };
            let request = self.client.post(&self.url).header("Idempotency-Key", charge).header("X-Budget", budget);
            let body = json!({"charge_id": charge, "amount": 1}).to_string();
            request.body(body).send().await?.error_for_status()?.bytes().await?;
            self.backend.confirm(charge)?;
            Ok(CallResult::Served)
        })
    }

    fn processes(&self) -> &[ChildProcess] {
        &self.processes
    }
}

/// A port that the system picks, on which only those that also set `SO_REUSEPORT` can listen.
fn reserve_port() -> Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseport(true)?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    Ok(socket)
}

fn free_address() -> Result<SocketAddr> {
    Ok(reserve_port()?.local_addr()?)
}

async fn wait_for(address: SocketAddr) -> Result<()> {
    let listening = async {
        while TcpStream::connect(address).await.is_err() {
            sleep(Duration::from_millis(50)).await;
        }
    };
    Ok(timeout(Duration::from_secs(30), listening).await?)
}
