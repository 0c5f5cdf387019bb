//! Webhooks, and the events that are sent to them. An event holds no argument and gives no authority.

use std::collections::BTreeSet;

use remit_types::names::{ActionId, TaskId, Tenant};
use remit_types::time::{Period, Timestamp};
use serde::{Deserialize, Serialize};

use crate::secret::Secret;

/// A receiver of events, as `remit.yaml` declares it.
#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    /// It may still hold `${NAME}`.
    pub url: String,
    /// The key with which deliveries are signed, if they are.
    pub secret: Option<Secret>,
    /// Whether to send a Slack message in place of the event's JSON.
    pub is_slack: bool,
    /// The topics that it gets. `None` is all of them.
    pub topics: Option<BTreeSet<WebhookTopic>>,
    /// The tenants whose events it gets. `None` is all of them.
    pub tenants: Option<BTreeSet<Tenant>>,
    /// How long an action must have been `unknown` before `still_unknown` is sent.
    pub unknown_after: Period,
}

/// What an event reports.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WebhookTopic {
    /// An action has started to wait for votes.
    ApprovalNeeded,
    /// An approval lapsed before its action ran.
    ApprovalExpired,
    /// A task has used up its `denials`.
    Quarantined,
    /// An action has been `unknown` for the webhook's `unknown_after`.
    StillUnknown,
    /// A share of a shared budget has reached 80%.
    BudgetNearlySpent,
    /// A person has opened an emergency task.
    BreakGlass,
    /// An action succeeded after it had been taken for failed.
    LateSuccess,
}

/// The body of one delivery to a webhook.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WebhookEvent {
    /// What happened.
    #[serde(rename = "type")]
    pub topic: WebhookTopic,
    /// When it happened.
    pub timestamp: Timestamp,
    /// The task's tenant.
    pub tenant: Tenant,
    /// The task that it happened in.
    pub task: TaskId,
    /// `None` if the event is about the task as a whole.
    pub action: Option<ActionId>,
    /// One sentence for people to read.
    pub text: String,
    /// To its page in the console.
    pub link: Option<String>,
}

impl Webhook {
    /// Whether both its topics and its tenants include this event.
    pub fn wants(&self, event: &WebhookEvent) -> bool {
        self.topics.as_ref().is_none_or(|topics| topics.contains(&event.topic))
            && self.tenants.as_ref().is_none_or(|tenants| tenants.contains(&event.tenant))
    }
}
