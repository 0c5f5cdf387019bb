//! Ties a ledger to one deployment and its keyring. A log that two have written to verifies under neither's keys.

use remit_evidence::keyring::Keyring;
use remit_evidence::keys::PublicKey;
use remit_evidence::receipt::Receipt;
use remit_evidence::service::Service;

use crate::database::select::Select;
use crate::error::{LedgerError, Result};
use crate::ledger::Ledger;
use crate::tables::writes::{WriteRow, row};
use crate::transaction::plan::Plan;

impl Ledger {
    /// Requires that `keyring` is of this ledger's deployment, and lists every key that has signed here.
    pub async fn require_keyring(&self, keyring: &Keyring) -> Result<()> {
        for mut row in self.select(Select::new("SELECT key, deployment FROM signers")).await? {
            let key: String = row.take()?;
            let deployment: String = row.take()?;
            require_listed(keyring, &key, deployment)?;
        }
        Ok(())
    }

    /// Enters `key` as one that signs this ledger's receipts. An executor does that before it signs any.
    pub async fn add_signer(&self, keyring: &Keyring, key: &PublicKey) -> Result<()> {
        self.require_keyring(keyring).await?;
        // A ledger of the first release has receipts, and no signers yet.
        let last = Select::new("SELECT body FROM receipts WHERE leaf IS NOT NULL ORDER BY leaf DESC LIMIT 1");
        for mut row in self.select(last).await? {
            if let Some(Receipt { key, deployment, .. }) = row.take_json()? {
                require_listed(keyring, &key.to_string(), deployment)?;
            }
        }
        let row = WriteRow::from(row!(AddSigners { key: key.to_string(), deployment: keyring.deployment() }));
        let added = self.transact(Plan::alone().despite_hold(), move |transaction| {
            transaction.write(row.clone());
            Ok::<_, LedgerError>(())
        });
        added.await?;

        // Of two deployments that start at once, at least one sees the other now.
        self.require_keyring(keyring).await
    }
}

fn require_listed(keyring: &Keyring, key: &str, deployment: String) -> Result<()> {
    if deployment != keyring.deployment() {
        return Err(LedgerError::OtherDeployment(deployment));
    }
    if keyring.keys_of(Service::Executor).all(|listed| listed.to_string() != key) {
        return Err(LedgerError::UnknownSigner(key.to_owned()));
    }
    Ok(())
}
