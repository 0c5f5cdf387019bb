//! Rates and latencies, with the database close by.

use std::rc::Rc;

use anyhow::Result;

use crate::bench::Bench;
use crate::bundle::Bundle;
use crate::figures::Figures;
use crate::load::Load;
use crate::report::Report;
use crate::rounds::{CPU, Column, MEDIAN, PEAK, PER_SECOND, REFUSED, Rounds, Run, USUAL_COLUMNS};
use crate::targets::Budgets;
use crate::targets::baseline::Baseline;
use crate::targets::floor::Floor;
use crate::targets::open_tasks::{OpenTasks, Work};
use crate::targets::whole_tasks::WholeTasks;

const REFUSAL_MEDIAN: Column = Column("refusal ms", |figures| figures.refusal_p50_ms);

pub(super) async fn writes(bench: &Bench) -> Result<Report> {
    let rounds = every_target(bench, bench.many_callers()).await?;
    let ratios = [
        rounds.ratio(PER_SECOND, "remit", "against"),
        rounds.ratio(PER_SECOND, "remit", "baseline"),
        rounds.ratio(PER_SECOND, "against", "baseline"),
        rounds.ratio(CPU, "remit", "floor"),
    ];
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

pub(super) async fn latency(bench: &Bench) -> Result<Report> {
    let rounds = every_target(bench, Load::Callers(1)).await?;
    let ratios = ["remit", "against", "floor"].map(|run| rounds.ratio(MEDIAN, run, "baseline"));
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

pub(super) async fn realistic(bench: &Bench) -> Result<Report> {
    let bundle = Bundle::realistic(&bench.machine).await?;
    let mut runs = Vec::new();
    for binary in bench.binaries() {
        let tasks = WholeTasks(bench.deploy(binary, &bundle).await?);
        runs.push(Run::new(binary.name, Rc::new(tasks), bench.many_callers()));
    }
    let rounds = Rounds::play(bench, runs).await?;
    let ratios = [rounds.ratio(PER_SECOND, "remit", "against")];
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

pub(super) async fn other_work(bench: &Bench) -> Result<Report> {
    let bundle = Bundle::plain(&bench.machine).await?;
    let on_postgres = bench.deploy(&bench.remit, &bundle).await?;
    let sqlite_url = format!("sqlite:{}", bench.machine.new_path().display());
    let on_sqlite = bench.deploy_on(&bench.remit, &bundle, &sqlite_url).await?;
    let mut runs = Vec::new();
    for (name, deployment, work) in [
        ("writes", &on_postgres, Work::Writes(Budgets::Many)),
        ("one-budget", &on_postgres, Work::Writes(Budgets::One)),
        ("reads", &on_postgres, Work::Reads),
        ("denials", &on_postgres, Work::Denials),
        ("sqlite", &on_sqlite, Work::Writes(Budgets::Many)),
    ] {
        runs.push(Run::new(name, OpenTasks::new(deployment.clone(), work).await?, bench.many_callers()));
    }
    // From here only the runs keep them alive, so that holding one stops the other.
    drop((on_postgres, on_sqlite));
    let rounds = Rounds::play(bench, runs).await?;
    let ratios = ["one-budget", "reads", "denials", "sqlite"].map(|run| rounds.ratio(PER_SECOND, run, "writes"));
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}

pub(super) async fn overload(bench: &Bench) -> Result<Report> {
    let bundle = Bundle::plain(&bench.machine).await?;
    let tasks = OpenTasks::writing(bench.deploy(&bench.remit, &bundle).await?).await?;
    let usual = Figures::of(&bench.machine, &*tasks, bench.many_callers(), bench.options.span).await?;
    let runs = vec![
        Run::new("writes", tasks.clone(), bench.many_callers()),
        Run::new("overload", tasks, Load::PerSecond(10.0 * usual.per_second)),
    ];
    let rounds = Rounds::play(bench, runs).await?;
    let ratios = [rounds.ratio(PER_SECOND, "overload", "writes")];
    Ok(rounds.report(&[PER_SECOND, MEDIAN, REFUSED, REFUSAL_MEDIAN, PEAK], ratios))
}

/// The same write, through each binary, the baseline and the floor.
async fn every_target(bench: &Bench, load: Load) -> Result<Rounds> {
    let bundle = Bundle::plain(&bench.machine).await?;
    let mut runs = Vec::new();
    for binary in bench.binaries() {
        let tasks = OpenTasks::writing(bench.deploy(binary, &bundle).await?).await?;
        runs.push(Run::new(binary.name, tasks, load));
    }
    let database = bench.machine.postgres.new_database().await?;
    runs.push(Run::new("baseline", Rc::new(Baseline::start(bench, &database, Budgets::Many).await?), load));
    runs.push(Run::new("floor", Rc::new(Floor::start(&bench.machine).await?), load));
    Rounds::play(bench, runs).await
}
