//! A ledger that is far away, goes silent, fails over or loses commits, and callers that crowd it.

mod checkpoints;
mod contention;
mod durability;
mod failover;
mod fixture;
mod foreign_ledger;
mod lost_commits;
mod pooler;
mod read_only;
mod silent_connections;
mod waiting;

use std::time::Duration;

use tokio::time::timeout;

/// Fails the test unless `work` is done within `seconds`.
async fn within<T>(seconds: u64, what: &str, work: impl Future<Output = T>) -> T {
    let done = timeout(Duration::from_secs(seconds), work).await;
    done.unwrap_or_else(|_| panic!("it took more than {seconds} s until {what}"))
}
