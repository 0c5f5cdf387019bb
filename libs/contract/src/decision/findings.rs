//! Runs checks, and picks the one failure that the agent is told about.

use crate::scope::Inquiry;
use crate::{Denial, ReasonCode, Stop, ToolName};

/// How a check is reported if it fails.
pub(super) struct Complaint {
    pub(super) code: ReasonCode,
    /// Where the bundle sets it, below the tool's name.
    pub(super) place: String,
    /// For auditors.
    pub(super) rule: String,
    /// For the agent.
    pub(super) message: String,
}

pub(super) struct Findings<'a> {
    inquiry: &'a Inquiry<'a>,
    tool: &'a ToolName,
    /// The first failure that no record had a part in.
    plain: Option<Denial>,
    on_records: Option<Denial>,
}

impl Complaint {
    pub(super) fn new(place: impl ToString, rule: impl ToString, message: impl ToString) -> Self {
        let (place, rule, message) = (place.to_string(), rule.to_string(), message.to_string());
        Self { code: ReasonCode::RuleFailed, place, rule, message }
    }

    pub(super) fn coded(self, code: ReasonCode) -> Self {
        Self { code, ..self }
    }
}

impl<'a> Findings<'a> {
    pub(super) fn new(inquiry: &'a Inquiry<'a>, tool: &'a ToolName) -> Self {
        Self { inquiry, tool, plain: None, on_records: None }
    }

    /// Runs `check`, and notes the failure if it gives nothing.
    pub(super) fn require<T>(
        &mut self,
        check: impl Fn() -> Option<T>,
        complain: impl FnOnce() -> Complaint,
    ) -> Option<T> {
        let (passed, footprint) = self.inquiry.watch(&check);
        if passed.is_some() || footprint.lacked_an_answer {
            return passed;
        }
        let Complaint { code, place, rule, message } = complain();
        let place = format!("{}.{place}", self.tool);
        let (slot, denial) = match footprint.read_a_record {
            true => (&mut self.on_records, records_denial(self.tool)),
            false => (&mut self.plain, Denial::new(code, &place, message)),
        };
        if slot.as_ref().is_none_or(|earlier| denial.reason.code < earlier.reason.code) {
            *slot = Some(denial.explained(place, rule, self.inquiry.trace(&check)));
        }
        None
    }

    pub(super) fn fail(&mut self, complaint: Complaint) {
        self.require(|| None::<()>, || complaint);
    }

    /// A failure that needs no record comes before any is fetched, so a denied value is sent nowhere.
    pub(super) fn conclude(&mut self) -> Result<(), Stop<Denial>> {
        if let Some(denial) = self.plain.take_if(|denial| denial.reason.code <= ReasonCode::RuleFailed) {
            return Err(Stop::Refuse(denial));
        }
        if let Some(questions) = self.inquiry.take_unanswered() {
            return Err(Stop::Ask(questions));
        }
        // After the rules on records, so that a task learns nothing of the size of what those keep from it.
        let excess = self.inquiry.excess().map(|excess| excess.denial(self.tool));
        self.on_records
            .take()
            .or(excess)
            .or_else(|| self.plain.take())
            .map_or(Ok(()), |denial| Err(Stop::Refuse(denial)))
    }
}

/// One reason for every failure that a record had a part in, so that denials cannot be used to read records.
pub(super) fn records_denial(tool: &ToolName) -> Denial {
    let message = "The records that these arguments name do not exist, or do not allow this call in this task. \
                   Check each id and amount against what the task gave you.";
    Denial::new(ReasonCode::RuleFailed, format!("{tool}.records"), message)
}
