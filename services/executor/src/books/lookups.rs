//! Charging what rules pass to lookups, before it is sent.

use remit_contract::Outcome;
use remit_contract::budget::Account;
use remit_ledger::Lock;

use super::Books;
use super::denial::Screened;
use crate::error::Result;
use crate::{Case, ExecutorError};

impl Books {
    /// `None` once `bytes` in all are charged for this call. Otherwise the proposal ends with this outcome, and its lookups must not be sent.
    pub(crate) async fn charge_lookups(&self, case: &Case, bytes: i64) -> Result<Option<Outcome>> {
        let gauges = Account::lookup_gauges(&case.lineage, &case.proposal.tool, &self.context.bundle.catalog);
        let shared = gauges.iter().filter(|gauge| gauge.window.is_some());
        let locks = shared.map(|gauge| Lock::SharedMeter(gauge.meter.clone())).collect();
        let mut page = self.page_for(case, locks, |ahead, _| ahead).await?;
        let outcome = match page.screen(case).await? {
            Screened::Answered(outcome) => Some(outcome),
            Screened::Open(record, _) if record.is_waiting() => Some(record.outcome(true)),
            Screened::Open(record, _) => {
                let call = record.fingerprint.ok_or(ExecutorError::Inconsistent("this proposal has no lookups"))?;
                let paid = Account::paid_for_lookups(case.lineage.task(), call);
                match page.ledger.charge_lookups(gauges, paid, bytes, page.now).await? {
                    Ok(()) => None,
                    Err(denial) => Some(page.deny(*record, denial).await?),
                }
            }
        };
        page.commit().await.map(|()| outcome)
    }
}
