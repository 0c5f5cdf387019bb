//! The export format: one JSON object a line.

use remit_types::names::{ActionId, TaskId};
use remit_types::outcome::State;
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;

use crate::keys::Signed;
use crate::merkle::{InclusionProof, MerkleLog};
use crate::receipt::{EventKind, Receipt};

/// A receipt or a checkpoint. The labels in front repeat what is signed, for `grep` and `jq`.
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportLine<'a> {
    task: Option<TaskId>,
    action: Option<ActionId>,
    state: Option<State>,
    event: Option<EventKind>,
    #[serde(borrow)]
    pub(crate) receipt: Option<&'a RawValue>,
    pub(crate) checkpoint: Option<&'a RawValue>,
    pub(crate) signature: String,
    pub(crate) resumed: Option<bool>,
    pub(crate) continued: Option<bool>,
    pub(crate) inclusion: Option<InclusionProof>,
    pub(crate) payload: Option<&'a RawValue>,
}

/// The first line of a file that leaves out receipts because they have been archived. It is not signed.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArchiveHeader {
    /// The receipts up to this time are in archives.
    pub until: Timestamp,
    /// The tree of those receipts, which the file's checkpoint vouches for. An excerpt has none.
    pub log: Option<MerkleLog>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ArchiveHeaderLine {
    archived: ArchiveHeader,
}

/// What ties a receipt to the checkpoint that comes after it.
#[derive(Debug)]
pub enum Placement {
    /// It is one of all the receipts, in order. Saying whether its chain goes on lets a verifier forget the rest.
    InExport {
        /// The earlier receipts of its chain are in archives.
        resumed: bool,
        /// A later line has the next receipt of its chain.
        continued: bool,
    },
    /// It is one of a selection, and this proves that it is in the log.
    InExcerpt(InclusionProof),
    /// Nothing does: only its signature can be checked.
    Alone,
}

/// The line that exports a receipt, without a line end. The signed bytes and the payload are copied unchanged.
pub fn receipt_line(signed: &Signed, payload: Option<&str>, placement: Placement) -> serde_json::Result<String> {
    serde_json::to_string(&ExportLine {
        receipt: Some(serde_json::from_str(&signed.body)?),
        signature: signed.signature.clone(),
        resumed: matches!(placement, Placement::InExport { resumed: true, .. }).then_some(true),
        continued: matches!(placement, Placement::InExport { continued: true, .. }).then_some(true),
        inclusion: if let Placement::InExcerpt(inclusion) = placement { Some(inclusion) } else { None },
        payload: payload.map(serde_json::from_str).transpose()?,
        ..ExportLine::labels(&serde_json::from_str(&signed.body)?)
    })
}

/// The line that exports a checkpoint, without a line end.
pub fn checkpoint_line(signed: &Signed) -> serde_json::Result<String> {
    let checkpoint = Some(serde_json::from_str(&signed.body)?);
    serde_json::to_string(&ExportLine { checkpoint, signature: signed.signature.clone(), ..ExportLine::default() })
}

impl ArchiveHeader {
    /// Parses the header. `None` for any other line.
    pub fn from_line(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().map(|ArchiveHeaderLine { archived }| archived)
    }

    /// Writes the header, without a line end.
    pub fn into_line(self) -> serde_json::Result<String> {
        serde_json::to_string(&ArchiveHeaderLine { archived: self })
    }
}

impl ExportLine<'_> {
    /// A line with nothing but the labels that `receipt` calls for.
    pub(crate) fn labels(receipt: &Receipt) -> Self {
        Self {
            task: receipt.task.as_ref().map(|entry| entry.task.clone()),
            action: receipt.action.as_ref().map(|action| action.id.clone()),
            state: receipt.action.as_ref().map(|action| action.state),
            event: receipt.event.as_ref().map(|event| event.kind),
            ..Self::default()
        }
    }

    pub(crate) fn is_labelled_as(&self, other: &Self) -> bool {
        self.task == other.task && self.action == other.action && self.state == other.state && self.event == other.event
    }

    /// The body of a line that holds a checkpoint and nothing else.
    pub(crate) fn only_checkpoint(&self) -> Option<&str> {
        let has_receipt = self.receipt.is_some() || self.payload.is_some();
        let has_placement = self.resumed.is_some() || self.continued.is_some() || self.inclusion.is_some();
        let has_labels = !self.is_labelled_as(&Self::default());
        // No signature would cover these, and a reader of the file could take them for verified.
        if has_receipt || has_placement || has_labels {
            return None;
        }
        self.checkpoint.map(RawValue::get)
    }
}
