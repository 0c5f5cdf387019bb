//! Stopping on SIGTERM or SIGINT, within a deadline.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use remit_types::limits;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// For the last line of the log, which may itself be what is stuck.
const FINAL_LOG_GRACE: Duration = Duration::from_millis(200);

/// A future that is ready once the process is told to stop. The process then exits within `limits::SHUTDOWN_DEADLINE`.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(stop_within(limits::SHUTDOWN_DEADLINE.duration())?.cancelled_owned())
}

/// The token is cancelled when the process is told to stop. If it still runs `deadline` later, it exits with 1.
pub fn stop_within(deadline: Duration) -> Result<CancellationToken> {
    let shutdown = CancellationToken::new();
    let stopping = shutdown.clone();
    let (report_listening, listening) = std::sync::mpsc::channel();
    // A thread and a runtime of its own, so that it works when every other thread is blocked.
    thread::Builder::new().name("shutdown".to_owned()).spawn(move || {
        let listen = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
            let _entered = runtime.enter();
            let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
            std::io::Result::Ok((signals, runtime))
        };
        let ([mut interrupt, mut terminate], runtime) = match listen() {
            Ok(listener) => listener,
            Err(error) => return drop(report_listening.send(Err(error))),
        };
        drop(report_listening.send(Ok(())));
        runtime.block_on(async {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        });
        thread::spawn(move || {
            stopping.cancel();
            tracing::info!("stopping once the calls in flight have finished");
            thread::sleep(deadline);
            tracing::error!("some work did not finish in {deadline:?}. Another executor will recover what is open");
        });
        thread::sleep(deadline + FINAL_LOG_GRACE);
        std::process::exit(1);
    })?;
    listening.recv()??;
    Ok(shutdown)
}
