//! A denial that an earlier stage reports. What the ledger can show is checked, and the rest is recorded as its word.

use remit_contract::decision::{Call, History};
use remit_contract::{Denial, Outcome, ReasonCode};
use remit_evidence::Service;
use remit_ledger::ActionRecord;

use super::Books;
use super::denial::Screened;
use super::page::Page;
use crate::error::Result;
use crate::{Case, ExecutorError};

impl Books {
    pub(crate) async fn deny_on_report(&self, case: &Case, reported: Denial) -> Result<Outcome> {
        let mut page = self.page_for(case, Vec::new(), |ahead, _| ahead).await?;
        let outcome = match page.screen(case).await? {
            Screened::Answered(outcome) => outcome,
            Screened::Open(mut record, history) => {
                let denial = match case.stage {
                    Service::Approval => page.denial_by_votes(&mut record, case).await?,
                    // It has passed this stage, which cannot take that back.
                    _ if record.is_waiting() => None,
                    _ => page.confirm(case, history, reported).await?,
                };
                let denial = denial.ok_or(ExecutorError::Inconsistent("the ledger does not bear this denial out"))?;
                page.deny(*record, denial).await?
            }
        };
        page.commit().await.map(|()| outcome)
    }
}

impl Page<'_> {
    async fn denial_by_votes(&mut self, record: &mut ActionRecord, case: &Case) -> Result<Option<Denial>> {
        // Nothing is decided before somebody has voted.
        if case.votes.is_empty() {
            return Ok(None);
        }
        Ok(self.count_waiting_votes(record, case).await?.and_then(|tally| tally.into_result().err()))
    }

    /// `None` if it is false. The task is known to be live, and its contract to be the proposer's own.
    async fn confirm(&mut self, case: &Case, history: History, reported: Denial) -> Result<Option<Denial>> {
        let code = reported.reason.code;
        let call = match Call::read(self.lineage, &case.proposal, None) {
            Ok(call) => call,
            // Only the intake has seen the proposal that it stripped.
            Err(_) if case.stage == Service::ProposerIntake && code == ReasonCode::InvalidArguments => {
                return Ok(Some(reported));
            }
            Err(own) => return Ok(Some(own)),
        };
        let is_credible = match code {
            ReasonCode::Stopped => self.ledger.stop_for(self.lineage, Some(&call.tool().name)).await?.is_some(),
            ReasonCode::ApprovalRefused => self.ledger.has_a_refusal(&self.lineage.root().task.id).await?,
            ReasonCode::Tainted => history.tainted,
            // An amount can be too fine for a currency that a record gives.
            ReasonCode::InvalidArguments => case.stage == Service::PolicyEvaluator,
            // These rest on records or systems, which only that stage has asked.
            ReasonCode::RuleFailed
            | ReasonCode::PolicyDenied
            | ReasonCode::DuplicateAction
            | ReasonCode::BudgetExhausted
            | ReasonCode::SystemUnavailable => true,
            _ => false,
        };
        Ok(is_credible.then_some(reported))
    }
}
