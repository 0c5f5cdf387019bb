//! What a decision needs from outside. A decision does no I/O: it lists the facts it lacks, and its caller fetches them
//! and calls it again.

use std::collections::{BTreeMap, BTreeSet};

use remit_types::json::Json;
use remit_types::names::LookupName;
use serde::{Deserialize, Serialize};
use serde_with::serde_as;

use crate::language::request::SystemRequest;
use crate::terms::lookup::RecordLocation;

/// One fact that a decision needs its caller to fetch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "nearly every fact is a record")]
pub enum FactRequest {
    /// One record of a system.
    Record {
        /// The lookup that reads it.
        lookup: LookupName,
        /// The values that the lookup is called with, in canonical form.
        params: Vec<String>,
        /// What to send for it.
        request: SystemRequest,
        /// Where the reply has it. `None` if the reply is the record.
        location: Option<RecordLocation>,
    },
    /// Where this path leads once every link in it is followed.
    RealPath(String),
}

/// The facts fetched so far. `null` says that there is no such record.
#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts(#[serde_as(as = "serde_with::Seq<(_, _)>")] pub BTreeMap<FactRequest, Json>);

/// Why an evaluation gave no result.
#[derive(Debug)]
pub enum Incomplete<E> {
    /// It can go on once these facts have been fetched.
    NeedsFacts(BTreeSet<FactRequest>),
    /// The answer is no, whatever else might be fetched.
    Denied(E),
}
