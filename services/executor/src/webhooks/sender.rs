//! Works through the outbox of webhooks. A notice may be posted twice, and has the same id each time.

use std::time::Instant;

use futures_util::future::join_all;
use remit_connectors::Courier;
use remit_contract::{Period, State, Topic, limits};
use remit_ledger::{Delivery, Lock, Plan, Query};

use crate::error::Result;
use crate::store::Store;

/// Longer than a post can take, so that no other replica sends it meanwhile.
const FIRST_RETRY: Period = Period::seconds(15);
const LONGEST_RETRY: Period = Period::minutes(30);

impl Store {
    /// Posts those that are due now, or as many as it can before the job's next run.
    pub(crate) async fn post_notices(&self, webhook: &str, courier: &Courier) -> Result<()> {
        let stop_by = Instant::now() + limits::WEBHOOK_TIMEOUT.duration();
        while Instant::now() < stop_by && self.ledger.has_due_notices(webhook).await? {
            let due = self.take_due_notices(webhook.to_owned()).await?;
            if due.is_empty() {
                break;
            }
            join_all(due.iter().map(|delivery| self.post(delivery, courier)))
                .await
                .into_iter()
                .collect::<Result<()>>()?;
        }
        Ok(())
    }

    async fn take_due_notices(&self, webhook: String) -> Result<Vec<Delivery>> {
        let taken = self.ledger.transact(plan(), move |ledger| {
            let now = ledger.now();
            // Waiting as long again as it has waited doubles the interval.
            ledger.take_due_notices(&webhook, |delivery| {
                now + now.since(delivery.first_due_at).clamp(FIRST_RETRY, LONGEST_RETRY)
            })
        });
        Ok(taken.await?.into_inner())
    }

    async fn post(&self, delivery: &Delivery, courier: &Courier) -> Result<()> {
        let Delivery { id, webhook, notice, .. } = delivery;
        let now = self.ledger.estimated_time();
        if self.is_still_so(delivery).await?
            && let Err(error) = courier.post(&format!("msg_{id:.24}{:x}", notice.timestamp.millis()), notice, now).await
        {
            if now < delivery.first_due_at + limits::NOTICE_AGE {
                tracing::warn!(webhook, error, "cannot post a notice yet");
                return Ok(());
            }
            tracing::error!(alert = "notice_dropped", webhook, error, "gave up on a notice");
        }
        let delivery = delivery.clone();
        self.ledger.transact(plan(), move |ledger| ledger.finish_notice(&delivery)).await?;
        Ok(())
    }

    async fn is_still_so(&self, Delivery { notice, .. }: &Delivery) -> Result<bool> {
        let (action, state) = match (notice.action.clone(), notice.topic) {
            (Some(action), Topic::StillUnknown) => (action, State::Unknown),
            (Some(action), Topic::ApprovalNeeded) => (action, State::PendingApproval),
            _ => return Ok(true),
        };
        let query = Query::default().action_state(&action);
        Ok(self.ledger.view(Some(&notice.tenant), query, move |view| view.action_state(&action)).await? == Some(state))
    }
}

fn plan() -> Plan {
    Plan::alone().despite_hold().locking([Lock::Notices])
}
