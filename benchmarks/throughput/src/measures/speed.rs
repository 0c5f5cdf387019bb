//! Rates and latencies, with the database close by.

use std::rc::Rc;

use anyhow::Result;

use crate::bench::Bench;
use crate::bundle::BenchBundle;
use crate::figures::Figures;
use crate::load::OfferedLoad;
use crate::report::BenchReport;
use crate::rounds::{BenchRun, CPU, MEDIAN, PEAK, PER_SECOND, REFUSED, ReportColumn, Rounds, USUAL_COLUMNS};
use crate::targets::Budgets;
use crate::targets::floor::Floor;
use crate::targets::open_tasks::{CallKind, OpenTasks};
use crate::targets::whole_tasks::WholeTasks;

const REFUSAL_MEDIAN: ReportColumn = ReportColumn("refusal ms", |figures| figures.refusal_p50_ms);

pub(super) async fn writes(bench: &Bench) -> Result<BenchReport> {
    let rounds = every_target(bench, bench.many_callers()).await?;
    let ratios = [
        rounds.ratio(PER_SECOND, "remit", "against"),
        rounds.ratio(PER_SECOND, "remit", "baseline"),
        rounds.ratio(PER_SECOND, "against", "baseline"),
        rounds.ratio(CPU, "remit", "floor"),
    ];
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

pub(super) async fn latency(bench: &Bench) -> Result<BenchReport> {
    let rounds = every_target(bench, OfferedLoad::Callers(1)).await?;
    let ratios = ["remit", "against", "floor"].map(|run| rounds.ratio(MEDIAN, run, "baseline"));
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

pub(super) async fn realistic(bench: &Bench) -> Result<BenchReport> {
    let bundle = BenchBundle::realistic(&bench.machine).await?;
    let mut runs = Vec::new();
    for binary in bench.binaries() {
        let tasks = WholeTasks(bench.deploy(binary, &bundle).await?);
        runs.push(BenchRun::new(binary.name, Rc::new(tasks), bench.many_callers()));
    }
    let rounds = Rounds::run_all(bench, runs).await?;
    let ratios = [rounds.ratio(PER_SECOND, "remit", "against")];
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

pub(super) async fn other_work(bench: &Bench) -> Result<BenchReport> {
    let bundle = BenchBundle::plain(&bench.machine).await?;
    let on_postgres = bench.deploy(&bench.remit, &bundle).await?;
    let sqlite_url = format!("sqlite:{}", bench.machine.new_path().display());
    let on_sqlite = bench.deploy_on(&bench.remit, &bundle, &sqlite_url).await?;
    let mut runs = Vec::new();
    for (name, deployment, work) in [
        ("writes", &on_postgres, CallKind::Writes(Budgets::Many)),
        ("one-budget", &on_postgres, CallKind::Writes(Budgets::One)),
        ("reads", &on_postgres, CallKind::Reads),
        ("denials", &on_postgres, CallKind::Denials),
        ("sqlite", &on_sqlite, CallKind::Writes(Budgets::Many)),
    ] {
        runs.push(BenchRun::new(name, OpenTasks::new(deployment.clone(), work).await?, bench.many_callers()));
    }
    // From here only the runs keep them alive, so that holding one stops the other.
    drop((on_postgres, on_sqlite));
    let rounds = Rounds::run_all(bench, runs).await?;
    let ratios = ["one-budget", "reads", "denials", "sqlite"].map(|run| rounds.ratio(PER_SECOND, run, "writes"));
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

pub(super) async fn overload(bench: &Bench) -> Result<BenchReport> {
    let bundle = BenchBundle::plain(&bench.machine).await?;
    let tasks = OpenTasks::writing(bench.deploy(&bench.remit, &bundle).await?).await?;
    let usual = Figures::of(&bench.machine, &*tasks, bench.many_callers(), bench.options.span).await?;
    let runs = vec![
        BenchRun::new("writes", tasks.clone(), bench.many_callers()),
        BenchRun::new("overload", tasks, OfferedLoad::PerSecond(10.0 * usual.per_second)),
    ];
    let rounds = Rounds::run_all(bench, runs).await?;
    let ratios = [rounds.ratio(PER_SECOND, "overload", "writes")];
    Ok(rounds.report(&[PER_SECOND, MEDIAN, REFUSED, REFUSAL_MEDIAN, PEAK], ratios))
}

/// The same write, through each binary, the baseline and the floor.
async fn every_target(bench: &Bench, load: OfferedLoad) -> Result<Rounds> {
    let bundle = BenchBundle::plain(&bench.machine).await?;
    let mut runs = Vec::new();
    for binary in bench.binaries() {
        let tasks = OpenTasks::writing(bench.deploy(binary, &bundle).await?).await?;
        runs.push(BenchRun::new(binary.name, tasks, load));
    }
    let database = bench.machine.postgres.new_database().await?;
    runs.push(BenchRun::new("baseline", Rc::new(bench.start_baseline(&database, Budgets::Many).await?), load));
    runs.push(BenchRun::new("floor", Rc::new(Floor::start(&bench.machine).await?), load));
    Rounds::run_all(bench, runs).await
}
