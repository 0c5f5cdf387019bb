//! Makes a measure's runs in turn, several times, and compares them round by round.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join;
use tokio::time::sleep;

use crate::bench::Bench;
use crate::figures::{Figures, RelayFigures};
use crate::load::OfferedLoad;
use crate::postgres::BenchDatabase;
use crate::relay::DelayRelay;
use crate::report::{BenchReport, Ratio, ReportRow};
use crate::statistics::{median, milliseconds};
use crate::targets::Target;

/// How long background load runs before the measurement beside it starts.
const BACKGROUND_RAMP_UP: Duration = Duration::from_secs(1);

pub(crate) const PER_SECOND: ReportColumn = ReportColumn("a second", |figures| figures.per_second);
pub(crate) const MEDIAN: ReportColumn = ReportColumn("median ms", |figures| figures.p50_ms);
pub(crate) const P99: ReportColumn = ReportColumn("p99 ms", |figures| figures.p99_ms);
pub(crate) const REFUSED: ReportColumn = ReportColumn("refused a second", |figures| figures.refused_per_second);
pub(crate) const CPU: ReportColumn = ReportColumn("CPU ms", |figures| figures.cpu_ms);
pub(crate) const OWN_CPU: ReportColumn = ReportColumn("own CPU ms", |figures| figures.own_cpu_ms);
pub(crate) const LOGGED: ReportColumn = ReportColumn("log KB", |figures| figures.logged_kb);
pub(crate) const PEAK: ReportColumn = ReportColumn("peak MB", |figures| figures.peak_mb);
pub(crate) const USUAL_COLUMNS: &[ReportColumn] = &[PER_SECOND, MEDIAN, P99, CPU, OWN_CPU, LOGGED, PEAK];

/// A figure's heading, and how to read it.
#[derive(Clone, Copy)]
pub(crate) struct ReportColumn(pub(crate) &'static str, pub(crate) fn(&Figures) -> f64);

/// One load on one target. The target's processes live for as long as any of its runs.
pub(crate) struct BenchRun {
    name: String,
    target: Rc<dyn Target>,
    load: OfferedLoad,
    database_delay: Option<DatabaseDelay>,
    /// Load that is offered meanwhile, and not measured.
    background: Option<(Rc<dyn Target>, OfferedLoad)>,
}

/// How far a target is from its database during a run.
pub(crate) struct DatabaseDelay {
    pub(crate) relay: Rc<DelayRelay>,
    /// As it is reached through the relay.
    pub(crate) database: BenchDatabase,
    pub(crate) delay: Duration,
}

/// Each run's name, and its figures in each round.
pub(crate) struct Rounds(Vec<(String, Vec<Figures>)>);

impl BenchRun {
    pub(crate) fn new(name: impl ToString, target: Rc<dyn Target>, load: OfferedLoad) -> Self {
        Self { name: name.to_string(), target, load, database_delay: None, background: None }
    }

    pub(crate) fn with_delay(self, database_delay: DatabaseDelay) -> Self {
        Self { database_delay: Some(database_delay), ..self }
    }

    pub(crate) fn with_background(self, background_target: Rc<dyn Target>, load: OfferedLoad) -> Self {
        Self { background: Some((background_target, load)), ..self }
    }

    async fn run_once(&self, bench: &Bench, span: Duration) -> Result<Figures> {
        let Some(DatabaseDelay { relay, database, delay }) = &self.database_delay else {
            return self.measure(bench, span).await;
        };
        relay.set_delay(*delay);
        let ping_ms = database.ping_ms().await?;
        relay.take_traffic();
        let figures = self.measure(bench, span).await?;
        let traffic = relay.take_traffic();
        let round_trips = f64::from(traffic.flights) / figures.served as f64;
        let relayed = RelayFigures { ping_ms, delay_ms: milliseconds(traffic.mean_delay()), round_trips };
        Ok(Figures { relayed: Some(relayed), ..figures })
    }

    async fn measure(&self, bench: &Bench, span: Duration) -> Result<Figures> {
        let figures = Figures::of(&bench.machine, &*self.target, self.load, span);
        let Some((background_target, load)) = &self.background else { return figures.await };
        let after_ramp_up = async {
            sleep(BACKGROUND_RAMP_UP).await;
            figures.await
        };
        let background = load.offer(&**background_target, BACKGROUND_RAMP_UP + span);
        let (_, figures) = try_join(background, after_ramp_up).await?;
        Ok(figures)
    }
}

impl Rounds {
    /// Warms every run up, and then makes them all in each round.
    pub(crate) async fn run_all(bench: &Bench, mut runs: Vec<BenchRun>) -> Result<Self> {
        let options = &bench.options;
        let mut rounds = options.rounds;
        if let Some(held) = &options.hold {
            let names = Vec::from_iter(runs.iter().map(|run| run.name.as_str())).join(", ");
            runs.retain(|run| run.name == *held);
            ensure!(!runs.is_empty(), "no run is named {held}. Give --hold one of: {names}");
            rounds = 1;
        }
        for run in &runs {
            let warm_up = options.span.min(Duration::from_secs(1));
            run.run_once(bench, warm_up).await.with_context(|| run.name.clone())?;
        }
        if let Some(held) = &options.hold {
            eprintln!("holding {held} for {:?}", options.span);
        }
        let mut results = Vec::from_iter(runs.iter().map(|run| (run.name.clone(), Vec::new())));
        for _ in 0..rounds {
            for (run, (name, figures)) in runs.iter().zip(&mut results) {
                figures.push(run.run_once(bench, options.span).await.with_context(|| name.clone())?);
            }
        }
        Ok(Self(results))
    }

    /// One run's figure over another's. `None` if either was not made.
    pub(crate) fn ratio(&self, ReportColumn(heading, read): ReportColumn, above: &str, below: &str) -> Option<Ratio> {
        self.compare(format!("{heading}, {above} over {below}"), above, below, |above, below| read(above) / read(below))
    }

    /// Computes a number from two runs in each round. `None` if either was not made.
    pub(crate) fn compare(
        &self,
        name: String,
        first: &str,
        second: &str,
        compute: impl Fn(&Figures, &Figures) -> f64,
    ) -> Option<Ratio> {
        let pairs = self.of(first)?.iter().zip(self.of(second)?);
        Some(Ratio::new(name, pairs.map(|(first, second)| compute(first, second)).collect()))
    }

    /// A row for each run, with its medians.
    pub(crate) fn report(
        self,
        columns: &[ReportColumn],
        ratios: impl IntoIterator<Item = Option<Ratio>>,
    ) -> BenchReport {
        let row = |(name, rounds): (String, Vec<Figures>)| {
            let medians = columns.iter().map(|ReportColumn(heading, read)| (*heading, median(rounds.iter().map(read))));
            ReportRow::new(name, medians).with_note(cpu_note(&rounds)).with_rounds(rounds)
        };
        BenchReport { rows: self.0.into_iter().map(row).collect(), ratios: ratios.into_iter().flatten().collect() }
    }

    fn of(&self, run: &str) -> Option<&[Figures]> {
        self.0.iter().find(|(name, _)| name == run).map(|(_, rounds)| rounds.as_slice())
    }
}

/// Where the CPU went.
fn cpu_note(rounds: &[Figures]) -> String {
    let Some(first) = rounds.first() else { return String::new() };
    let parts = first.cpu_ms_of.keys().filter(|part| *part != "relay" || first.relayed.is_some()).map(|part| {
        let times = rounds.iter().filter_map(|figures| figures.cpu_ms_of.get(part).copied());
        format!("{part} {:.2}", median(times))
    });
    format!("CPU ms of {}", Vec::from_iter(parts).join(", "))
}
