//! For each table: its keys with the statements that load them, and what a [`crate::Transaction`] does with its rows.

mod action_record;
mod actions;
mod approvals;
mod contracts;
mod decision_inputs;
mod erasure;
mod identities;
mod log;
mod notices;
mod objects;
mod receipts;
mod refusals;
mod reviews;
mod setbacks;
mod status;
mod stops;
mod tasks;
mod usage;

pub use self::action_record::{ActionRecord, Reserved};
pub(crate) use self::actions::{
    ActionKey, ActionSizeKey, ActionStateKey, EqualCallsKey, OpenActionsKey, SavedAction, read_action,
};
pub(crate) use self::approvals::{EnvelopeKey, VotesKey, WaitingKey};
pub(crate) use self::contracts::{ContractKey, KnownTermsKey, TermsCache, TermsKey};
pub(crate) use self::decision_inputs::ProvenanceKey;
pub(crate) use self::erasure::UnfinishedKey;
pub(crate) use self::identities::{IdentityKey, IdentityRow};
pub use self::log::Log;
pub(crate) use self::log::{LogKey, NodeKey, UnhashedKey, root_in};
pub(crate) use self::notices::DueNoticesKey;
pub use self::objects::ObjectsState;
pub(crate) use self::objects::{ObjectKey, ObjectRow};
pub use self::receipts::ChainHead;
pub(crate) use self::receipts::{ChainKey, NewReceipt};
pub(crate) use self::refusals::RefusalsKey;
pub(crate) use self::reviews::ReviewKey;
pub(crate) use self::setbacks::SetbacksKey;
pub(crate) use self::status::{Status, log_size};
pub use self::tasks::{Label, TaskStatus};
pub(crate) use self::tasks::{LiveRootsKey, TaskKey, TaskRow};
pub(crate) use self::usage::{MemberKey, MeterChange, MeterKey};
use crate::Result;
use crate::database::Value;
use crate::transaction::{Latest, Write};

type Rows = Vec<(Write, Vec<Value>)>;

/// The rows that are written as the last decision left them.
pub(crate) fn rows_to_write(latest: &Latest, new_receipts: Vec<NewReceipt>) -> Result<Rows> {
    let mut rows = Rows::new();
    actions::write(latest, &mut rows)?;
    identities::write(latest, &mut rows);
    objects::write(latest, &mut rows);
    usage::write(latest, &mut rows);
    setbacks::write(latest, &mut rows);
    receipts::write(latest, new_receipts, &mut rows);
    Ok(rows)
}
