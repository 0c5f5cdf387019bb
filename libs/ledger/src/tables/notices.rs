//! The outbox of webhooks. A delivery that is done may stay a while with no body, so that an equal one is not sent
//! again.

use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::{Integer, Text};
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::documents::WebhookDelivery;
use crate::error::Result;

/// How many are posted to one webhook at a time.
const DELIVERIES_AT_ONCE: i64 = 32;

/// The oldest that are due for one webhook.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DueNoticesKey {
    pub(crate) webhook: String,
    pub(crate) now: Timestamp,
}

impl LoadKey for DueNoticesKey {
    type Loaded = Vec<WebhookDelivery>;

    const LOAD: &Statement = &Statement::new(
        &[("own_webhook", Text), ("now", Integer), ("most", Integer)],
        "SELECT place, body FROM given JOIN notices ON id IN (
             SELECT id FROM notices WHERE webhook = own_webhook AND due_at <= now AND body IS NOT NULL
             ORDER BY due_at LIMIT (SELECT MAX(most) FROM given))
         ORDER BY due_at",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.webhook.as_str(), self.now, DELIVERIES_AT_ONCE]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.into_iter().filter_map(|mut row| row.take_json().transpose()).collect()
    }
}
