//! What an earlier stage concludes: a denial, or a repeat. What the ledger can show is checked, and the rest is
//! recorded as that stage's report.

use std::sync::Arc;

use remit_contract::decision::Call;
use remit_evidence::service::Service;
use remit_ledger::action::ActionRecord;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, Outcome, ReasonCode};

use super::request::ActionRequest;
use crate::error::{ExecutorError, Result};
use crate::store::{ExecutorStore, TaskTransaction};

/// A denial that an earlier stage reports, and that the executor has not confirmed yet.
struct ReportedDenial {
    request: Arc<ActionRequest>,
    denial: Denial,
    /// A person has refused some action of the task's tree. A refusal is never undone, so this is read without a lock.
    follows_a_refusal: bool,
}

impl ExecutorStore {
    /// Records a denial that an earlier stage reports, unless the proposal turns out to be a repeat.
    pub(crate) async fn deny_on_report(&self, request: Arc<ActionRequest>, denial: Denial) -> Result<Outcome> {
        let is_said_to_be_refused =
            denial.reason.code == ReasonCode::ApprovalRefused && request.stage != Service::Approval;
        let follows_a_refusal =
            is_said_to_be_refused && self.ledger.has_refusal(&request.lineage.root().task.id).await?;
        let report = ReportedDenial { request: request.clone(), denial, follows_a_refusal };
        let denied = self.screen_then(&request, Vec::new(), ReadSet::default(), move |transaction, mut record| {
            let Some(denial) = transaction.confirm_denial(&report, &mut record)? else {
                return Err(ExecutorError::Inconsistent("the ledger does not bear this denial out"));
            };
            transaction.deny(record, denial)
        });
        self.wait_if_executing(&request, denied.await?).await
    }

    /// Answers a proposal with the outcome of `first`, which it repeats. `first` was unsettled when the resolver saw
    /// it, so its outcome is the answer even if it has failed since.
    pub(crate) async fn answer_as_repeat(&self, request: Arc<ActionRequest>, first: ActionId) -> Result<Outcome> {
        let answered = self.screen_then(&request, Vec::new(), ReadSet::default(), move |transaction, record| {
            let no_repeat = || ExecutorError::Inconsistent("this is no repeat");
            let first = transaction.ledger.action(&first)?.ok_or_else(no_repeat)?;
            // Otherwise a compromised resolver could read any action's result by naming it here.
            let is_same_call = first.task == record.task
                && first.tree_fingerprint.is_some()
                && first.tree_fingerprint == record.tree_fingerprint;
            if !is_same_call {
                return Err(no_repeat());
            }
            Ok(first.replayed_outcome())
        });
        self.wait_if_executing(&request, answered.await?).await
    }
}

impl TaskTransaction<'_, '_> {
    /// The denial to record, or `None` if the ledger contradicts the report. Screening has already shown that the task
    /// is live, and that the contract is the proposer's own.
    fn confirm_denial(&mut self, report: &ReportedDenial, record: &mut ActionRecord) -> Result<Option<Denial>> {
        let request = &report.request;
        if request.stage == Service::Approval {
            // Nothing is decided before somebody has voted.
            if request.votes.is_empty() {
                return Ok(None);
            }
            return Ok(self.count_waiting_votes(record, request)?.and_then(|tally| tally.into_result().err()));
        }
        // A waiting action has already passed the stages before approval, so they cannot deny it now.
        if record.is_waiting() {
            return Ok(None);
        }

        let code = report.denial.reason.code;
        let call = match Call::read(self.lineage, &request.proposal, None) {
            Ok(call) => call,
            Err(own) => {
                // Only the intake has seen the proposal that it stripped.
                let was_stripped = request.stage == Service::ProposerIntake && code == ReasonCode::InvalidArguments;
                return Ok(Some(if was_stripped { report.denial.clone() } else { own }));
            }
        };

        let is_credible = match code {
            ReasonCode::Stopped => self.ledger.stop_for(self.lineage, Some(&call.tool().name)).is_some(),
            ReasonCode::ApprovalRefused => report.follows_a_refusal,
            ReasonCode::Tainted => self.ledger.history(self.lineage)?.tainted,
            // An amount can be too fine for a currency that a record gives.
            ReasonCode::InvalidArguments => request.stage == Service::PolicyEvaluator,
            // These rest on records or systems, which only that stage has asked.
            ReasonCode::RuleFailed
            | ReasonCode::PolicyDenied
            | ReasonCode::DuplicateAction
            | ReasonCode::BudgetExhausted
            | ReasonCode::SystemUnavailable => true,
            _ => false,
        };
        if !is_credible {
            return Ok(None);
        }
        Ok(Some(report.denial.clone()))
    }
}
