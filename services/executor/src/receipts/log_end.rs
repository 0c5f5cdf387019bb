//! Where the log ends for one person.
//!
//! A checkpoint's size counts the receipts of every tenant. An inclusion proof cannot hide a receipt's place, so
//! somebody who is limited to tenants gets the shortest log that holds their receipts. Its size then tells them nothing
//! that their last proof does not.

use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::person::VerifiedPerson;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::names::Role;
use remit_types::time::Timestamp;

use super::archives::require_unarchived;
use crate::error::{ExecutorError, Result};
use crate::store::ExecutorStore;

/// The size of the log that a person is shown, and its checkpoint.
pub(crate) struct LogEnd {
    pub(crate) size: i64,
    /// As the last line of an export.
    pub(crate) checkpoint: String,
}

impl ExecutorStore {
    /// Where the log ends for `person`. `kept` is the line of a checkpoint that they hold, and replaces `size`.
    pub(crate) async fn end_of_log(
        &self,
        person: &VerifiedPerson,
        size: Option<i64>,
        kept: Option<&str>,
    ) -> Result<LogEnd> {
        let kept_size = kept.map(|line| self.parse_checkpoint(line)).transpose()?.map(|checkpoint| checkpoint.size);
        if person.covers(None) {
            let (size, checkpoint) = self.checkpoint(kept_size.or(size)).await?;
            return Ok(LogEnd { size, checkpoint });
        }
        let tenants = person.clone().acting_as(&[Role::auditor()]).tenants().unwrap_or_default();
        // An operator gets no excerpt, and so has no use for the places of their receipts.
        if tenants.is_empty() {
            let name = person.name();
            return Err(ExecutorError::Forbidden(format!(
                "the roles of {name} do not hold in every tenant, and a checkpoint covers them all. Ask an auditor"
            )));
        }
        self.flush_log().await?;
        // Whoever holds a checkpoint knows its size already. Any other size could be a guess at the log's.
        let size = match kept_size {
            Some(size) => {
                require_unarchived(self.ledger.archived().await?, size)?;
                size
            }
            None => {
                let hashed = self.ledger.view(None, ReadSet::default().log(), |view| view.log()).await?.tree.size();
                let last = self.ledger.last_leaf_of(&tenants, size.map_or(hashed, |size| size.min(hashed))).await?;
                last.map_or(0, |leaf| leaf + 1)
            }
        };
        Ok(LogEnd { size, checkpoint: self.backdated_checkpoint(size).await? })
    }

    /// Parses and verifies a checkpoint that a person has kept.
    pub(super) fn parse_checkpoint(&self, line: &str) -> Result<Checkpoint> {
        match self.context.keyring.read_checkpoints(line).as_deref() {
            Ok([checkpoint]) => Ok(checkpoint.clone()),
            _ => Err(ExecutorError::InvalidOperation(
                "that is no checkpoint of this deployment. Give one line from `remit receipts checkpoint`".to_owned(),
            )),
        }
    }

    /// A checkpoint of the first `size` receipts. It is dated by the last of them even if no other has followed, since
    /// the date would tell whether one has.
    async fn backdated_checkpoint(&self, size: i64) -> Result<String> {
        let reads = ReadSet::default().root_at(size);
        let found =
            self.ledger.view(None, reads, move |view| Ok::<_, LedgerError>((view.position().era, view.root_at(size)?)));
        let (era, root) = found.await?;
        let too_short =
            || ExecutorError::InvalidOperation("the log is shorter than that checkpoint. Tell an operator".to_owned());
        let root = root.ok_or_else(too_short)?;
        let at = self.ledger.time_at(size).await?.unwrap_or(Timestamp::from_millis(0));
        let (_, line) = self.sign_checkpoint(era, size, root, at)?;
        Ok(line)
    }
}
