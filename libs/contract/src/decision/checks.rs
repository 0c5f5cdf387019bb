//! Runs checks, and picks the one failure that the agent is told about.

use remit_types::names::ToolName;
use remit_types::outcome::{Denial, ReasonCode};

use crate::task::facts::Incomplete;
use crate::task::scope::Evaluation;

/// How a check is reported if it fails.
pub(super) struct FailureReport {
    pub(super) code: ReasonCode,
    /// Where the bundle sets it, below the tool's name.
    pub(super) place: String,
    /// For auditors.
    pub(super) rule: String,
    /// For the agent.
    pub(super) message: String,
}

/// The failures of one evaluation's checks, from which one denial is picked.
pub(super) struct Checks<'a> {
    evaluation: &'a Evaluation<'a>,
    tool: &'a ToolName,
    /// Of the failures that no record had a part in, the first of the highest rank.
    without_records: Option<Denial>,
    /// The first failure that a record had a part in.
    on_records: Option<Denial>,
}

impl FailureReport {
    pub(super) fn new(place: impl ToString, rule: impl ToString, message: impl ToString) -> Self {
        let place = place.to_string();
        let rule = rule.to_string();
        let message = message.to_string();
        Self { code: ReasonCode::RuleFailed, place, rule, message }
    }

    pub(super) fn with_code(self, code: ReasonCode) -> Self {
        Self { code, ..self }
    }
}

impl<'a> Checks<'a> {
    pub(super) fn new(evaluation: &'a Evaluation<'a>, tool: &'a ToolName) -> Self {
        Self { evaluation, tool, without_records: None, on_records: None }
    }

    /// Runs `check`, and notes the failure if it gives nothing.
    pub(super) fn require<T>(
        &mut self,
        check: impl Fn() -> Option<T>,
        describe_failure: impl FnOnce() -> FailureReport,
    ) -> Option<T> {
        let (passed, dependencies) = self.evaluation.track_dependencies(&check);
        // A check that still lacks a record has not failed yet. `finish` asks for that record.
        if passed.is_some() || dependencies.lacked_an_answer {
            return passed;
        }

        let FailureReport { code, place, rule, message } = describe_failure();
        let place = format!("{}.{place}", self.tool);
        let (slot, denial) = if dependencies.read_a_record {
            // Its own message would tell the agent something of the record.
            (&mut self.on_records, records_denial(self.tool))
        } else {
            (&mut self.without_records, Denial::new(code, &place, message))
        };
        if slot.as_ref().is_none_or(|earlier| denial.reason.code.outranks(earlier.reason.code)) {
            *slot = Some(denial.with_explanation(place, rule, self.evaluation.trace(&check)));
        }
        None
    }

    /// Runs `check`, and notes the failure if it does not hold.
    pub(super) fn require_true(
        &mut self,
        check: impl Fn() -> bool,
        describe_failure: impl FnOnce() -> FailureReport,
    ) -> bool {
        self.require(|| check().then_some(()), describe_failure).is_some()
    }

    /// Notes a failure that no record had a part in.
    pub(super) fn fail(&mut self, failure: FailureReport) {
        self.require_true(|| false, || failure);
    }

    /// The denial to report, or the facts that are needed first.
    pub(super) fn finish(&mut self) -> Result<(), Incomplete<Denial>> {
        // A failure that needs no record comes before any is fetched, so that a denied value is sent nowhere. One that
        // a rule on records would outrank has to wait for those.
        let must_wait = |denial: &Denial| ReasonCode::RuleFailed.outranks(denial.reason.code);
        if let Some(denial) = self.without_records.take_if(|denial| !must_wait(denial)) {
            return Err(Incomplete::Denied(denial));
        }
        if let Some(requests) = self.evaluation.take_unanswered() {
            return Err(Incomplete::NeedsFacts(requests));
        }
        if let Some(denial) = self.on_records.take() {
            return Err(Incomplete::Denied(denial));
        }
        // After the rules on records, so that a task learns nothing of the size of what those keep from it.
        if let Some(limit) = self.evaluation.limit_exceeded() {
            return Err(Incomplete::Denied(limit.denial(self.tool)));
        }
        match self.without_records.take() {
            Some(denial) => Err(Incomplete::Denied(denial)),
            None => Ok(()),
        }
    }
}

/// One reason for every failure that a record had a part in, so that denials cannot be used to read records.
pub(super) fn records_denial(tool: &ToolName) -> Denial {
    let message = "The records that these arguments name do not exist, or do not allow this call in this task. \
                   Check each id and amount against what the task gave you.";
    Denial::new(ReasonCode::RuleFailed, format!("{tool}.records"), message)
}
