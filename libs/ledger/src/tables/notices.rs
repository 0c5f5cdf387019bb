//! The outbox of webhooks. One that is done may stay a while with no body, so that its like is not sent again.

use remit_contract::{Timestamp, limits};

use crate::database::Kind::{Integer, Text};
use crate::database::{Row, Statement, Value, values};
use crate::transaction::{Key, Write};
use crate::{Delivery, Lock, Result, Transaction};

/// How many are posted to one webhook at a time.
const AT_ONCE: i64 = 32;

/// The oldest that are due for one webhook.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DueNoticesKey {
    webhook: String,
    now: Timestamp,
}

impl Key for DueNoticesKey {
    type Value = Vec<Delivery>;

    const LOAD: &Statement = &Statement::new(
        &[("own_webhook", Text), ("now", Integer), ("most", Integer)],
        "SELECT place, body FROM given JOIN notices ON id IN (
             SELECT id FROM notices WHERE webhook = own_webhook AND due_at <= now AND body IS NOT NULL
             ORDER BY due_at LIMIT (SELECT MAX(most) FROM given))
         ORDER BY due_at",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.webhook.as_str(), self.now, AT_ONCE]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        rows.into_iter().filter_map(|mut row| row.take_json().transpose()).collect()
    }
}

impl Transaction<'_> {
    /// Adds it, unless its like is there.
    pub fn add_notice(&mut self, delivery: &Delivery) -> Result<()> {
        let body = serde_json::to_string(delivery)?;
        let Delivery { id, webhook, first_due_at, notice, .. } = delivery;
        self.write(Write::AddNotices, values![*id, webhook.as_str(), *first_due_at, &notice.task, body]);
        Ok(())
    }

    /// Takes the oldest that are due, each until `next_try`. It also forgets those that are done, and those that no
    /// executor has tried for days.
    pub fn take_due_notices(
        &mut self,
        webhook: &str,
        next_try: impl Fn(&Delivery) -> Timestamp,
    ) -> Result<Vec<Delivery>> {
        self.require_locks([Lock::Notices])?;
        let now = self.now();
        let due = self.loaded(&DueNoticesKey { webhook: webhook.to_owned(), now })?.clone();
        for delivery in &due {
            self.write(Write::PutOffNotices, values![delivery.id, next_try(delivery)]);
        }
        self.write(Write::ForgetNotices, values![webhook, now, now - limits::NOTICE_AGE]);
        Ok(due)
    }

    /// For one that has been posted, or given up on.
    pub fn finish_notice(&mut self, delivery: &Delivery) -> Result<()> {
        self.require_locks([Lock::Notices])?;
        self.write(Write::FinishNotices, values![delivery.id, delivery.quiet_until]);
        Ok(())
    }
}
