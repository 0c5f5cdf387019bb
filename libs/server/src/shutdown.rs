//! Stopping on SIGTERM or SIGINT, within a deadline.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use remit_types::limits;
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};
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
        let mut signals = match StopSignals::listen() {
            Ok(signals) => signals,
            Err(error) => {
                drop(report_listening.send(Err(error)));
                return;
            }
        };
        drop(report_listening.send(Ok(())));
        signals.wait();

        // Logging may block, so it is not done on the thread that ends the process.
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

/// Handlers for SIGINT and SIGTERM, with the runtime that drives them.
struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
    runtime: Runtime,
}

impl StopSignals {
    fn listen() -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let _entered = runtime.enter();
        let interrupt = signal(SignalKind::interrupt())?;
        let terminate = signal(SignalKind::terminate())?;
        Ok(Self { interrupt, terminate, runtime })
    }

    /// Blocks the thread until either signal comes.
    fn wait(&mut self) {
        self.runtime.block_on(async {
            tokio::select! {
                _ = self.interrupt.recv() => {}
                _ = self.terminate.recv() => {}
            }
        });
    }
}
