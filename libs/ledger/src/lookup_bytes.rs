//! Charging `bytes_sent` for what goes to lookups.

use remit_contract::budget::{Charge, Gauge};
use remit_contract::{Denial, Timestamp};

use crate::{Locked, Result};

impl Locked {
    /// Charges `gauges` as much of `bytes` as `paid` has not counted yet. The same data again tells a system nothing
    /// new, and an agent that waits out an outage must not lose its budget to it.
    pub async fn charge_lookups(
        &mut self,
        gauges: Vec<Gauge>,
        paid: Gauge,
        bytes: i64,
        now: Timestamp,
    ) -> Result<Result<(), Denial>> {
        if gauges.is_empty() {
            return Ok(Ok(()));
        }
        let mut charges = Vec::from_iter(gauges.into_iter().chain([paid.clone()]).map(|gauge| Charge::of(gauge, 0)));
        let usage = self.usage(&charges, now).await?;
        let unpaid = (bytes - usage.of(&paid)).max(0);
        charges.iter_mut().for_each(|charge| charge.amount = unpaid);
        if let Err(denial) = charges.iter().try_for_each(|charge| charge.require_room(&usage)) {
            return Ok(Err(denial));
        }
        self.settle(&[], &charges, now).await.map(Ok)
    }
}
