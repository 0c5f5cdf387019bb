//! Writes with the database at a distance.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use remit_types::names::Tenant;

use crate::bench::Bench;
use crate::bundle::BenchBundle;
use crate::load::OfferedLoad;
use crate::postgres::BenchDatabase;
use crate::relay::DelayRelay;
use crate::report::{BenchReport, Ratio};
use crate::rounds::{BenchRun, CPU, DatabaseDelay, MEDIAN, P99, PER_SECOND, REFUSED, ReportColumn, Rounds};
use crate::targets::open_tasks::{CallKind, OpenTasks};
use crate::targets::{Budgets, Target};

const NEAR: Duration = Duration::from_millis(1);
const FAR: Duration = Duration::from_millis(5);
const CROWD: OfferedLoad = OfferedLoad::Callers(250);

const PING: ReportColumn = ReportColumn("ping ms", |figures| figures.relayed.unwrap_or_default().ping_ms);
const DELAY: ReportColumn = ReportColumn("delay ms", |figures| figures.relayed.unwrap_or_default().delay_ms);
const ROUND_TRIPS: ReportColumn =
    ReportColumn("round trips", |figures| figures.relayed.unwrap_or_default().round_trips);
const COLUMNS: &[ReportColumn] = &[PER_SECOND, MEDIAN, ROUND_TRIPS, PING, DELAY, CPU];

pub(super) async fn round_trips(bench: &Bench) -> Result<BenchReport> {
    let rounds = near_and_far(bench, OfferedLoad::Callers(1), Budgets::Many).await?;
    let slopes = ["remit", "against", "baseline"].map(|target| slope(&rounds, target));
    Ok(rounds.report(COLUMNS, slopes))
}

pub(super) async fn shared_budget(bench: &Bench) -> Result<BenchReport> {
    let rounds = near_and_far(bench, bench.many_callers(), Budgets::One).await?;
    let over_baseline = |target, delay| rounds.ratio(PER_SECOND, &name(target, delay), &name("baseline", delay));
    let ratios = ["remit", "against"].map(|target| [NEAR, FAR].map(|delay| over_baseline(target, delay)));
    Ok(rounds.report(COLUMNS, ratios.into_iter().flatten()))
}

pub(super) async fn crowd(bench: &Bench) -> Result<BenchReport> {
    let (relay, database) = relayed_database(bench).await?;
    let deployment = bench.deploy_on(&bench.remit, &BenchBundle::plain(&bench.machine).await?, &database.url).await?;
    let other = OpenTasks::one_in(deployment.clone(), &"other".parse()?).await?;
    let on_one_budget = OpenTasks::new(deployment.clone(), CallKind::Writes(Budgets::One)).await?;
    let on_one_task = OpenTasks::one_in(deployment, &Tenant::default()).await?;
    let run = |name| {
        let database_delay = DatabaseDelay { relay: relay.clone(), database: database.clone(), delay: FAR };
        BenchRun::new(name, other.clone(), OfferedLoad::Callers(1)).with_delay(database_delay)
    };
    let runs = vec![
        run("alone"),
        run("one-budget").with_background(on_one_budget, CROWD),
        run("one-task").with_background(on_one_task, CROWD),
    ];
    let rounds = Rounds::run_all(bench, runs).await?;
    let ratios = ["one-budget", "one-task"].map(|run| rounds.ratio(MEDIAN, run, "alone"));
    Ok(rounds.report(&[MEDIAN, P99, REFUSED], ratios))
}

/// How much longer a write takes for each millisecond of delay. That is the round trips which it waits for one after
/// another, so it checks the relay's count, which also has those in the background.
fn slope(rounds: &Rounds, target: &str) -> Option<Ratio> {
    let ReportColumn(_, delay_ms) = DELAY;
    let title = format!("round trips by the slope of the median, {target}");
    rounds.compare(title, &name(target, FAR), &name(target, NEAR), |far, near| {
        (far.p50_ms - near.p50_ms) / (delay_ms(far) - delay_ms(near))
    })
}

/// Each target has a relay of its own, so that its round trips are counted apart.
async fn near_and_far(bench: &Bench, load: OfferedLoad, budgets: Budgets) -> Result<Rounds> {
    let bundle = BenchBundle::plain(&bench.machine).await?;
    let mut runs = Vec::new();
    let mut add_runs = |target_name: &str, target: Rc<dyn Target>, relay: Rc<DelayRelay>, database: BenchDatabase| {
        for delay in [NEAR, FAR] {
            let database_delay = DatabaseDelay { relay: relay.clone(), database: database.clone(), delay };
            runs.push(BenchRun::new(name(target_name, delay), target.clone(), load).with_delay(database_delay));
        }
    };

    for binary in bench.binaries() {
        let (relay, database) = relayed_database(bench).await?;
        let deployment = bench.deploy_on(binary, &bundle, &database.url).await?;
        let tasks = OpenTasks::new(deployment, CallKind::Writes(budgets)).await?;
        add_runs(binary.name, tasks, relay, database);
    }
    let (relay, database) = relayed_database(bench).await?;
    let baseline = Rc::new(bench.start_baseline(&database, budgets).await?);
    add_runs("baseline", baseline, relay, database);

    Rounds::run_all(bench, runs).await
}

async fn relayed_database(bench: &Bench) -> Result<(Rc<DelayRelay>, BenchDatabase)> {
    let database = bench.machine.postgres.new_database().await?;
    let relay = DelayRelay::start(database.address()?).await?;
    let database = database.through(relay.address)?;
    Ok((Rc::new(relay), database))
}

fn name(target: &str, delay: Duration) -> String {
    format!("{target}/{delay:?}")
}
