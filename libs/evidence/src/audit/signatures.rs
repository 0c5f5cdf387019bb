//! Checks that an executor of this deployment has signed a receipt or a checkpoint.

use super::error::{AuditError, Result};
use crate::checkpoint::{self, Checkpoint};
use crate::export::ExportLine;
use crate::keyring::Keyring;
use crate::keys::PublicKey;
use crate::service::Service;

impl Keyring {
    /// Reads lines that each hold a checkpoint, which an executor of this deployment must have signed.
    pub fn read_checkpoints(&self, text: &str) -> Result<Vec<Checkpoint>> {
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
        lines.filter(|line| !line.is_empty()).map(|line| self.read_checkpoint(line)).collect()
    }

    pub(super) fn read_checkpoint(&self, text: &str) -> Result<Checkpoint> {
        let line: ExportLine<'_> = serde_json::from_str(text)?;
        let body = line.only_checkpoint().ok_or(AuditError::NotACheckpoint)?;
        let checkpoint: Checkpoint = serde_json::from_str(body)?;
        self.require_signed(&checkpoint.key, &checkpoint.deployment, checkpoint::PURPOSE, body, &line.signature)?;
        Ok(checkpoint)
    }

    pub(super) fn require_signed(
        &self,
        key: &PublicKey,
        deployment: &str,
        purpose: &str,
        body: &str,
        signature: &str,
    ) -> Result<()> {
        // The line names its own key, so a good signature shows nothing until the keyring vouches for that key.
        if deployment != self.deployment() || !self.lists(Service::Executor, key) {
            return Err(AuditError::UnknownSigner(self.deployment().to_owned()));
        }
        if !key.has_signed(purpose, body, signature) {
            return Err(AuditError::BadSignature);
        }
        Ok(())
    }
}
