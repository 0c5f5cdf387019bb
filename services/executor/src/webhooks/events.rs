//! What people are told of. A notice is written with the change that it is about, so none is lost.

use remit_contract::budget::{Charge, Usage};
use remit_contract::{Digest, Notice, Period, TaskId, Topic};
use remit_ledger::{ActionRecord, Delivery};

use crate::TaskTransaction;
use crate::error::Result;

const NEARLY_SPENT_PERCENT: i64 = 80;

impl TaskTransaction<'_, '_> {
    /// `news` finishes a sentence that starts with the tool.
    pub(crate) fn notify_of_action(&mut self, topic: Topic, record: &ActionRecord, news: &str) -> Result<()> {
        let cost = record.entry.cost.map(|cost| format!(" for {cost}")).unwrap_or_default();
        let notice = self.notice(topic, Some(record), format!("{}{cost} {news}", record.entry.tool));
        self.notify(notice, record.id().as_str(), Period::default())
    }

    pub(crate) fn notify_of_task(&mut self, topic: Topic, task: &TaskId, text: String) -> Result<()> {
        let notice = Notice { task: task.clone(), ..self.notice(topic, None, text) };
        self.notify(notice, &format!("{task} {}", self.now()), Period::default())
    }

    /// Only of shared budgets, and once in a window: a task is meant to spend its own.
    pub(crate) fn notify_of_budgets(&mut self, charges: &[Charge], usage: &Usage) -> Result<()> {
        for Charge { gauge, amount, members } in charges {
            let (Some(window), Some(limit)) = (gauge.window, gauge.limit) else { continue };
            let new = members.iter().filter(|member| !usage.counted.contains(&(gauge.meter.clone(), **member))).count();
            let (before, added) = (usage.of(gauge), amount + i64::try_from(new).unwrap_or_default());
            if added > 0 && (before + added).saturating_mul(100) >= limit * NEARLY_SPENT_PERCENT {
                let text = format!(
                    "this task's share of {} is at {} of {}",
                    gauge.place,
                    gauge.show(before + added),
                    gauge.show(limit)
                );
                self.notify(self.notice(Topic::BudgetNearlySpent, None, text), &gauge.meter.0, window)?;
            }
        }
        Ok(())
    }

    fn notice(&self, topic: Topic, record: Option<&ActionRecord>, text: String) -> Notice {
        let (contract, action) = (self.lineage.own(), record.map(|record| record.id().clone()));
        let (tenant, task) = (contract.task.tenant.clone(), contract.task.id.clone());
        let text = format!("{text} (profile {}, tenant {tenant})", contract.terms.profile);
        Notice { topic, timestamp: self.now(), tenant, task, action, text, link: None }
    }

    fn notify(&mut self, mut notice: Notice, subject: &str, quiet_for: Period) -> Result<()> {
        let bundle = &self.context.bundle;
        let page =
            notice.action.as_ref().map_or(format!("tasks/{}", notice.task), |action| format!("actions/{action}"));
        notice.link = bundle.console.as_ref().map(|console| format!("{console}{page}"));
        for (name, webhook) in bundle.webhooks.iter().filter(|(_, webhook)| webhook.wants(&notice)) {
            let delay = if notice.topic == Topic::StillUnknown { webhook.unknown_after } else { Period::default() };
            let delivery = Delivery {
                id: Digest::of("notice", [self.context.keyring.deployment(), name, &notice.topic.to_string(), subject]),
                webhook: name.clone(),
                notice: Notice { timestamp: self.now() + delay, ..notice.clone() },
                first_due_at: self.now() + delay,
                quiet_until: self.now() + quiet_for,
            };
            self.ledger.add_notice(&delivery)?;
        }
        Ok(())
    }
}
