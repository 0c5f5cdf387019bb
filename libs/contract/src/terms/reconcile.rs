//! Learning what became of a write: from its reply's body, or by asking later.

use std::collections::BTreeMap;

use remit_types::field_path::FieldPath;
use remit_types::json::Json;
use remit_types::outcome::State;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::paging::NextPage;
use super::reply::{ListPath, MoreSign};
use crate::language::request::RequestTemplate;

/// The field in which a system says how a call ended, and what each of its words means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutcomeMapping {
    /// Where the reply has that word.
    pub field: FieldPath,
    /// The state that each word stands for. Any other word is `unknown`.
    pub states: BTreeMap<String, State>,
}

/// One way to ask about a write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reconcile {
    /// The request that asks for the write's record.
    pub query: RequestTemplate,
    /// Set if the query answers with a list.
    pub search: Option<ReconcileSearch>,
    /// Without them, a record means that the write committed.
    pub outcomes: Option<OutcomeMapping>,
    /// `outcomes` are the tool's, and may only say whether a request succeeded, as `ok: false` does. In the answer to
    /// this query, that would speak of the query and not of the write.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outcomes_need_a_record: bool,
    /// `None` for a query by the write's own reply. The system has had that write, so "not found" never counts.
    pub settles_within: Option<Period>,
}

/// For a query that answers with a list, in which the write's record is the one that holds its idempotency key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReconcileSearch {
    /// Where the answer has the list.
    pub rows: ListPath,
    /// Where a row has the idempotency key.
    pub key: FieldPath,
    /// Where the system says that the list goes on. `None` if it never does.
    pub more: Option<MoreSign>,
    /// How to ask for the rest. Without it, only the first page is read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<NextPage>,
}

impl Reconcile {
    /// Whether `outcomes` may be read in any answer. They take one that is no record for `unknown`.
    pub fn is_judged_by_outcome(&self) -> bool {
        self.outcomes.is_some() && !self.outcomes_need_a_record
    }
}

impl OutcomeMapping {
    /// The state that `body` reports. It is `unknown` if the field is missing, or has a word that is not listed.
    pub fn state_of(&self, body: Option<&Json>) -> State {
        let word = body.and_then(|body| self.field.get(body)?.as_plain_text());
        word.and_then(|word| self.states.get(word)).copied().unwrap_or(State::Unknown)
    }
}
