//! The parts of records that a decision read, kept beside its receipt so that it can be replayed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::json::Json;
use crate::limits;
use crate::names::{LookupName, ToolName};

/// What one decision read, record by record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedLookups(pub Vec<RecordedFields>);

/// The fields that a decision read of one record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedFields {
    /// The lookup that found the record.
    pub lookup: LookupName,
    /// The values that it was called with.
    pub params: Vec<String>,
    /// As the system gave them. `null` if it had no such record.
    pub fields: Json,
}

/// Where a task's bindings, records and results came from. What was recorded stands in only for the same sources.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DataSources {
    /// Each binding that reads a record, as it is written.
    pub bindings: BTreeMap<String, String>,
    /// The digest of each lookup's definition.
    pub lookups: BTreeMap<LookupName, Digest>,
    /// The fields that each granted tool returns.
    pub fields: BTreeMap<ToolName, BTreeSet<String>>,
}

impl DataSources {
    /// Describes the first source in these that `recorded` lacks or has in another form. A replay has no data for it.
    pub fn first_unrecorded(&self, recorded: &Self) -> Option<String> {
        for (name, source) in &self.bindings {
            if recorded.bindings.get(name) != Some(source) {
                return Some(format!("the binding `{name}`"));
            }
        }
        for (name, digest) in &self.lookups {
            if recorded.lookups.get(name).is_some_and(|then| then != digest) {
                return Some(format!("this form of the lookup `{name}`"));
            }
        }
        for (tool, fields) in &self.fields {
            if let Some(then) = recorded.fields.get(tool)
                && let Some(field) = fields.difference(then).next()
            {
                return Some(format!("the field `{field}` of `{tool}`"));
            }
        }
        None
    }
}

impl RecordedLookups {
    /// `None` if there is nothing to keep. Where there is too much, see [`Self::was_too_large`].
    pub fn bounded(self) -> Option<Box<Self>> {
        if self.0.is_empty() {
            return None;
        }
        let fits = serde_json::to_vec(&self).is_ok_and(|json| json.len() <= limits::RECORDED_BYTES);
        Some(Box::new(if fits { self } else { Self::default() }))
    }

    /// Whether records were read, and none is kept.
    pub fn was_too_large(&self) -> bool {
        self.0.is_empty()
    }
}
