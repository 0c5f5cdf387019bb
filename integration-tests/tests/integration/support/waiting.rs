//! Waiting for something to happen, with a bound.

use std::time::Duration;

use remit_client::ClientError;

/// Repeats the call after each transient error, for at least a minute.
pub(crate) async fn with_retries<T>(call: impl AsyncFn() -> Result<T, ClientError>) -> Result<T, ClientError> {
    for _ in 0..600 {
        match call().await {
            Err(error) if error.is_passing() => tokio::time::sleep(Duration::from_millis(100)).await,
            answer => return answer,
        }
    }
    call().await
}

/// Polls until `probe` returns `Some`. `what` completes the failure message "gave up waiting until ...".
///
/// The bound of about 50 seconds only keeps a broken test from hanging.
pub(crate) async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..2_000 {
        if let Some(found) = probe().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    panic!("gave up waiting until {what}");
}

/// Polls until `condition` holds, as [`eventually`] does.
pub(crate) async fn wait_until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    eventually(what, async || condition().await.then_some(())).await;
}
