//! What an earlier stage says of an action. Much of it goes into a receipt, so all of it is bounded here.

use std::collections::BTreeSet;

use prost::Message;
use remit_contract::decision::Proposal;
use remit_contract::{
    Denial, Explanation, OutsideDecision, Provisos, Reason, ReasonCode, Recorded, Ruling, Timestamp, limits,
};
use remit_evidence::Service;
use remit_proto::{Malformed, v1};
use tonic::Status;

/// What the executor's own bundle has, and so what a stage can truly report of policies.
pub(crate) struct KnownPolicies {
    pub(crate) cedar: BTreeSet<String>,
    pub(crate) has_decision_point: bool,
}

/// An honest intake strips a proposal that is too large.
pub(super) fn require_bounded(proposal: &Proposal) -> Result<(), Malformed> {
    proposal.require_bounded().map_err(|denial| Malformed::new("proposal", denial.reason.message))
}

impl KnownPolicies {
    pub(super) fn denial(&self, stage: Service, sent: v1::Denial, now: Timestamp) -> Result<Denial, Status> {
        let reason: Reason = Malformed::require("reason", sent.reason)?.try_into()?;
        if !self.may_give(stage, reason.code) {
            return Err(Status::permission_denied(format!("`{}` is not a reason that {stage} gives", reason.code)));
        }
        let mut denial = Denial::new(reason.code, reason.rule, reason.message);
        // No other stage compares values, reads records for the decision or runs policies.
        if stage != Service::PolicyEvaluator {
            return Ok(denial);
        }
        denial.is_after_failures = sent.is_after_failures;
        if let Some(explanation) = sent.explanation {
            Malformed::bounded("explanation", explanation.encoded_len(), limits::EXPLANATION_BYTES)?;
            let Explanation { place, rule, values } = explanation.try_into()?;
            denial = denial.explained(place, rule, values);
        }
        if let Some(records) = sent.records {
            denial.records = Some(Box::new(read_records(records)?));
        }
        if let Some(ruling) = sent.ruling {
            Malformed::bounded("ruling", ruling.encoded_len(), limits::RULING_BYTES)?;
            denial.ruling = self.ruling(ruling.try_into()?, now)?.map(Box::new);
        }
        Ok(denial)
    }

    pub(super) fn provisos(&self, sent: Provisos, now: Timestamp) -> Result<Provisos, Malformed> {
        if sent.approvals.iter().any(|approval| !(1..=limits::QUORUM).contains(&approval.quorum)) {
            return Err(Malformed::new("provisos", format!("a quorum is from 1 to {}", limits::QUORUM)));
        }
        Ok(Provisos { outside: self.outside(sent.outside, now)?, ..sent })
    }

    fn may_give(&self, stage: Service, code: ReasonCode) -> bool {
        use ReasonCode::*;
        let is_of_reading = matches!(code, TaskEnded | TaskQuarantined | ToolNotGranted | InvalidArguments);
        match stage {
            Service::ProposerIntake => matches!(code, InvalidContract | InvalidArguments),
            Service::StateResolver => is_of_reading || matches!(code, InvalidContract | SystemUnavailable),
            Service::PolicyEvaluator => match code {
                Stopped | ApprovalRefused | RuleFailed | Tainted | DuplicateAction | BudgetExhausted => true,
                PolicyDenied => self.has_decision_point || !self.cedar.is_empty(),
                SystemUnavailable => self.has_decision_point,
                _ => is_of_reading,
            },
            Service::Approval => matches!(code, ApprovalRefused | ApprovalExpired | StateChanged),
            _ => false,
        }
    }

    /// What names no policy of this bundle is left out. It is no error, since two replicas may differ during a reload.
    fn ruling(&self, sent: Ruling, now: Timestamp) -> Result<Option<Ruling>, Malformed> {
        let ruling = Ruling {
            set: sent.set.filter(|_| !self.cedar.is_empty()),
            deciding: self.cedar.iter().filter(|name| sent.deciding.contains(name)).cloned().collect(),
            outside: self.outside(sent.outside, now)?,
        };
        Ok(Some(ruling).filter(|ruling| *ruling != Ruling::default()))
    }

    fn outside(&self, sent: Option<OutsideDecision>, now: Timestamp) -> Result<Option<OutsideDecision>, Malformed> {
        let Some(decision) = sent else { return Ok(None) };
        if !self.has_decision_point {
            return Ok(None);
        }
        Malformed::bounded("outside.id", decision.id.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        if decision.at > now + limits::CLOCK_SKEW {
            return Err(Malformed::new("outside.at", "it is in the future"));
        }
        Ok(Some(OutsideDecision { reported_by: Some(Service::PolicyEvaluator.to_string()), ..decision }))
    }
}

fn read_records(sent: v1::RecordsRead) -> Result<Recorded, Malformed> {
    Malformed::bounded("records", sent.encoded_len(), limits::RECORDED_BYTES)?;
    let records = Recorded::try_from(sent)?;
    // They are kept as JSON, which escaping can make six times as long.
    let json = serde_json::to_vec(&records).map_err(|error| Malformed::new("records", error))?;
    Malformed::bounded("records", json.len(), limits::RECORDED_BYTES)?;
    Ok(records)
}
