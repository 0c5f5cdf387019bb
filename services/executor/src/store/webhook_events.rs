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

use super::transaction::TaskTransaction;
use crate::error::Result;

const NEARLY_SPENT_PERCENT: i64 = 80;

impl TaskTransaction<'_, '_> {
    /// Queues an event about an action. `news` finishes a sentence that starts with the tool.
    pub(crate) fn notify_of_action(&mut self, topic: WebhookTopic, record: &ActionRecord, news: &str) -> Result<()> {
        let cost = record.entry.cost.map(|cost| format!(" for {cost}")).unwrap_or_default();
        let event = self.webhook_event(topic, Some(record), format!("{}{cost} {news}", record.entry.tool));
        self.enqueue(event, record.id().as_str(), Period::default())
    }

    pub(crate) fn notify_of_task(&mut self, topic: WebhookTopic, task: &TaskId, text: String) -> Result<()> {
        let event = WebhookEvent { task: task.clone(), ..self.webhook_event(topic, None, text) };
        self.enqueue(event, &format!("{task} {}", self.now()), Period::default())
    }

    /// Queues an event for each shared budget that `charges` leave nearly spent, at most once in its window. A task's
    /// own budgets raise none, since it is meant to spend them.
    pub(crate) fn notify_of_budgets(&mut self, charges: &[Charge], usage: &BudgetUsage) -> Result<()> {
        for charge in charges {
            let budget = &charge.budget_limit;
            let Some(window) = budget.window else { continue };
            let Some(limit) = budget.limit else { continue };

            let is_new = |member: &&Digest| !usage.counted.contains(&(budget.counter.clone(), **member));
            let new_members = charge.members.iter().filter(is_new).count();
            let added = charge.amount + i64::try_from(new_members).unwrap_or_default();
            let used = usage.used_of(budget) + added;
            if added > 0 && used.saturating_mul(100) >= limit * NEARLY_SPENT_PERCENT {
                let text = format!(
                    "this task's share of {} is at {} of {}",
                    budget.place,
                    budget.format_amount(used),
                    budget.format_amount(limit)
                );
                self.enqueue(
                    self.webhook_event(WebhookTopic::BudgetNearlySpent, None, text),
                    &budget.counter.0,
                    window,
                )?;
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
    fn enqueue(&mut self, mut event: WebhookEvent, subject: &str, quiet_for: Period) -> Result<()> {
        let bundle = &self.context.bundle;
        let page = event.action.as_ref().map_or(format!("tasks/{}", event.task), |action| format!("actions/{action}"));
        event.link = bundle.console.as_ref().map(|console| format!("{console}{page}"));
        for (name, webhook) in bundle.webhooks.iter().filter(|(_, webhook)| webhook.wants(&event)) {
            let delay =
                if event.topic == WebhookTopic::StillUnknown { webhook.unknown_after } else { Period::default() };
            let delivery = WebhookDelivery {
                id: Digest::of("notice", [self.context.keyring.deployment(), name, &event.topic.to_string(), subject]),
                webhook: name.clone(),
                notice: WebhookEvent { timestamp: self.now() + delay, ..event.clone() },
                first_due_at: self.now() + delay,
                quiet_until: self.now() + quiet_for,
            };
            self.ledger.add_delivery(&delivery)?;
        }
        Ok(())
    }
}
