//! What an earlier stage says of an action. Much of it goes into a receipt, so all of it is bounded here.

use std::collections::BTreeSet;

use prost::Message;
use remit_contract::decision::Proposal;
use remit_evidence::service::Service;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_types::limits;
use remit_types::outcome::{Denial, Explanation, Reason, ReasonCode};
use remit_types::policy_decision::{ExternalDecision, Obligations, PolicyDecision};
use remit_types::recorded::RecordedLookups;
use remit_types::time::Timestamp;
use tonic::Status;

/// Validates what a stage reports. It knows the executor's own bundle, and so which policies a stage can truthfully
/// name.
pub(crate) struct ReportValidator {
    pub(crate) cedar_policies: BTreeSet<String>,
    pub(crate) has_decision_point: bool,
}

/// Requires a proposal within the size limits. An honest intake has stripped one that is too large.
pub(super) fn require_bounded(proposal: &Proposal) -> Result<(), InvalidField> {
    proposal.check_size().map_err(|denial| InvalidField::new("proposal", denial.reason.message))
}

impl ReportValidator {
    /// Requires a reason that `stage` can give, and keeps only the details that it can know.
    pub(super) fn validate_denial(&self, stage: Service, sent: v1::Denial, now: Timestamp) -> Result<Denial, Status> {
        let reason: Reason = InvalidField::require("reason", sent.reason)?.try_into()?;
        if !self.stage_may_give(stage, reason.code) {
            return Err(Status::permission_denied(format!("`{}` is not a reason that {stage} gives", reason.code)));
        }
        let mut denial = Denial::new(reason.code, reason.rule, reason.message);
        // No other stage compares values, reads records for the decision or runs policies.
        if stage != Service::PolicyEvaluator {
            return Ok(denial);
        }
        denial.is_after_failures = sent.is_after_failures;
        if let Some(explanation) = sent.explanation {
            InvalidField::check_size("explanation", explanation.encoded_len(), limits::EXPLANATION_BYTES)?;
            let Explanation { place, rule, values } = explanation.try_into()?;
            denial = denial.with_explanation(place, rule, values);
        }
        if let Some(records) = sent.records {
            denial.records = Some(Box::new(validate_records(records)?));
        }
        if let Some(policy_decision) = sent.ruling {
            InvalidField::check_size("ruling", policy_decision.encoded_len(), limits::POLICY_DECISION_BYTES)?;
            denial.policy_decision = self.validate_policy_decision(policy_decision.try_into()?, now)?.map(Box::new);
        }
        Ok(denial)
    }

    pub(super) fn validate_obligations(&self, sent: Obligations, now: Timestamp) -> Result<Obligations, InvalidField> {
        if sent.approvals.iter().any(|approval| !(1..=limits::QUORUM).contains(&approval.quorum)) {
            return Err(InvalidField::new("provisos", format!("a quorum is from 1 to {}", limits::QUORUM)));
        }
        Ok(Obligations { external: self.validate_decision_point_answer(sent.external, now)?, ..sent })
    }

    /// Whether an honest `stage` could deny with `code`, under this bundle. A compromised one can give no other.
    fn stage_may_give(&self, stage: Service, code: ReasonCode) -> bool {
        use ReasonCode::*;
        let is_from_parsing_the_call = matches!(code, TaskEnded | TaskQuarantined | ToolNotGranted | InvalidArguments);
        match stage {
            Service::ProposerIntake => matches!(code, InvalidContract | InvalidArguments),
            Service::StateResolver => is_from_parsing_the_call || matches!(code, InvalidContract | SystemUnavailable),
            Service::PolicyEvaluator => match code {
                Stopped | ApprovalRefused | RuleFailed | Tainted | DuplicateAction | BudgetExhausted => true,
                PolicyDenied => self.has_decision_point || !self.cedar_policies.is_empty(),
                SystemUnavailable => self.has_decision_point,
                _ => is_from_parsing_the_call,
            },
            Service::Approval => matches!(code, ApprovalRefused | ApprovalExpired | StateChanged),
            _ => false,
        }
    }

    /// Leaves out whatever names no policy of this bundle. That is not an error, since two replicas may differ during a
    /// reload.
    fn validate_policy_decision(
        &self,
        sent: PolicyDecision,
        now: Timestamp,
    ) -> Result<Option<PolicyDecision>, InvalidField> {
        let decision = PolicyDecision {
            set: if self.cedar_policies.is_empty() { None } else { sent.set },
            deciding: self.cedar_policies.iter().filter(|name| sent.deciding.contains(name)).cloned().collect(),
            external: self.validate_decision_point_answer(sent.external, now)?,
        };
        Ok(if decision == PolicyDecision::default() { None } else { Some(decision) })
    }

    fn validate_decision_point_answer(
        &self,
        sent: Option<ExternalDecision>,
        now: Timestamp,
    ) -> Result<Option<ExternalDecision>, InvalidField> {
        let Some(decision) = sent else { return Ok(None) };
        if !self.has_decision_point {
            return Ok(None);
        }
        InvalidField::check_size("outside.id", decision.id.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        if decision.at > now + limits::CLOCK_SKEW {
            return Err(InvalidField::new("outside.at", "it is in the future"));
        }
        Ok(Some(ExternalDecision { reported_by: Some(Service::PolicyEvaluator.to_string()), ..decision }))
    }
}

fn validate_records(sent: v1::RecordsRead) -> Result<RecordedLookups, InvalidField> {
    InvalidField::check_size("records", sent.encoded_len(), limits::RECORDED_BYTES)?;
    let records = RecordedLookups::try_from(sent)?;
    // They are kept as JSON, which escaping can make six times as long.
    let json = serde_json::to_vec(&records).map_err(|error| InvalidField::new("records", error))?;
    InvalidField::check_size("records", json.len(), limits::RECORDED_BYTES)?;
    Ok(records)
}
