//! Parking an action, recording its votes, and releasing it once they have decided.
//!
//! Votes and releases are read as they were loaded, so whoever changes them takes a transaction alone.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use remit_contract::task::lineage::Lineage;
use remit_evidence::person::SignedByPerson;
use remit_evidence::vote::VerifiedVote;
use remit_types::names::ActionId;
use remit_types::time::Timestamp;

use crate::documents::WaitingApproval;
use crate::error::Result;
use crate::tables::approvals::{EnvelopeKey, VotesKey, WaitingKey};
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

impl ReadSet {
    /// For [`Transaction::waiting`].
    pub fn waiting(self, action: &ActionId) -> Self {
        self.with([WaitingKey(action.clone())])
    }

    /// For [`Transaction::waiting_envelope`]. It is read after any votes.
    pub fn waiting_envelope(self, action: &ActionId) -> Self {
        self.with([EnvelopeKey(action.clone())])
    }

    /// For [`Transaction::votes`] and [`Transaction::is_decided`].
    pub fn votes(self, action: &ActionId) -> Self {
        self.with([VotesKey(action.clone())])
    }
}

impl Transaction<'_> {
    /// `None` if the action neither waits nor may have to wait again.
    pub fn waiting(&self, action: &ActionId) -> Result<Option<Arc<WaitingApproval>>> {
        match self.changes.latest.waiting.get(action) {
            Some(changed) => Ok(changed.clone()),
            None => self.loaded(&WaitingKey(action.clone())).cloned(),
        }
    }

    /// What is released once the votes are in. `None` if the action does not wait.
    pub fn waiting_envelope(&self, action: &ActionId) -> Result<Option<Vec<u8>>> {
        self.loaded(&EnvelopeKey(action.clone())).cloned()
    }

    /// In the order of their voters' names.
    pub fn votes(&self, action: &ActionId) -> Result<&[SignedByPerson]> {
        Ok(&self.loaded(&VotesKey(action.clone()))?.cast)
    }

    /// Whether the action is in the outbox.
    pub fn is_decided(&self, action: &ActionId) -> Result<bool> {
        Ok(self.loaded(&VotesKey(action.clone()))?.release_at.is_some())
    }

    /// Parks an action of `lineage`.
    pub fn add_waiting(&mut self, lineage: &Lineage, waiting: WaitingApproval, envelope: &[u8]) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        self.write(row!(AddWaiting {
            action: &waiting.action,
            body: serde_json::to_string(&waiting)?,
            envelope: BASE64_STANDARD.encode(envelope)
        }));
        self.changes.latest.waiting.insert(waiting.action.clone(), Some(Arc::new(waiting)));
        Ok(())
    }

    /// For an action of `lineage` that will not wait again.
    pub fn remove_waiting(&mut self, lineage: &Lineage, action: &ActionId) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        self.write(row!(RemoveWaiting { action }));
        self.changes.latest.waiting.insert(action.clone(), None);
        Ok(())
    }

    /// Replaces any earlier vote by the same voter.
    pub fn save_vote(&mut self, vote: &VerifiedVote) -> Result<()> {
        let action = &vote.vote().action;
        self.require_locks([Lock::Votes(action.clone())])?;
        let SignedByPerson { statement, signature, login } = vote.signed();
        self.write(row!(SaveVotes {
            action,
            voter: vote.voter().name(),
            statement: statement.as_str(),
            signature: signature.as_str(),
            login: login.as_deref()
        }));
        Ok(())
    }

    /// Puts a decided action in the outbox.
    pub fn add_release(&mut self, action: &ActionId) -> Result<()> {
        self.save_release(action, self.now())
    }

    /// Moves a due release's next try to `next`. False if another replica has got there first.
    pub fn postpone_release(&mut self, action: &ActionId, next: Timestamp) -> Result<bool> {
        let is_due = self.loaded(&VotesKey(action.clone()))?.release_at.is_some_and(|due_at| due_at <= self.now());
        if is_due {
            self.save_release(action, next)?;
        }
        Ok(is_due)
    }

    /// Says when an action that is still in the outbox is next released.
    pub fn reschedule_release(&mut self, action: &ActionId, due_at: Timestamp) -> Result<()> {
        if self.is_decided(action)? { self.save_release(action, due_at) } else { Ok(()) }
    }

    /// Takes an action out of the outbox, once it will not wait again.
    pub fn finish_release(&mut self, action: &ActionId) -> Result<()> {
        self.require_locks([Lock::Votes(action.clone())])?;
        self.write(row!(RemoveReleases { action }));
        self.remove_obsolete_votes();
        Ok(())
    }

    /// Drops the votes of every action that no longer waits. Those that counted live on in its receipt.
    pub fn remove_obsolete_votes(&mut self) {
        self.write(row!(RemoveObsoleteVotes {}));
    }

    fn save_release(&mut self, action: &ActionId, due_at: Timestamp) -> Result<()> {
        self.require_locks([Lock::Votes(action.clone())])?;
        self.write(row!(SaveReleases { action, due_at }));
        Ok(())
    }
}
