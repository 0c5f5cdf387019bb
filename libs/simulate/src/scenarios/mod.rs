//! Plays a bundle's scenarios, each in a harness of its own with a stopped clock.

mod player;
mod step_result;

use anyhow::Result;
use remit_bundle::scenario::Scenario;
use remit_config::bundle::Bundle;
use remit_types::clock::Clock;

pub(crate) use self::player::ScenarioPlayer;
use crate::harness::Harness;

/// The first step of a scenario that did not go as written.
#[derive(Debug, serde::Serialize)]
pub struct ScenarioFailure {
    /// The step's line in the scenario's file.
    pub line: usize,
    /// What was expected, and what happened. It may have several lines.
    pub message: String,
}

/// Plays one scenario as far as its first failure. `None` means that it passed, and an error that the harness failed.
pub async fn play(bundle: &Bundle, scenario: &Scenario) -> Result<Option<ScenarioFailure>> {
    let harness = Harness::start(bundle, Clock::stopped_at(scenario.now), scenario.records.clone(), None).await?;
    let mut player = ScenarioPlayer::new(&harness);
    let mut failure = None;
    for step in &scenario.steps {
        if let Err(error) = player.play(step).await {
            failure = Some(ScenarioFailure { line: step.line, message: format!("{error:#}") });
            break;
        }
    }
    drop(player);
    harness.stop().await.map(|()| failure)
}
