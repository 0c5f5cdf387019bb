//! `remit test`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use remit_simulate::scenarios::{self, ScenarioFailure};
use serde::Serialize;
use serde_json::json;

use super::check;
use super::global_args::GlobalArgs;
use crate::terminal::{self, visible};

#[derive(Debug, Args)]
pub(super) struct TestArgs {
    /// The folder that holds remit.yaml
    #[arg(default_value = ".")]
    bundle: PathBuf,
    /// Run only the scenarios whose name or file holds this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Serialize)]
struct ScenarioRun {
    file: String,
    name: String,
    failure: Option<ScenarioFailure>,
    #[serde(skip)]
    took: Duration,
}

impl TestArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let (bundle, mut scenarios) = check::load_with_scenarios(&self.bundle)?;
        ensure!(!scenarios.is_empty(), "{} has no scenarios", self.bundle.join("tests").display());
        let only = self.only.unwrap_or_default();
        scenarios.retain(|scenario| scenario.name.contains(&only) || scenario.file.to_string_lossy().contains(&only));
        ensure!(!scenarios.is_empty(), "no scenario's name or file holds `{only}`");

        let mut all = Vec::new();
        for scenario in scenarios {
            let started = Instant::now();
            let failure = scenarios::play(&bundle, &scenario).await?;
            let file = scenario.file.display().to_string();
            let name = scenario.name;
            let played = all.push_mut(ScenarioRun { file, name, failure, took: started.elapsed() });
            if !globals.json {
                terminal::print(played.describe())?;
            }
        }
        if let Some(path) = &self.junit {
            write_junit(&all, path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let failed = all.iter().filter(|played| played.failure.is_some()).count();
        let passed = all.len() - failed;
        globals.show(
            &json!({"passed": passed, "failed": failed, "scenarios": all}),
            format!("\n{passed} passed, {failed} failed"),
        )?;
        Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl ScenarioRun {
    fn describe(&self) -> String {
        let Some(ScenarioFailure { line, message }) = &self.failure else {
            return format!("ok      {}", visible(&self.name));
        };
        let lines: Vec<_> = message.lines().map(visible).collect();
        format!("FAILED  {}\n        {}:{line}: {}", visible(&self.name), self.file, lines.join("\n          "))
    }

    fn to_junit(&self) -> TestCase {
        let mut status = TestCaseStatus::success();
        if let Some(ScenarioFailure { line, message }) = &self.failure {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(message.lines().next().unwrap_or_default());
            status.set_description(format!("{}:{line}: {message}", self.file));
        }
        let mut case = TestCase::new(&self.name, status);
        case.set_classname(&self.file).set_time(self.took);
        case
    }
}

fn write_junit(all: &[ScenarioRun], path: &Path) -> Result<()> {
    let mut report = Report::new("remit");
    for in_one_file in all.chunk_by(|left, right| left.file == right.file) {
        let mut suite = TestSuite::new(in_one_file.first().map_or("", |played| &played.file));
        suite.add_test_cases(in_one_file.iter().map(ScenarioRun::to_junit));
        report.add_test_suite(suite);
    }
    Ok(fs::write(path, report.to_string()?)?)
}
