//! Checkpoints keep their pace, whatever else is behind.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::sleep;

use super::fixture::FaultFixture;
use crate::support::Database;

const TASKS_A_SECOND: u32 = 50;
const SECONDS: u32 = 10;
/// One second, and room for a busy machine.
const LONGEST_GAP: Duration = Duration::from_secs(3);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn checkpoints_come_every_second_while_50_tasks_a_second_open_5_ms_from_the_ledger() {
    let fixture = FaultFixture::start(Database::Postgres).await;
    fixture.set_ledger_latency_ms(5);
    let openings = join_all((0..TASKS_A_SECOND * SECONDS).map(async |number| {
        sleep(Duration::from_secs(1) * number / TASKS_A_SECOND).await;
        fixture.open_task("north").await;
    }));
    let watch = async {
        let started = Instant::now();
        let mut gaps = Vec::new();
        while started.elapsed().as_secs() < u64::from(SECONDS) - 2 {
            let since = Instant::now();
            fixture.until_checkpointed_past(fixture.checkpointed()).await;
            gaps.push(since.elapsed());
        }
        gaps
    };
    let (_, gaps) = tokio::join!(openings, watch);
    assert!(gaps.iter().all(|gap| *gap < LONGEST_GAP), "{gaps:?}");
}
