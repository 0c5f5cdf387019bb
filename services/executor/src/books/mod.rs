//! Every change to the ledger that the executor makes, each in one transaction with its receipt.

mod budgets;
mod denial;
mod erasure;
mod export;
mod log;
mod lookups;
mod notices;
mod page;
mod recheck;
mod report;
mod resolution;
mod restore;
mod reviews;
mod settlement;
mod stops;
mod votes;

use std::sync::Arc;

pub(crate) use budgets::Holder;
pub(crate) use recheck::{Observation, Rechecked, Reservation};
use remit_contract::{Lineage, TaskId, Timestamp};
use remit_evidence::VerifiedPerson;
use remit_ledger::Ledger;
use remit_stage::Context;

use crate::error::Result;
use crate::{Anchor, ExecutorError};

#[derive(Debug)]
pub(crate) struct Books {
    pub(crate) context: Arc<Context>,
    pub(crate) ledger: Ledger,
    pub(crate) anchor: Arc<Anchor>,
}

impl Books {
    pub(crate) fn now(&self) -> Timestamp {
        self.context.now()
    }

    fn deployment(&self) -> &str {
        self.context.keyring.deployment()
    }

    /// A task of another tenant is as good as none.
    async fn lineage_for(&self, person: &VerifiedPerson, task: &TaskId) -> Result<Lineage> {
        let lineage = self.ledger.read().await?.lineage(task).await?;
        lineage.filter(|it| person.covers(Some(&it.task().tenant))).ok_or_else(|| ExecutorError::not_found(task))
    }
}
