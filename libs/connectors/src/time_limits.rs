//! By when a request must have left, and how long its system then has.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use remit_types::time::Period;
use tokio::time::{Instant, timeout_at};

use crate::auth::RequestAuth;

/// One request's deadline for being sent, and its timeout.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeLimits {
    /// Only an action's own request has one.
    send_by: Option<Instant>,
    pub(crate) timeout: Period,
}

impl TimeLimits {
    /// Starts counting down the time that `auth` says is left. That is real time, even where the service's clock is
    /// stopped.
    pub(crate) fn new(auth: Option<&dyn RequestAuth>, timeout: Period) -> Self {
        let time_to_send = auth.and_then(RequestAuth::time_to_send);
        Self { send_by: time_to_send.map(|left| Instant::now() + left.duration()), timeout }
    }

    /// For a request that is no action's own.
    pub(crate) fn timeout_only(timeout: Period) -> Self {
        Self { send_by: None, timeout }
    }

    pub(crate) fn with_timeout(self, timeout: Period) -> Self {
        Self { timeout, ..self }
    }

    /// For a request that is begun now: when to stop waiting for its answer.
    pub(crate) fn answer_by(self) -> Instant {
        Instant::now() + self.timeout.duration()
    }

    /// For a request that is begun now: from when it may no longer leave.
    pub(crate) fn send_by(self) -> Instant {
        let answer_by = self.answer_by();
        self.send_by.map_or(answer_by, |send_by| send_by.min(answer_by))
    }
}

/// Runs `work` until `deadline`. tokio's timeout polls the work before it looks at the clock, and so could send a
/// request late. This never polls it once the deadline has passed.
pub(crate) async fn run_before<T>(deadline: Instant, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    let in_time = poll_fn(|context| {
        if Instant::now() >= deadline {
            return Poll::Ready(None);
        }
        work.as_mut().poll(context).map(Some)
    });
    timeout_at(deadline, in_time).await.ok()?
}
