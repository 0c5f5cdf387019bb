//! Runs the example payment service behind a guard, over mutual TLS.

use std::{env, fs};

use anyhow::{Context, Result};
use remit_guard::{Guard, Identity, Keyring};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<()> {
    let usage = "usage: payment-service IP:PORT DATABASE_URL KEYRING_FILE WORKLOAD_API";
    let [address, database, keyring, workload_api] =
        Vec::from_iter(env::args().skip(1)).try_into().ok().context(usage)?;
    let keyring = Keyring::parse(&fs::read_to_string(keyring).context("cannot read the keyring")?)?;
    let guard = Guard::new("payments", keyring, Identity::from_workload_api(&workload_api).await?);
    let app = payment_service::app(&guard, &database).await?;
    let listener = TcpListener::bind(address).await?;
    println!("ready {}", listener.local_addr()?);
    Ok(guard.serve(listener, app).await?)
}
