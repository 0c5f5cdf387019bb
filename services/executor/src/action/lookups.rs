//! Charging what rules pass to lookups, before it is sent.

use std::sync::Arc;

use remit_contract::budget::scope::BudgetScope;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::outcome::Outcome;

use super::request::ActionRequest;
use crate::error::{ExecutorError, Result};
use crate::store::ExecutorStore;

impl ExecutorStore {
    /// Charges the bytes that a call's lookups send, up to a total of `bytes`. Returns `None` if they were charged.
    /// Otherwise the proposal ends with the returned outcome, and its lookups must not be sent.
    pub(crate) async fn charge_lookups(&self, request: Arc<ActionRequest>, bytes: i64) -> Result<Option<Outcome>> {
        let lineage = &request.lineage;
        let limits = BudgetScope::lookup_limits(lineage, &request.proposal.tool, &self.context.bundle.catalog);
        let paid =
            request.parse_call_by_terms().map(|call| BudgetScope::paid_for_lookups(lineage.task(), call.fingerprint()));
        let locks = Lock::shared_counters(&limits).collect();
        let reads = ReadSet::default().readings(limits.iter().chain(&paid));
        let charged = self.screen_then(&request, locks, reads, move |transaction, record| {
            if record.is_waiting() {
                return Ok(Some(record.replayed_outcome()));
            }
            let paid = paid.as_ref().ok_or(ExecutorError::Inconsistent("this proposal has no lookups"))?;
            match transaction.ledger.charge_lookups(transaction.lineage, &limits, paid, bytes)? {
                Ok(()) => Ok(None),
                Err(denial) => transaction.deny(record, denial).map(Some),
            }
        });
        charged.await
    }
}
