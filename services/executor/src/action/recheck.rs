//! Recheck: the whole decision again, under the locks, on the ledger as it is now.

use std::sync::Arc;

use remit_contract::decision::{Call, History, Object};
use remit_contract::{ActionId, Outcome};
use remit_ledger::{ActionRecord, Committed, Lock, Query};
use remit_policy::Cedar;

use super::checks::{Approved, Failed, PolicyChecked, TokenAllows, Unchanged, WithinBudget};
use super::observe::Observation;
use super::reserve::{Evidence, Uncommitted, reserve};
use super::screen::{Screened, plan_to_screen};
use super::{ActionRequest, Credential, Intent, StageClaims};
use crate::error::Result;
use crate::{Executor, ExecutorError, TaskTransaction};

/// What a recheck decides.
#[derive(Debug)]
pub enum Rechecked {
    Reserved(Uncommitted),
    NotReserved(NotReserved),
}

/// Why nothing is to be sent, for now or for good.
#[derive(Debug)]
pub enum NotReserved {
    /// It is denied or parked, or has been here before.
    Answered(Outcome),
    /// It is the same call as this earlier action.
    Repeats(ActionId),
    Stale(Stale),
}

/// Why an action must be observed again.
#[derive(Debug)]
pub enum Stale {
    /// These actions are writing to its objects.
    Held(Vec<ActionId>),
    /// Its objects have been written to since its records were read.
    Objects,
    /// Under this history, its rules ask for other records.
    History(Box<History>),
}

/// All that one recheck goes by, beside the ledger.
pub(super) struct Inputs {
    pub(super) request: Arc<ActionRequest>,
    pub(super) claims: Arc<StageClaims>,
    pub(super) observation: Observation,
    pub(super) cedar: Arc<Cedar>,
}

impl Executor {
    pub(super) async fn recheck(
        &self,
        request: &Arc<ActionRequest>,
        claims: &Arc<StageClaims>,
        call: &Call<'_>,
        observation: Observation,
    ) -> Result<Committed<Rechecked>> {
        let (lineage, keys) = (&request.lineage, observation.keys());
        let query = Query::default().history_for(call).standing(lineage, keys);
        let plan = plan_to_screen(request, Some(call))
            .locking(Lock::for_action(lineage, keys))
            .locking([Lock::StopsAsTheyAre])
            .reading(query.objects(keys.objects.iter().flat_map(Object::keys)));
        let inputs =
            Inputs { request: request.clone(), claims: claims.clone(), observation, cedar: self.cedar.clone() };
        self.store.transact(lineage, plan, move |transaction| transaction.recheck(&inputs)).await
    }
}

impl TaskTransaction<'_, '_> {
    fn recheck(&mut self, inputs: &Inputs) -> Result<Rechecked> {
        let answered = |outcome| Rechecked::NotReserved(NotReserved::Answered(outcome));
        let call =
            inputs.request.read(self.context).or(Err(ExecutorError::Inconsistent("a call cannot be read again")))?;
        let mut record = match self.screen(&inputs.request, Some(&call))? {
            Screened::Answered(outcome) => return Ok(answered(outcome)),
            Screened::Repeats(first) => return Ok(Rechecked::NotReserved(NotReserved::Repeats(first))),
            Screened::Open(record) => *record,
        };
        let failure = match &inputs.claims.intent {
            Intent::Wait(_) if record.is_waiting() => return Ok(answered(record.outcome(true))),
            Intent::Wait(envelope) => match self.check_to_park(inputs, call, &mut record) {
                Ok((policy, charges)) => return self.park(record, &policy, charges, envelope).map(answered),
                Err(failure) => failure,
            },
            Intent::Run(credential) => match self.check_to_run(inputs, call, credential, &mut record) {
                Ok(evidence) => return reserve(self, record, evidence).map(Rechecked::Reserved),
                Err(failure) => failure,
            },
        };
        match failure {
            Failed::Denied(denial) => {
                // An object's id may be the model's own text, so it is signed only for an action that waited or ran.
                if !record.is_waiting() {
                    record.entry.objects.clear();
                }
                self.deny(record, *denial).map(answered)
            }
            Failed::Stale(stale) => Ok(Rechecked::NotReserved(NotReserved::Stale(stale))),
            Failed::Error(error) => Err(error),
        }
    }

    /// Each check writes what it found into `record`, so that even a denial's receipt has that.
    fn check_to_run<'c>(
        &mut self,
        inputs: &'c Inputs,
        call: Call<'c>,
        credential: &Credential,
        record: &mut ActionRecord,
    ) -> Result<Evidence<'c>, Failed> {
        let policy = PolicyChecked::check(self, inputs, call, record)?;
        credential.require_current(self.now(), record)?;
        let votes = Approved::check(self, &inputs.request, &policy, record)?;
        let token = TokenAllows::check(self, &inputs.request, credential, &policy)?;
        let budget = WithinBudget::check(&policy)?;
        let objects = Unchanged::check(self, &inputs.observation, &policy)?;
        Ok(Evidence { policy, votes, token, budget, objects })
    }
}
