//! Adding, taking and finishing the deliveries in the webhooks' outbox.

use remit_types::limits;
use remit_types::time::Timestamp;

use crate::documents::WebhookDelivery;
use crate::error::Result;
use crate::tables::notices::DueNoticesKey;
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;

impl Transaction<'_> {
    /// Puts a delivery in the outbox, unless an equal one is there.
    pub fn add_delivery(&mut self, delivery: &WebhookDelivery) -> Result<()> {
        let body = serde_json::to_string(delivery)?;
        let WebhookDelivery { id, webhook, first_due_at, notice, .. } = delivery;
        self.write(row!(AddNotices {
            id: *id,
            webhook: webhook.as_str(),
            due_at: *first_due_at,
            task: &notice.task,
            body
        }));
        Ok(())
    }

    /// Takes the oldest that are due, each until `next_try`. It also forgets those that are done, and those that no
    /// executor has tried for days.
    pub fn take_due_deliveries(
        &mut self,
        webhook: &str,
        next_try: impl Fn(&WebhookDelivery) -> Timestamp,
    ) -> Result<Vec<WebhookDelivery>> {
        self.require_locks([Lock::Deliveries])?;
        let now = self.now();
        let due = self.loaded(&DueNoticesKey { webhook: webhook.to_owned(), now })?.clone();
        for delivery in &due {
            self.write(row!(PostponeNotices { notice: delivery.id, until: next_try(delivery) }));
        }
        self.write(row!(ForgetNotices { own_webhook: webhook, now, long_ago: now - limits::WEBHOOK_EVENT_AGE }));
        Ok(due)
    }

    /// Ends a delivery that has been posted, or given up on.
    pub fn finish_delivery(&mut self, delivery: &WebhookDelivery) -> Result<()> {
        self.require_locks([Lock::Deliveries])?;
        self.write(row!(FinishNotices { notice: delivery.id, quiet_until: delivery.quiet_until }));
        Ok(())
    }
}
