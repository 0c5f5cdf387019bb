//! Giving a receipt its place in a chain, and signing it.

use remit_contract::task::lineage::Lineage;
use remit_evidence::receipt::{ActionEntry, Event, Payload, Receipt, TaskEntry};
use remit_ledger::transaction::Transaction;
use remit_service::context::ServiceContext;
use remit_service::random::random_bytes;
use remit_types::digest::Digest;
use remit_types::names::Tenant;

use crate::error::Result;

/// What a receipt says, before it has a place in a chain.
#[derive(Default)]
pub(super) struct UnsignedReceipt {
    tenant: Option<Tenant>,
    task: Option<TaskEntry>,
    event: Option<Event>,
    action: Option<ActionEntry>,
}

impl UnsignedReceipt {
    pub(super) fn of_task(lineage: &Lineage, event: Option<Event>, action: Option<ActionEntry>) -> Self {
        Self { tenant: Some(lineage.task().tenant.clone()), task: Some(task_entry(lineage)), event, action }
    }

    pub(super) fn sign(self, context: &ServiceContext, ledger: &mut Transaction<'_>, payload: &Payload) -> Result<()> {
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

/// Signs an event that belongs to no task, in the deployment's own chain. `tenant` is `None` if it concerns them all.
pub(crate) fn sign_deployment_event(
    context: &ServiceContext,
    ledger: &mut Transaction<'_>,
    tenant: Option<Tenant>,
    event: Event,
) -> Result<()> {
    UnsignedReceipt { tenant, event: Some(event), ..UnsignedReceipt::default() }.sign(context, ledger, &empty_payload())
}

pub(super) fn empty_payload() -> Payload {
    Payload::empty(Digest(random_bytes()))
}

/// The entry for the task whose lineage this is.
fn task_entry(lineage: &Lineage) -> TaskEntry {
    let task = lineage.task();
    TaskEntry {
        root: lineage.root().task.id.clone(),
        parent: lineage.contracts().nth(1).map(|parent| parent.task.id.clone()),
        task: task.id.clone(),
        profile: lineage.own().terms.profile.clone(),
        workload: task.workload.clone(),
        principal: task.principal.clone(),
        terms: task.terms,
        contract: lineage.digest(),
    }
}
