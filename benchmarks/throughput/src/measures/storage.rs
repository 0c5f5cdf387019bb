//! What a write leaves in PostgreSQL.

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::bench::Bench;
use crate::bundle::BenchBundle;
use crate::deployment::BACKGROUND_WORK;
use crate::postgres::BenchDatabase;
use crate::report::{BenchReport, ReportRow};
use crate::targets::open_tasks::OpenTasks;
use crate::targets::{Budgets, Target};

/// The write-ahead log is the whole server's, so only one target exists at a time.
pub(super) async fn storage(bench: &Bench) -> Result<BenchReport> {
    let postgres = &bench.machine.postgres;
    let bundle = BenchBundle::plain(&bench.machine).await?;
    let mut report = BenchReport::default();
    for binary in bench.binaries() {
        let database = postgres.new_database().await?;
        let tasks = OpenTasks::writing(bench.deploy_on(binary, &bundle, &database.url).await?).await?;
        report.rows.push(growth(bench, binary.name, &*tasks, &database).await?);
        drop(tasks);
        postgres.drop_databases().await?;
    }
    let database = postgres.new_database().await?;
    let baseline = bench.start_baseline(&database, Budgets::Many).await?;
    report.rows.push(growth(bench, "baseline", &baseline, &database).await?);
    Ok(report)
}

async fn growth(bench: &Bench, name: &str, target: &dyn Target, database: &BenchDatabase) -> Result<ReportRow> {
    let postgres = &bench.machine.postgres;
    let write_for = async |span| {
        let calls = bench.many_callers().offer(target, span).await?;
        sleep(BACKGROUND_WORK).await;
        anyhow::Ok(calls.served_ms.len() as f64)
    };
    // A task's first write makes rows that later ones only change.
    write_for(bench.options.span / 2).await?;
    // After a checkpoint, each page is logged whole once. This puts the next one off until the writes are over.
    database.execute("CHECKPOINT").await?;
    database.execute("VACUUM FULL").await?;
    let stored_before = database.stored_kb().await?;
    let logged_before = postgres.wal_kb().await?;

    let writes = write_for(bench.options.span * bench.options.rounds).await?;
    ensure!(writes > 0.0, "nothing was served");
    let logged = postgres.wal_kb().await? - logged_before;
    let stored = database.stored_kb().await? - stored_before;
    database.execute("VACUUM FULL").await?;
    let compacted = database.stored_kb().await? - stored_before;

    let figures = [("log KB", logged), ("stored KB", stored), ("KB after VACUUM FULL", compacted)];
    let for_one = figures.map(|(heading, kilobytes)| (heading, kilobytes / writes));
    Ok(ReportRow::new(name, for_one).with_note(format!("over {writes} writes")))
}
