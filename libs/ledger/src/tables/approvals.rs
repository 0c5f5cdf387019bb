//! Waiting actions, their votes, and the outbox of those that are decided.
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

use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::documents::WaitingApproval;
use crate::error::{LedgerError, Result};
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WaitingKey(ActionId);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EnvelopeKey(ActionId);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct VotesKey(ActionId);

#[derive(Debug, Default)]
pub(crate) struct Votes {
    cast: Vec<SignedByPerson>,
    /// Once they have decided the action: when it is next to be released.
    release_at: Option<Timestamp>,
}

impl Key for WaitingKey {
    type Value = Option<Arc<WaitingApproval>>;

    const LOAD: &Statement =
        &Statement::new(&[("action", Text)], "SELECT place, body FROM given JOIN waiting USING (action)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Value> {
        rows.pop().map_or(Ok(None), |mut row| row.take_json())
    }
}

impl Key for EnvelopeKey {
    type Value = Option<Vec<u8>>;

    const LOAD: &Statement =
        &Statement::new(&[("action", Text)], "SELECT place, envelope FROM given JOIN waiting USING (action)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Value> {
        let decode = |mut row: Row| BASE64_STANDARD.decode(row.take::<String>()?).map_err(LedgerError::unreadable);
        rows.pop().map(decode).transpose()
    }
}

impl Key for VotesKey {
    type Value = Votes;

    const LOAD: &Statement = &Statement::new(
        &[("action", Text)],
        "SELECT place, due_at, statement, signature, login FROM given
         LEFT JOIN releases ON releases.action = given.action LEFT JOIN votes ON votes.action = given.action
         ORDER BY voter",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Votes> {
        let mut votes = Votes::default();
        for mut row in rows {
            votes.release_at = row.take()?;
            if let Some(statement) = row.take()? {
                votes.cast.push(SignedByPerson { statement, signature: row.take()?, login: row.take()? });
            }
        }
        Ok(votes)
    }
}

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
    /// `None` if the action does not wait.
    pub fn waiting(&self, action: &ActionId) -> Result<Option<Arc<WaitingApproval>>> {
        match self.changes.changed.waiting.get(action) {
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
        let row = values![&waiting.action, serde_json::to_string(&waiting)?, BASE64_STANDARD.encode(envelope)];
        self.write(Write::AddWaiting, row);
        self.changes.changed.waiting.insert(waiting.action.clone(), Some(Arc::new(waiting)));
        Ok(())
    }

    /// For an action of `lineage` that has stopped waiting.
    pub fn remove_waiting(&mut self, lineage: &Lineage, action: &ActionId) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        self.write(Write::RemoveWaiting, values![action]);
        self.changes.changed.waiting.insert(action.clone(), None);
        Ok(())
    }

    /// Replaces any earlier vote by the same voter.
    pub fn save_vote(&mut self, vote: &VerifiedVote) -> Result<()> {
        let action = &vote.vote().action;
        self.require_locks([Lock::Votes(action.clone())])?;
        let SignedByPerson { statement, signature, login } = vote.signed();
        let row = values![action, vote.voter().name(), statement.as_str(), signature.as_str(), login.as_deref()];
        self.write(Write::SaveVotes, row);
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

    /// Takes an action out of the outbox, once the executor has heard.
    pub fn finish_release(&mut self, action: &ActionId) -> Result<()> {
        self.require_locks([Lock::Votes(action.clone())])?;
        self.write(Write::RemoveReleases, values![action]);
        self.remove_obsolete_votes();
        Ok(())
    }

    /// Drops the votes of every action that no longer waits. Those that counted live on in its receipt.
    pub fn remove_obsolete_votes(&mut self) {
        self.write(Write::RemoveSpentVotes, values![]);
    }

    fn save_release(&mut self, action: &ActionId, due_at: Timestamp) -> Result<()> {
        self.require_locks([Lock::Votes(action.clone())])?;
        self.write(Write::SaveReleases, values![action, due_at]);
        Ok(())
    }
}
