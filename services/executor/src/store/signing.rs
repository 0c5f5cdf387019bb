//! Giving a receipt its place in a chain, and signing it.

use remit_contract::{Digest, Lineage, Tenant};
use remit_evidence::{ActionEntry, Event, Payload, Receipt, TaskEntry};
use remit_ledger::Transaction;
use remit_stage::{Context, fresh_bytes};

use crate::error::Result;

/// What a receipt says, before it has a place in a chain.
#[derive(Default)]
pub(super) struct Draft {
    tenant: Option<Tenant>,
    task: Option<TaskEntry>,
    event: Option<Event>,
    action: Option<ActionEntry>,
}

impl Draft {
    pub(super) fn of_task(lineage: &Lineage, event: Option<Event>, action: Option<ActionEntry>) -> Self {
        Self { tenant: Some(lineage.task().tenant.clone()), task: Some(TaskEntry::of(lineage)), event, action }
    }

    pub(super) fn sign(self, context: &Context, ledger: &mut Transaction<'_>, payload: &Payload) -> Result<()> {
        let Self { tenant, task, event, action } = self;
        let payload = serde_json::to_string(payload)?;
        let mut receipt = Receipt {
            format: Receipt::FORMAT,
            deployment: context.keyring.deployment().to_owned(),
            key: context.key.public(),
            sequence: 0,
            previous: None,
            at: ledger.now(),
            tenant,
            task,
            event,
            action,
            payload: Payload::digest(&payload),
        };
        if let Some(head) = ledger.chain_head(receipt.chain())? {
            receipt.sequence = head.sequence + 1;
            receipt.previous = Some(head.link);
            // A new primary's clock may be a little behind the old one's, and a chain's times must not run backwards.
            receipt.at = head.at.max(receipt.at);
        }
        Ok(ledger.add_receipt(&receipt, receipt.sign(&context.key)?, payload)?)
    }
}

/// For what belongs to no task. `tenant` is `None` if it concerns them all.
pub(crate) fn sign_outside_tasks(
    context: &Context,
    ledger: &mut Transaction<'_>,
    tenant: Option<Tenant>,
    event: Event,
) -> Result<()> {
    Draft { tenant, event: Some(event), ..Draft::default() }.sign(context, ledger, &empty_payload())
}

pub(super) fn empty_payload() -> Payload {
    Payload::empty(Digest(fresh_bytes()))
}
