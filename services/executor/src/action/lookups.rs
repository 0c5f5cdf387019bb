//! Charging what rules pass to lookups, before it is sent.

use std::sync::Arc;

use remit_contract::Outcome;
use remit_contract::budget::Account;
use remit_ledger::{Lock, Query};

use super::ActionRequest;
use crate::ExecutorError;
use crate::error::Result;
use crate::store::Store;

impl Store {
    /// `None` once `bytes` in all are charged for this call. Otherwise the proposal ends with this outcome, and its
    /// lookups must not be sent.
    pub(crate) async fn charge_lookups(&self, request: Arc<ActionRequest>, bytes: i64) -> Result<Option<Outcome>> {
        let lineage = &request.lineage;
        let gauges = Account::lookup_gauges(lineage, &request.proposal.tool, &self.context.bundle.catalog);
        let paid = request.read_by_terms().map(|call| Account::paid_for_lookups(lineage.task(), call.fingerprint()));
        let locks = Lock::shared_meters(&gauges).collect();
        let query = Query::default().readings(gauges.iter().chain(&paid));
        let charged = self.screen_and(&request, locks, query, move |transaction, record| {
            if record.is_waiting() {
                return Ok(Some(record.outcome(true)));
            }
            let paid = paid.as_ref().ok_or(ExecutorError::Inconsistent("this proposal has no lookups"))?;
            match transaction.ledger.charge_lookups(transaction.lineage, &gauges, paid, bytes)? {
                Ok(()) => Ok(None),
                Err(denial) => transaction.deny(record, denial).map(Some),
            }
        });
        charged.await
    }
}
