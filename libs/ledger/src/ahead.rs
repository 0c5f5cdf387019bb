//! Says what a session is about to read. Saying too much or too little costs time, and changes no answer.

use remit_contract::budget::{Charge, SetbackKind};
use remit_contract::decision::{Action, Call, Object};
use remit_contract::{ActionId, Lineage, Timestamp};

use crate::sql::Sql;
use crate::{
    Connection, Result, Session, actions, knowledge, log, receipts, refusals, restore, setbacks, stops, tasks, usage,
    writers,
};

/// Each method is named after the one of [`Session`] that it serves.
#[derive(Debug, Default)]
pub struct Ahead(Vec<(Sql, usize)>);

impl Ahead {
    pub fn hold(self) -> Self {
        self.with([restore::hold()], 1)
    }

    pub fn root_at(self, size: Option<i64>) -> Self {
        self.with(size.into_iter().flat_map(|size| log::nodes(std::slice::from_ref(&(0..size)))), 2)
    }

    pub fn take_events(self, lineage: &Lineage) -> Self {
        self.with([tasks::events(&lineage.root().task.id)], 2)
    }

    pub fn chain_head(self, lineage: &Lineage) -> Self {
        self.with([receipts::head(lineage.root().task.id.as_str())], 3)
    }

    pub fn action(self, id: &ActionId) -> Self {
        self.with([actions::by_id(id)], 1)
    }

    pub fn history(self, lineage: &Lineage) -> Self {
        self.with([tasks::status(lineage)], 2)
    }

    pub fn history_for(self, call: &Call<'_>, now: Timestamp) -> Self {
        self.with(knowledge::provenance(call), 1)
            .usage(&knowledge::progress(call), now)
            .with([knowledge::refusals(call), stops::all()], 1)
    }

    pub fn repeated_action(self, call: &Call<'_>, now: Timestamp) -> Self {
        self.with([knowledge::repeats(call, now)], 1)
    }

    pub fn standing(self, call: &Call<'_>, action: &Action, now: Timestamp) -> Self {
        self.usage(&action.usage_asked(), now)
            .with(knowledge::identity(call, action, now), 2)
            .with(refusals::bearing_on(call, action), 1)
    }

    pub fn setbacks(self, lineage: &Lineage, kind: SetbackKind<'_>) -> Self {
        self.with([setbacks::of_tree(lineage, kind)], 2)
    }

    pub fn object_versions(self, objects: &[Object]) -> Self {
        self.with(writers::versions(objects), 3)
    }

    pub fn usage(self, asked: &[Charge], now: Timestamp) -> Self {
        self.with(usage::sums(asked, now), 2)
    }

    fn with(mut self, reads: impl IntoIterator<Item = Sql>, columns: usize) -> Self {
        self.0.extend(reads.into_iter().map(|read| (read, columns)));
        self
    }
}

impl<C: Connection> Session<C> {
    /// What follows sees the ledger as it is now, with this session's own later writes.
    pub async fn read_ahead(&mut self, ahead: Ahead) -> Result<()> {
        self.connection().read_ahead(ahead.0).await
    }
}
