//! What people are told of. A webhook event is written in the same transaction as the change that it is about, so none
//! is lost.

use remit_config::webhook::{WebhookEvent, WebhookTopic};
use remit_contract::budget::charge::Charge;
use remit_contract::budget::limit::BudgetUsage;
use remit_ledger::action::ActionRecord;
use remit_ledger::documents::WebhookDelivery;
use remit_types::digest::Digest;
use remit_types::names::TaskId;
use remit_types::time::Period;

use crate::error::Result;
use crate::store::TaskTransaction;

const NEARLY_SPENT_PERCENT: i64 = 80;

impl TaskTransaction<'_, '_> {
    /// `news` finishes a sentence that starts with the tool.
    pub(crate) fn notify_of_action(&mut self, topic: WebhookTopic, record: &ActionRecord, news: &str) -> Result<()> {
        let cost = record.entry.cost.map(|cost| format!(" for {cost}")).unwrap_or_default();
        let notice = self.webhook_event(topic, Some(record), format!("{}{cost} {news}", record.entry.tool));
        self.enqueue(notice, record.id().as_str(), Period::default())
    }

    pub(crate) fn notify_of_task(&mut self, topic: WebhookTopic, task: &TaskId, text: String) -> Result<()> {
        let notice = WebhookEvent { task: task.clone(), ..self.webhook_event(topic, None, text) };
        self.enqueue(notice, &format!("{task} {}", self.now()), Period::default())
    }

    /// Only of shared budgets, and once in a window: a task is meant to spend its own.
    pub(crate) fn notify_of_budgets(&mut self, charges: &[Charge], usage: &BudgetUsage) -> Result<()> {
        for Charge { gauge, amount, members } in charges {
            let (Some(window), Some(limit)) = (gauge.window, gauge.limit) else { continue };
            let new = members.iter().filter(|member| !usage.counted.contains(&(gauge.meter.clone(), **member))).count();
            let before = usage.used_of(gauge);
            let added = amount + i64::try_from(new).unwrap_or_default();
            if added > 0 && (before + added).saturating_mul(100) >= limit * NEARLY_SPENT_PERCENT {
                let text = format!(
                    "this task's share of {} is at {} of {}",
                    gauge.place,
                    gauge.format_amount(before + added),
                    gauge.format_amount(limit)
                );
                self.enqueue(self.webhook_event(WebhookTopic::BudgetNearlySpent, None, text), &gauge.meter.0, window)?;
            }
        }
        Ok(())
    }

    fn webhook_event(&self, topic: WebhookTopic, record: Option<&ActionRecord>, text: String) -> WebhookEvent {
        let contract = self.lineage.own();
        let action = record.map(|record| record.id().clone());
        let tenant = contract.task.tenant.clone();
        let task = contract.task.id.clone();
        let text = format!("{text} (profile {}, tenant {tenant})", contract.terms.profile);
        WebhookEvent { topic, timestamp: self.now(), tenant, task, action, text, link: None }
    }

    /// Puts the event in the outbox of each webhook that wants it. Events with the same topic and `subject` are sent
    /// only once in `quiet_for`.
    fn enqueue(&mut self, mut notice: WebhookEvent, subject: &str, quiet_for: Period) -> Result<()> {
        let bundle = &self.context.bundle;
        let page =
            notice.action.as_ref().map_or(format!("tasks/{}", notice.task), |action| format!("actions/{action}"));
        notice.link = bundle.console.as_ref().map(|console| format!("{console}{page}"));
        for (name, webhook) in bundle.webhooks.iter().filter(|(_, webhook)| webhook.wants(&notice)) {
            let delay =
                if notice.topic == WebhookTopic::StillUnknown { webhook.unknown_after } else { Period::default() };
            let delivery = WebhookDelivery {
                id: Digest::of("notice", [self.context.keyring.deployment(), name, &notice.topic.to_string(), subject]),
                webhook: name.clone(),
                notice: WebhookEvent { timestamp: self.now() + delay, ..notice.clone() },
                first_due_at: self.now() + delay,
                quiet_until: self.now() + quiet_for,
            };
            self.ledger.add_delivery(&delivery)?;
        }
        Ok(())
    }
}
