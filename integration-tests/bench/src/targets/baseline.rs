//! The home-made gate in `baseline/`: two Python processes and OPA.

use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use futures_util::future::LocalBoxFuture;
use serde_json::json;
use tokio::net::{TcpSocket, TcpStream};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::{Answer, Budgets, Target};
use crate::backend::Backend;
use crate::bench::Bench;
use crate::machine::own_file;
use crate::postgres::Database;
use crate::process::Process;

/// The rows that `schema.sql` makes.
const BUDGET_ROWS: usize = 10_000;

pub(crate) struct Baseline {
    url: String,
    budgets: Budgets,
    client: reqwest::Client,
    backend: Backend,
    processes: Vec<Process>,
}

impl Baseline {
    /// Starts it on an empty database.
    pub(crate) async fn start(bench: &Bench, database: &Database, budgets: Budgets) -> Result<Self> {
        let backend = bench.machine.backend.clone();
        database.execute(include_str!("../../baseline/schema.sql")).await?;

        let opa_address = free_address()?;
        let mut opa = Command::new("opa");
        opa.args(["run", "--server", "--addr", &opa_address.to_string(), "--skip-version-check"]);
        opa.args(["--log-level", "error"]).arg(own_file("baseline/refund.rego"));
        // It would warn about being root in the middle of the report.
        opa.stderr(Stdio::null());
        let mut processes = vec![Process::start("opa", &mut opa)?];
        wait_for(opa_address).await.context("OPA did not start")?;

        // The port stays reserved until both gates listen. If one were late, the other would get every connection.
        let reserved = reserve_port()?;
        let address = reserved.local_addr()?;
        for _ in 0..2 {
            let mut command = Command::new(&bench.options.python);
            command.arg("-u").arg(own_file("baseline/gate.py"));
            command.env("BACKEND_URL", &backend.url).env("DATABASE_URL", &database.url);
            command.env("PORT", address.port().to_string()).env("OPA_PORT", opa_address.port().to_string());
            let mut gate = Process::start("gate", &mut command)?;
            gate.first_line().await?;
            processes.push(gate);
        }
        let url = format!("http://{address}/refund");
        let client = remit_stage::web_client(&url).map_err(Error::msg)?;
        Ok(Self { url, budgets, client, backend, processes })
    }
}

impl Target for Baseline {
    fn call<'a>(&'a self, turn: usize, charge: &'a str) -> LocalBoxFuture<'a, Result<Answer>> {
        Box::pin(async move {
            let budget = match self.budgets {
                Budgets::Many => turn % BUDGET_ROWS,
                Budgets::One => 0,
            };
            let request = self.client.post(&self.url).header("Idempotency-Key", charge).header("X-Budget", budget);
            let body = json!({"charge_id": charge, "amount": 1}).to_string();
            request.body(body).send().await?.error_for_status()?.bytes().await?;
            self.backend.confirm(charge)?;
            Ok(Answer::Served)
        })
    }

    fn processes(&self) -> &[Process] {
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
