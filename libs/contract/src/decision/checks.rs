//! Runs checks, and picks the one failure that the agent is told about.

use remit_types::names::ToolName;
use remit_types::outcome::{Denial, ReasonCode};

use crate::task::facts::Incomplete;
use crate::task::scope::Evaluation;

/// How a check is reported if it fails.
pub(super) struct CheckFailure {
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
    /// The first failure that no record had a part in.
    without_records: Option<Denial>,
    on_records: Option<Denial>,
}

impl CheckFailure {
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
        describe_failure: impl FnOnce() -> CheckFailure,
    ) -> Option<T> {
        let (passed, dependencies) = self.evaluation.track_dependencies(&check);
        if passed.is_some() || dependencies.lacked_an_answer {
            return passed;
        }
        let CheckFailure { code, place, rule, message } = describe_failure();
        let place = format!("{}.{place}", self.tool);
        let (slot, denial) = match dependencies.read_a_record {
            true => (&mut self.on_records, records_denial(self.tool)),
            false => (&mut self.without_records, Denial::new(code, &place, message)),
        };
        if slot.as_ref().is_none_or(|earlier| denial.reason.code < earlier.reason.code) {
            *slot = Some(denial.with_explanation(place, rule, self.evaluation.trace(&check)));
        }
        None
    }

    pub(super) fn fail(&mut self, failure: CheckFailure) {
        self.require(|| None::<()>, || failure);
    }

    /// A failure that needs no record comes before any is fetched, so a denied value is sent nowhere.
    pub(super) fn finish(&mut self) -> Result<(), Incomplete<Denial>> {
        if let Some(denial) = self.without_records.take_if(|denial| denial.reason.code <= ReasonCode::RuleFailed) {
            return Err(Incomplete::Refused(denial));
        }
        if let Some(questions) = self.evaluation.take_unanswered() {
            return Err(Incomplete::NeedsFacts(questions));
        }
        // After the rules on records, so that a task learns nothing of the size of what those keep from it.
        let excess = self.evaluation.limit_exceeded().map(|excess| excess.denial(self.tool));
        self.on_records
            .take()
            .or(excess)
            .or_else(|| self.without_records.take())
            .map_or(Ok(()), |denial| Err(Incomplete::Refused(denial)))
    }
}

/// One reason for every failure that a record had a part in, so that denials cannot be used to read records.
pub(super) fn records_denial(tool: &ToolName) -> Denial {
    let message = "The records that these arguments name do not exist, or do not allow this call in this task. \
                   Check each id and amount against what the task gave you.";
    Denial::new(ReasonCode::RuleFailed, format!("{tool}.records"), message)
}
