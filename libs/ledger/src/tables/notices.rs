//! The outbox of webhooks. A delivery that is done may stay a while with no body, so that an equal one is not sent
//! again.

use remit_types::limits;
use remit_types::time::Timestamp;

use crate::database::statement::ColumnType::{Integer, Text};
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::documents::WebhookDelivery;
use crate::error::Result;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::Key;
use crate::transaction::writes::Write;

/// How many are posted to one webhook at a time.
const DELIVERIES_AT_ONCE: i64 = 32;

/// The oldest that are due for one webhook.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DueNoticesKey {
    webhook: String,
    now: Timestamp,
}

impl Key for DueNoticesKey {
    type Value = Vec<WebhookDelivery>;

    const LOAD: &Statement = &Statement::new(
        &[("own_webhook", Text), ("now", Integer), ("most", Integer)],
        "SELECT place, body FROM given JOIN notices ON id IN (
             SELECT id FROM notices WHERE webhook = own_webhook AND due_at <= now AND body IS NOT NULL
             ORDER BY due_at LIMIT (SELECT MAX(most) FROM given))
         ORDER BY due_at",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.webhook.as_str(), self.now, DELIVERIES_AT_ONCE]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        rows.into_iter().filter_map(|mut row| row.take_json().transpose()).collect()
    }
}

impl Transaction<'_> {
    /// Puts a delivery in the outbox, unless an equal one is there.
    pub fn add_delivery(&mut self, delivery: &WebhookDelivery) -> Result<()> {
        let body = serde_json::to_string(delivery)?;
        let WebhookDelivery { id, webhook, first_due_at, notice, .. } = delivery;
        self.write(Write::AddNotices, values![*id, webhook.as_str(), *first_due_at, &notice.task, body]);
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
            self.write(Write::PutOffNotices, values![delivery.id, next_try(delivery)]);
        }
        self.write(Write::ForgetNotices, values![webhook, now, now - limits::WEBHOOK_EVENT_AGE]);
        Ok(due)
    }

    /// Ends a delivery that has been posted, or given up on.
    pub fn finish_delivery(&mut self, delivery: &WebhookDelivery) -> Result<()> {
        self.require_locks([Lock::Deliveries])?;
        self.write(Write::FinishNotices, values![delivery.id, delivery.quiet_until]);
        Ok(())
    }
}
