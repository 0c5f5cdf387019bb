//! The executor's part in archiving. It signs for an archive, and cannot delete what is in one.

use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::receipt::EventKind;
use remit_ledger::tables::log::ArchivedPrefix;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;

use crate::error::{ExecutorError, Result};
use crate::operator_request::{OperatorRequest, require_role_in};
use crate::store::{ExecutorStore, sign_deployment_event};

impl ExecutorStore {
    /// Signs a receipt for an archive. `line` is the checkpoint that the archive ends with.
    pub(crate) async fn record_archive(&self, operator: &OperatorRequest<'_>, line: &str) -> Result<()> {
        require_role_in(operator.person, None)?;
        let Checkpoint { size, root, .. } = self.parse_checkpoint(line)?;
        let plan =
            Plan::alone().locking([Lock::Deployment]).reading(ReadSet::default().deployment_chain().root_at(size));
        let context = self.context.clone();
        let attribution = operator.attribution();
        let recorded = self.ledger.transact(plan, move |ledger| {
            require_unarchived(ledger.archived(), size)?;
            if ledger.root_at(size)? != Some(root) {
                let refusal = "the log did not grow from that archive, as after a restore. Archive to a new file";
                return Err(ExecutorError::InvalidOperation(refusal.to_owned()));
            }
            let detail = format!("the first {size} receipts, with the root {root}");
            let event = attribution.event(EventKind::Archived, ledger.now()).with_detail(detail);
            sign_deployment_event(&context, ledger, None, event)
        });
        recorded.await.map(drop)
    }
}

/// Requires that a log of `size` receipts ends in the ledger, and not in an archive.
pub(super) fn require_unarchived(archived: Option<ArchivedPrefix>, size: i64) -> Result<()> {
    if let Some(archived) = archived
        && size < archived.size
    {
        return Err(ExecutorError::InvalidOperation(format!(
            "the receipts up to {} have been archived, and that checkpoint is older. Use a later one, or the archives",
            archived.until
        )));
    }
    Ok(())
}
