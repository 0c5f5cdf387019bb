//! What a running replica says of itself.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result, anyhow};
use remit_identity::openid::http::provider_client;
use remit_server::telemetry::status::Readiness;

use super::checklist::Checklist;

/// `listen` is the replica's `--status-listen`.
pub(super) async fn examine(checklist: &mut Checklist, listen: SocketAddr) {
    let address = reachable(listen);
    let check = format!("replica {address}");
    let readiness = match fetch_readiness(address).await {
        Ok(Some(readiness)) => readiness,
        // A service is often examined before it is started.
        Ok(None) => return checklist.record(check, Ok("none is running there, so no job was examined")),
        Err(error) => return checklist.record_fault(check, error),
    };
    checklist.record(check, readiness.problem.map_or(Ok("it is ready"), |problem| Err(anyhow!(problem))));
    for job in readiness.jobs {
        let finding = match job.problem() {
            Some(problem) => Err(anyhow!(problem)),
            None => Ok(format!("it last succeeded {} s ago", job.seconds_since_success)),
        };
        checklist.record(format!("job {}", job.name), finding);
    }
}

/// `None` if nothing listens there.
async fn fetch_readiness(address: SocketAddr) -> Result<Option<Readiness>> {
    let url = format!("http://{address}/ready");
    let response = match provider_client(&url).map_err(anyhow::Error::msg)?.get(&url).send().await {
        Ok(response) => response,
        Err(error) if error.is_connect() && !error.is_timeout() => return Ok(None),
        Err(error) => return Err(error).context("it does not answer. Restart it"),
    };
    let readiness = serde_json::from_slice(&response.bytes().await?);
    readiness.map(Some).context("that is not the status address of a replica of this version")
}

/// A listener on every address is asked on loopback.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}
