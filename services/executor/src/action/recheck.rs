//! Recheck: the whole decision again, under the locks, on the ledger as it is now.

use std::sync::Arc;

use remit_contract::decision::{Call, Object};
use remit_ledger::action::ActionRecord;
use remit_ledger::transaction::Committed;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_policy::cedar::CedarPolicies;

use super::checks::{Approved, PolicyChecked, RecheckFailure, RecheckInputs, TokenAllows, Unchanged, WithinBudget};
use super::locks;
use super::observe::Observation;
use super::request::{ActionRequest, Intent, StageClaims, VerifiedCredential};
use super::reserve::{NotReserved, PassedChecks, RecheckResult, reserve};
use super::screen::{Screened, screening_plan};
use crate::error::{ExecutorError, Result};
use crate::store::{ExecutorStore, TaskTransaction};

impl ExecutorStore {
    /// Takes the action's locks, decides, and commits the result.
    pub(super) async fn recheck(
        &self,
        request: &Arc<ActionRequest>,
        claims: &Arc<StageClaims>,
        call: &Call<'_>,
        observation: Observation,
        cedar: &Arc<CedarPolicies>,
    ) -> Result<Committed<RecheckResult>> {
        let lineage = &request.lineage;
        let keys = observation.keys();
        let reads = ReadSet::default().history_for(call).ledger_state(lineage, keys).pause(lineage, &call.tool().name);
        let plan = screening_plan(request, Some(call))
            .locking(locks::for_recheck(&lineage.task().tenant, keys))
            .reading(reads.objects(keys.objects.iter().flat_map(Object::keys)));
        let inputs =
            RecheckInputs { request: request.clone(), claims: claims.clone(), observation, cedar: cedar.clone() };
        self.transact(lineage, plan, move |transaction| transaction.recheck(&inputs)).await
    }
}

impl TaskTransaction<'_, '_> {
    /// Screens the proposal, runs the checks, and then reserves, parks, holds back or denies it.
    fn recheck(&mut self, inputs: &RecheckInputs) -> Result<RecheckResult> {
        let answered = |outcome| RecheckResult::NotReserved(NotReserved::Answered(Box::new(outcome)));
        let call = inputs
            .request
            .parse_call(self.context)
            .or(Err(ExecutorError::Inconsistent("a call cannot be read again")))?;
        let mut record = match self.screen(&inputs.request, Some(&call))? {
            Screened::Answered(outcome) => return Ok(answered(outcome)),
            Screened::Repeats(first) => return Ok(RecheckResult::NotReserved(NotReserved::Repeats(first))),
            Screened::Open(record) => *record,
        };

        let failure = match &inputs.claims.intent {
            Intent::Park(_) if record.is_waiting() => return Ok(answered(record.replayed_outcome())),
            Intent::Park(envelope) => match self.check_to_park(inputs, call, &mut record) {
                Ok((policy, charges)) => return self.park(record, &policy, charges, envelope).map(answered),
                Err(failure) => failure,
            },
            Intent::Run(credential) => match self.check_to_run(inputs, call, credential, &mut record) {
                Ok(evidence) => {
                    let tool = &evidence.policy.action().tool.name;
                    if let Some(wait) = self.ledger.pause_left(self.lineage, tool)? {
                        return self.hold_back(record, tool, evidence.votes.until(), wait).map(answered);
                    }
                    return reserve(self, record, evidence).map(RecheckResult::Reserved);
                }
                Err(failure) => failure,
            },
        };

        match failure {
            RecheckFailure::Denied(denial) => {
                // An object's id may be the model's own text, so it is signed only for an action that waited or ran.
                if !record.is_waiting() {
                    record.entry.objects.clear();
                }
                self.deny(record, *denial).map(answered)
            }
            RecheckFailure::Stale(stale) => Ok(RecheckResult::NotReserved(NotReserved::Stale(stale))),
            RecheckFailure::Error(error) => Err(error),
        }
    }

    /// Runs the five checks. Each writes what it found into `record`, so that the receipt has it even if a later check
    /// denies.
    fn check_to_run<'c>(
        &mut self,
        inputs: &'c RecheckInputs,
        call: Call<'c>,
        credential: &VerifiedCredential,
        record: &mut ActionRecord,
    ) -> Result<PassedChecks<'c>, RecheckFailure> {
        let policy = PolicyChecked::check(self, inputs, call, record)?;
        credential.require_unexpired(self.now(), record)?;
        let votes = Approved::check(self, &inputs.request, &policy, record)?;
        let token = TokenAllows::check(self, &inputs.request, credential, &policy)?;
        let budget = WithinBudget::check(&policy)?;
        let objects = Unchanged::check(self, &inputs.observation, &policy)?;
        Ok(PassedChecks { policy, votes, token, budget, objects })
    }
}
