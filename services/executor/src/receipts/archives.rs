//! The executor's part in archiving. It signs for an archive, and cannot delete what is in one.

use remit_evidence::{Checkpoint, EventKind};
use remit_ledger::{ArchivedPart, Lock, Plan, Query};

use crate::ExecutorError;
use crate::error::Result;
use crate::operations::{Mandate, require_cover};
use crate::store::{Store, sign_outside_tasks};

impl Store {
    /// `line` is the checkpoint that the archive ends with.
    pub(crate) async fn record_archive(&self, mandate: &Mandate<'_>, line: &str) -> Result<()> {
        require_cover(mandate.person, None)?;
        let Checkpoint { size, root, .. } = self.read_kept(line)?;
        let plan = Plan::alone().locking([Lock::Deployment]).reading(Query::default().deployment_chain().root_at(size));
        let context = self.context.clone();
        let author = mandate.author();
        let recorded = self.ledger.transact(plan, move |ledger| {
            require_unarchived(ledger.archived(), size)?;
            if ledger.root_at(size)? != Some(root) {
                let refusal = "the log did not grow from that archive, as after a restore. Archive to a new file";
                return Err(ExecutorError::Refused(refusal.to_owned()));
            }
            let detail = format!("the first {size} receipts, with the root {root}");
            sign_outside_tasks(&context, ledger, None, author.event(EventKind::Archived, ledger.now()).about(detail))
        });
        recorded.await.map(drop)
    }
}

/// Requires the ledger to have the end of the log of `size` receipts.
pub(super) fn require_unarchived(archived: Option<ArchivedPart>, size: i64) -> Result<()> {
    match archived {
        Some(archived) if size < archived.size => Err(ExecutorError::Refused(format!(
            "the receipts up to {} have been archived, and that checkpoint is older. Use a later one, or the archives",
            archived.until
        ))),
        _ => Ok(()),
    }
}
