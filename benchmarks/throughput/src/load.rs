//! Offers load to a target, and times each call.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use remit_service::random::new_serial;
use tokio::time::{Instant, sleep_until};

use crate::statistics::milliseconds;
use crate::targets::{CallResult, Target};

/// Far above what any service takes at once, so that the service is the one to refuse.
const MAX_IN_FLIGHT: usize = 4_096;

#[derive(Clone, Copy)]
pub(crate) enum OfferedLoad {
    /// Each sends its next call when it has an answer.
    Callers(usize),
    /// Calls are sent at this rate, whether or not there are answers.
    PerSecond(f64),
}

/// How long each call took.
#[derive(Default)]
pub(crate) struct Latencies {
    pub(crate) served_ms: Vec<f64>,
    pub(crate) refused_ms: Vec<f64>,
}

/// An id that no call has had.
pub(crate) fn new_charge() -> String {
    format!("ch_{:x}", new_serial())
}

impl OfferedLoad {
    /// Starts calls until `span` has passed, and waits for the last of them.
    pub(crate) async fn offer(self, target: &dyn Target, span: Duration) -> Result<Latencies> {
        let began_at = Instant::now();
        let is_on = || began_at.elapsed() < span;
        let turns = Cell::new(0);
        let calls = RefCell::new(Latencies::default());
        let call = async || {
            let turn = turns.replace(turns.get() + 1);
            let charge = new_charge();
            let sent_at = Instant::now();
            let answer = target.call(turn, &charge).await?;
            calls.borrow_mut().add(answer, sent_at.elapsed());
            anyhow::Ok(())
        };
        match self {
            Self::Callers(callers) => {
                let caller = async |_| {
                    while is_on() {
                        call().await?;
                    }
                    anyhow::Ok(())
                };
                try_join_all((0..callers).map(caller)).await?;
            }
            Self::PerSecond(rate) => {
                let due_at = |turn: u32| began_at + Duration::from_secs_f64(f64::from(turn) / rate);
                let due = stream::iter(0..).then(|turn| sleep_until(due_at(turn))).take_while(|()| async { is_on() });
                due.map(|()| call()).buffer_unordered(MAX_IN_FLIGHT).try_collect::<()>().await?;
            }
        }
        Ok(calls.take())
    }
}

impl Latencies {
    fn add(&mut self, answer: CallResult, time: Duration) {
        match answer {
            CallResult::Served => self.served_ms.push(milliseconds(time)),
            CallResult::Refused => self.refused_ms.push(milliseconds(time)),
        }
    }
}
