//! Whether a ledger slows down as it grows.

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::time::sleep;

use crate::bench::Bench;
use crate::bundle::BenchBundle;
use crate::deployment::{BACKGROUND_WORK, BenchDeployment, Installation};
use crate::load::new_charge;
use crate::report::BenchReport;
use crate::rounds::{BenchRun, PER_SECOND, Rounds, USUAL_COLUMNS};
use crate::targets::open_tasks::{OpenTasks, refund};

/// The real tasks, of which the rest are copies.
const SAMPLE_TASKS: usize = 20;
const WRITES_PER_TASK: usize = 10;

pub(super) async fn full_ledger(bench: &Bench) -> Result<BenchReport> {
    let machine = &bench.machine;
    let bundle = BenchBundle::plain(machine).await?;
    let database = machine.postgres.new_database().await?;
    let installation = Installation::new(machine, &bench.remit, &bundle, &database.url).await?;
    store_sample(installation.start(machine).await?).await?;

    let copies = (bench.options.stored_tasks / SAMPLE_TASKS).saturating_sub(1);
    database
        .execute(&format!("{}\nCALL pg_temp.fill({SAMPLE_TASKS}, {copies})", include_str!("../../fill.sql")))
        .await?;
    // As a ledger is that has grown over months.
    database.execute("VACUUM ANALYZE").await?;
    database.execute("CHECKPOINT").await?;
    eprintln!("the full ledger holds {:.0} MB", database.stored_kb().await? / 1_000.0);

    let full = OpenTasks::writing(installation.start(machine).await?.into()).await?;
    let new = OpenTasks::writing(bench.deploy(&bench.remit, &bundle).await?).await?;
    let runs = vec![BenchRun::new("full", full, bench.many_callers()), BenchRun::new("new", new, bench.many_callers())];
    let rounds = Rounds::run_all(bench, runs).await?;
    let ratios = [rounds.ratio(PER_SECOND, "full", "new")];
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

/// Plays the sample's tasks to their end, and stops the services.
async fn store_sample(deployment: BenchDeployment) -> Result<()> {
    let play = async |index| {
        let opened = deployment.open_task(&format!("former-{index}")).await?;
        for _ in 0..WRITES_PER_TASK {
            let charge = new_charge();
            deployment.commit(&opened.contract, "refund", &charge, &refund(&charge, 1)).await?;
        }
        anyhow::Ok(deployment.router.end_task(&opened.task, false, None).await?)
    };
    try_join_all((0..SAMPLE_TASKS).map(play)).await?;
    sleep(BACKGROUND_WORK).await;
    Ok(())
}
