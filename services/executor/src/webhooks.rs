//! Works through the outbox of webhooks. An event may be posted twice, and has the same id each time.

use std::time::Instant;

use futures_util::future::join_all;
use remit_config::webhook::WebhookTopic;
use remit_connectors::webhook::WebhookSender;
use remit_ledger::action::ActionRecord;
use remit_ledger::documents::WebhookDelivery;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::limits;
use remit_types::outcome::State;
use remit_types::time::Period;

use crate::error::Result;
use crate::store::ExecutorStore;

/// Longer than a post can take, so that no other replica sends it meanwhile.
const FIRST_RETRY: Period = Period::seconds(15);
const LONGEST_RETRY: Period = Period::minutes(30);

impl ExecutorStore {
    /// Posts those that are due now, or as many as it can before the job's next run.
    pub(crate) async fn post_due_events(&self, webhook: &str, sender: &WebhookSender) -> Result<()> {
        let stop_by = Instant::now() + limits::WEBHOOK_TIMEOUT.duration();
        while Instant::now() < stop_by && self.ledger.has_due_deliveries(webhook).await? {
            let due = self.take_due_deliveries(webhook.to_owned()).await?;
            if due.is_empty() {
                break;
            }
            for posted in join_all(due.iter().map(|delivery| self.post(delivery, sender))).await {
                posted?;
            }
        }
        Ok(())
    }

    async fn take_due_deliveries(&self, webhook: String) -> Result<Vec<WebhookDelivery>> {
        let taken = self.ledger.transact(outbox_plan(), move |ledger| {
            let now = ledger.now();
            // Waiting as long again as it has waited doubles the interval.
            ledger.take_due_deliveries(&webhook, |delivery| {
                now + now.since(delivery.first_due_at).clamp(FIRST_RETRY, LONGEST_RETRY)
            })
        });
        Ok(taken.await?.into_inner())
    }

    /// Posts one event. It leaves the outbox once it is delivered, out of date, or too old to try again.
    async fn post(&self, delivery: &WebhookDelivery, sender: &WebhookSender) -> Result<()> {
        let WebhookDelivery { id, webhook, notice: event, .. } = delivery;
        let now = self.ledger.estimated_time();
        if self.is_still_relevant(delivery).await?
            && let Err(error) = sender.post(&format!("msg_{id:.24}{:x}", event.timestamp.millis()), event, now).await
        {
            let error = error.to_string();
            if now < delivery.first_due_at + limits::WEBHOOK_EVENT_AGE {
                tracing::warn!(webhook, error, "cannot post a notice yet");
                return Ok(());
            }
            tracing::error!(alert = "notice_dropped", webhook, error, "gave up on a notice");
        }
        let delivery = delivery.clone();
        self.ledger.transact(outbox_plan(), move |ledger| ledger.finish_delivery(&delivery)).await?;
        Ok(())
    }

    /// False if the action has since left the state that the event reports.
    async fn is_still_relevant(&self, delivery: &WebhookDelivery) -> Result<bool> {
        let event = &delivery.notice;
        let is_as_reported: fn(&ActionRecord) -> bool = match event.topic {
            WebhookTopic::StillUnknown => |record| record.state() == State::Unknown,
            // One that has its votes may wait again, for its system.
            WebhookTopic::ApprovalNeeded => |record| record.is_waiting() && record.entry.votes.is_empty(),
            _ => return Ok(true),
        };
        let Some(action) = event.action.clone() else { return Ok(true) };
        let reads = ReadSet::default().action_state(&action);
        let relevant = self.ledger.view(Some(&event.tenant), reads, move |view| {
            // A final action may have a large result, which there is no need to read.
            if view.action_state(&action)?.is_none_or(State::is_final) {
                return Ok(false);
            }
            Ok(view.action(&action)?.is_some_and(|record| is_as_reported(&record)))
        });
        relevant.await
    }
}

fn outbox_plan() -> Plan {
    Plan::alone().despite_hold().locking([Lock::Deliveries])
}
