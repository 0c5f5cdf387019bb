//! Charging what rules pass to lookups, before it is sent.

use remit_contract::Outcome;
use remit_contract::budget::{Account, Charge};
use remit_ledger::Lock;

use super::Books;
use super::denial::Screened;
use crate::Case;
use crate::error::Result;

impl Books {
    /// `None` once `bytes` are charged. Otherwise the proposal ends with this outcome, and its lookups must not be sent.
    pub(crate) async fn charge_lookups(&self, case: &Case, bytes: i64) -> Result<Option<Outcome>> {
        let gauges = Account::lookup_gauges(&case.lineage, &case.proposal.tool, &self.context.bundle.catalog);
        let charges = Vec::from_iter(gauges.into_iter().map(|gauge| Charge::of(gauge, bytes)));
        let locks = Lock::shared_meters(&charges).collect();
        let mut page = self.page_for(case, locks, |ahead, now| ahead.usage(&charges, now)).await?;
        let outcome = match page.screen(case).await? {
            Screened::Answered(outcome) => Some(outcome),
            Screened::Open(record, _) if record.is_waiting() => Some(record.outcome(true)),
            Screened::Open(record, _) => {
                let usage = page.ledger.usage(&charges, page.now).await?;
                match charges.iter().try_for_each(|charge| charge.require_room(&usage)) {
                    Ok(()) => page.ledger.settle(&[], &charges, page.now).await.map(|()| None)?,
                    Err(denial) => Some(page.deny(*record, denial).await?),
                }
            }
        };
        page.commit().await.map(|()| outcome)
    }
}
