//! Waiting actions, their votes, and the outbox of those that are decided.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use remit_evidence::person::SignedByPerson;
use remit_types::names::ActionId;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::documents::WaitingApproval;
use crate::error::{LedgerError, Result};

/// What approvers are asked about one action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WaitingKey(pub(crate) ActionId);

/// The envelope that a waiting action was parked with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EnvelopeKey(pub(crate) ActionId);

/// The votes on one action, and its place in the outbox.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct VotesKey(pub(crate) ActionId);

#[derive(Debug, Default)]
pub(crate) struct Votes {
    pub(crate) cast: Vec<SignedByPerson>,
    /// Once they have decided the action: when it is next to be released.
    pub(crate) release_at: Option<Timestamp>,
}

impl LoadKey for WaitingKey {
    type Loaded = Option<Arc<WaitingApproval>>;

    const LOAD: &Statement =
        &Statement::new(&[("action", Text)], "SELECT place, body FROM given JOIN waiting USING (action)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.pop().map_or(Ok(None), |mut row| row.take_json())
    }
}

impl LoadKey for EnvelopeKey {
    type Loaded = Option<Vec<u8>>;

    const LOAD: &Statement =
        &Statement::new(&[("action", Text)], "SELECT place, envelope FROM given JOIN waiting USING (action)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Loaded> {
        let decode = |mut row: Row| BASE64_STANDARD.decode(row.take::<String>()?).map_err(LedgerError::unreadable);
        rows.pop().map(decode).transpose()
    }
}

impl LoadKey for VotesKey {
    type Loaded = Votes;

    const LOAD: &Statement = &Statement::new(
        &[("action", Text)],
        "SELECT place, due_at, statement, signature, login FROM given
         LEFT JOIN releases ON releases.action = given.action LEFT JOIN votes ON votes.action = given.action
         ORDER BY voter",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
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
