//! Compares what happened in a step with what the scenario expects.

use std::fmt;

use anyhow::{Result, ensure};
use remit_bundle::scenario::{StepExpectation, StepOutcome};
use remit_types::outcome::{Explanation, Outcome, State};

pub(super) enum StepResult {
    Done,
    Refused(String),
    Outcome(Box<Outcome>, Option<Box<Explanation>>),
}

pub(super) fn require_expected(expected: &StepExpectation, happened: &StepResult) -> Result<()> {
    let wanted = expected.outcome.map_or("this step to work".to_owned(), |answer| answer.to_string());
    ensure!(happened.matches(expected.outcome), "expected {wanted}, and got {happened}");
    let StepResult::Outcome(outcome, explanation) = happened else { return Ok(()) };
    if let Some(rule) = &expected.rule {
        let mut rules =
            outcome.reason.iter().map(|given| &given.rule).chain(explanation.iter().map(|given| &given.place));
        ensure!(rules.any(|given| given == rule), "expected the rule {rule}, and got {happened}");
    }
    if let Some(result) = &expected.result {
        let given = outcome.result.as_ref().map_or("none".to_owned(), ToString::to_string);
        ensure!(outcome.result.as_ref() == Some(result), "expected the result {result}, and got {given}");
    }
    Ok(())
}

impl StepResult {
    /// A replay is only ever `replayed`, so that `committed` always means one more effect.
    fn matches(&self, answer: Option<StepOutcome>) -> bool {
        if let Self::Outcome(outcome, _) = self
            && outcome.replayed
        {
            return answer == Some(StepOutcome::Replayed);
        }
        match (self, answer) {
            (Self::Done, None) | (Self::Refused(_), Some(StepOutcome::Refused)) => true,
            (Self::Outcome(outcome, _), Some(answer)) => match answer {
                StepOutcome::State(state) => outcome.state == state,
                StepOutcome::Denied(code) => outcome.reason.as_ref().is_some_and(|reason| reason.code == code),
                StepOutcome::Replayed | StepOutcome::Refused => false,
            },
            _ => false,
        }
    }
}

impl fmt::Display for StepResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (outcome, explanation) = match self {
            Self::Done => return f.write_str("no refusal"),
            Self::Refused(message) => return write!(f, "refused: {message}"),
            Self::Outcome(outcome, explanation) => (outcome, explanation),
        };
        if outcome.replayed {
            return write!(f, "replayed ({})", outcome.state);
        }
        match (&outcome.reason, explanation) {
            (Some(reason), Some(explanation)) => {
                write!(f, "{}\nby {}: {}", reason.code, explanation.place, explanation.rule)?;
                explanation.values.iter().try_for_each(|(name, value)| write!(f, "\nwith {name} = {value}"))
            }
            (Some(reason), None) if outcome.state == State::Denied => {
                write!(f, "{}\nby {}: {}", reason.code, reason.rule, reason.message)
            }
            (Some(reason), None) => write!(f, "{}\n{}", outcome.state, reason.message),
            (None, _) => outcome.state.fmt(f),
        }
    }
}
