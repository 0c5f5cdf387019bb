//! What a tool may give an agent of a system's reply.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use remit_types::field_path::{FieldPath, PathStep};
use remit_types::limits;
use serde::{Deserialize, Serialize};

use super::reply::{ListPath, MoreSign, ReplyValue};

/// The most that any grant of a tool may give an agent of its reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Returns {
    /// Whether the reply is a record, a list or text.
    pub shape: ResultShape,
    /// The names of the only fields that can be returned. Grants and rules go by these. One that is in neither
    /// `nested` nor `beside` is a key at the top of a record.
    pub fields: BTreeSet<String>,
    /// The fields that no outsider can write. Returning any other taints the task.
    pub trusted: TrustedFields,
    /// The most bytes of one result.
    pub max_bytes: i64,
    /// Whether the agent may read the system's own words when it refuses.
    pub errors: bool,
    /// The path of each field that is not at the top of a record.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub nested: BTreeMap<String, FieldPath>,
    /// The source of each field that is outside the records, such as a cursor.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub beside: BTreeMap<String, ReplyValue>,
    /// How the reply says that it is one page of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more: Option<MoreSign>,
    /// The most rows in the lists of a single record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_rows_in_record: Option<i64>,
}

/// The form of a system's reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ResultShape {
    /// One JSON object.
    Record,
    /// The items of a list.
    Rows {
        /// Where the reply has the list.
        #[serde(rename = "path")]
        list: ListPath,
        /// The most rows of one result.
        max_rows: i64,
    },
    /// The whole reply, as the field `text`.
    Text,
}

/// Which fields of a result no outsider can write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrustedFields {
    /// All of them.
    Everything,
    /// Only these.
    Fields(BTreeSet<String>),
}

impl Returns {
    /// The most rows of one result. `None` for text, and for a record that is one row.
    pub fn max_rows(&self) -> Option<i64> {
        if let ResultShape::Rows { max_rows, .. } = self.shape { Some(max_rows) } else { self.max_rows_in_record }
    }

    /// Where a record or a row has the field `name`. `None` if it is beside them.
    pub fn path_of(&self, name: &str) -> Option<Cow<'_, FieldPath>> {
        if self.beside.contains_key(name) {
            return None;
        }
        Some(self.nested.get(name).map_or_else(|| Cow::Owned(FieldPath::of_field(name)), Cow::Borrowed))
    }

    /// The path of each field that is in a record or a row.
    pub fn record_paths(&self) -> Vec<Cow<'_, FieldPath>> {
        self.fields.iter().filter_map(|name| self.path_of(name)).collect()
    }

    /// The paths in the body that are read outside the records.
    pub fn envelope_paths(&self) -> impl Iterator<Item = &FieldPath> {
        self.beside.values().chain(self.more.iter().flat_map(MoreSign::values)).filter_map(ReplyValue::body_path)
    }

    /// Whether what a result has at the path `name` is sure to be that field. A row's is inside `rows`, and the last item
    /// of a list is returned in the first free position.
    pub(crate) fn keeps_its_place(&self, name: &str) -> bool {
        let Some(path) = self.path_of(name) else { return true };
        let is_last = |step: &PathStep| matches!(step, PathStep::Item(index) if index.counted_from_start().is_none());
        let is_position = |step: &PathStep| matches!(step, PathStep::Item(_)) && !is_last(step);
        let may_be_displaced =
            path.steps().iter().any(is_position) && self.nested.values().flat_map(FieldPath::steps).any(is_last);
        !matches!(self.shape, ResultShape::Rows { .. }) && !may_be_displaced
    }

    /// Whether a result may be so large that its agent must ask for it later.
    pub fn may_wait_for_memory(&self) -> bool {
        self.max_bytes > limits::RESULT_ALWAYS_GIVEN_BYTES
    }

    /// Whether `field` can be returned without tainting the task.
    pub fn trusts(&self, field: &str) -> bool {
        match &self.trusted {
            TrustedFields::Everything => true,
            TrustedFields::Fields(fields) => fields.contains(field),
        }
    }
}

/// Nothing is returned.
impl Default for Returns {
    fn default() -> Self {
        Self {
            shape: ResultShape::Record,
            fields: BTreeSet::new(),
            trusted: TrustedFields::Fields(BTreeSet::new()),
            max_bytes: limits::defaults::RESULT_BYTES,
            errors: false,
            nested: BTreeMap::new(),
            beside: BTreeMap::new(),
            more: None,
            max_rows_in_record: None,
        }
    }
}
