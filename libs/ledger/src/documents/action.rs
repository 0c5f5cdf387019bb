//! An action's document. Its types are its own, so that no change to the code's types can change what is stored.
//!
//! Format 1 is JSON that holds the whole action. Format 2 is the same under Zstandard, with `action.dictionary`. It
//! leaves out what the row's columns say, and the entry and the payload wherever a receipt holds those.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{self, Read};

use remit_contract::budget::charge::{ActualUsage, Charge, Exposure};
use remit_contract::budget::limit::{BudgetLimit, CounterKey};
use remit_contract::decision::OnceKey;
use remit_contract::decision::ReconcileQuery;
use remit_contract::decision::ResultLimits;
use remit_contract::task::prior_action::ModelInfluence;
use remit_contract::terms::allowance::Dimension;
use remit_evidence::receipt::{ActionEntry, Payload, Receipt};
use remit_types::digest::Digest;
use remit_types::money::Currency;
use remit_types::names::{ActionId, TaskId, Tenant, ToolName};
use remit_types::time::{Period, Timestamp};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use zstd::bulk::Compressor;

use crate::action::{ActionRecord, ReservationRecord};
use crate::error::{LedgerError, Result};

pub(crate) const FORMAT: i64 = 2;
/// Higher ones take longer, and gain almost nothing on a document of this size.
const COMPRESSION_LEVEL: i32 = 3;
/// The words that most documents have. It is part of format 2, and must never change.
const DICTIONARY: &[u8] = include_bytes!("action.dictionary");

/// An action's row, with the receipt that it points to.
pub(crate) struct ActionColumns {
    pub(crate) id: ActionId,
    pub(crate) task: TaskId,
    pub(crate) root: TaskId,
    pub(crate) tenant: Tenant,
    pub(crate) format: i64,
    pub(crate) document: Vec<u8>,
    pub(crate) receipt: Option<Receipt>,
    pub(crate) payload: Option<Payload>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct Document<'a> {
    proposed_at: Timestamp,
    proposal: Digest,
    tree_fingerprint: Option<Digest>,
    entry: Option<Cow<'a, ActionEntry>>,
    payload: Option<Cow<'a, Payload>>,
    repeat_until: Option<Timestamp>,
    refused: bool,
    pending: Vec<StoredCharge>,
    reserved: Option<StoredReservation<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct StoredReservation<'a> {
    tool: ToolName,
    charges: Vec<StoredCharge>,
    room: StoredResultLimits,
    identity: Option<StoredIdentity>,
    claim: Option<Digest>,
    objects: Cow<'a, [Digest]>,
    influence: StoredInfluence,
    send_by: Timestamp,
    spent: StoredSpent,
    queries: Cow<'a, [ReconcileQuery]>,
    query_kind: Option<Digest>,
    is_acknowledged: bool,
    open_since: Option<Timestamp>,
    answer_kept_until: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
struct StoredCharge {
    gauge: StoredBudgetLimit,
    amount: i64,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    members: BTreeSet<Digest>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct StoredBudgetLimit {
    meter: String,
    place: String,
    dimension: Dimension,
    currency: Option<Currency>,
    limit: Option<i64>,
    window: Option<Period>,
}

#[derive(Serialize, Deserialize)]
struct StoredResultLimits {
    fields: BTreeSet<String>,
    rows: i64,
    bytes: i64,
    time: Period,
    is_narrowed: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    counts_nested_records: bool,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct StoredIdentity {
    digest: Digest,
    held_for: Option<Period>,
}

#[derive(Serialize, Deserialize)]
struct StoredInfluence {
    tainted: bool,
    pinned: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredSpent {
    rows: i64,
    bytes_read: i64,
    time: Period,
    exposure: Exposure,
}

/// Encodes an action's document in the current format.
pub(crate) fn encode(record: &ActionRecord, is_in_receipt: bool) -> Result<Vec<u8>> {
    let reserved = record.reserved.as_ref().map(StoredReservation::from);
    let document = Document {
        proposed_at: record.proposed_at,
        proposal: record.proposal,
        tree_fingerprint: record.tree_fingerprint,
        entry: (!is_in_receipt).then_some(Cow::Borrowed(&record.entry)),
        payload: (!is_in_receipt).then_some(Cow::Borrowed(&record.payload)),
        repeat_until: record.repeat_until,
        refused: record.refused,
        pending: record.pending.iter().map(Into::into).collect(),
        reserved: if record.state().had_effect() {
            reserved.map(StoredReservation::without_settled_parts)
        } else {
            reserved
        },
    };
    compress(&serde_json::to_vec(&document)?).map_err(LedgerError::unreadable)
}

/// Decodes a document of any format, and joins it with its row and its receipt.
pub(crate) fn decode(columns: ActionColumns) -> Result<ActionRecord> {
    let json = match columns.format {
        1 => columns.document,
        2 => decompress(&columns.document).map_err(LedgerError::unreadable)?,
        other => return Err(LedgerError::unreadable(format!("an action has format {other}"))),
    };
    let document: Document<'_> = serde_json::from_slice(&json)?;
    let lacks_its_receipt = || LedgerError::unreadable(format!("the receipt of {} is missing", columns.id));
    let payload = document.payload.map(Cow::into_owned).or(columns.payload).ok_or_else(lacks_its_receipt)?;
    // The row points at its receipt by sequence alone, so one that is about another action counts as missing.
    let signed = match columns.receipt.and_then(|receipt| receipt.action) {
        Some(entry) if entry.id == columns.id => {
            Some(ActionEntry { budgets: Vec::new(), ..entry.with_agent_text(Some(&payload)) })
        }
        _ => None,
    };
    Ok(ActionRecord {
        entry: document.entry.map(Cow::into_owned).or(signed).ok_or_else(lacks_its_receipt)?,
        payload,
        task: columns.task,
        root: columns.root,
        tenant: columns.tenant,
        proposed_at: document.proposed_at,
        proposal: document.proposal,
        tree_fingerprint: document.tree_fingerprint,
        repeat_until: document.repeat_until,
        refused: document.refused,
        pending: document.pending.into_iter().map(Into::into).collect(),
        reserved: document.reserved.map(Into::into),
    })
}

/// Setting a compressor up takes longer than using it, so each thread keeps one.
fn compress(json: &[u8]) -> io::Result<Vec<u8>> {
    thread_local!(static COMPRESSOR: RefCell<Option<Compressor<'static>>> = const { RefCell::new(None) });
    COMPRESSOR.with_borrow_mut(|kept| match kept {
        Some(compressor) => compressor.compress(json),
        None => kept.insert(Compressor::with_dictionary(COMPRESSION_LEVEL, DICTIONARY)?).compress(json),
    })
}

fn decompress(document: &[u8]) -> io::Result<Vec<u8>> {
    let mut json = Vec::new();
    zstd::Decoder::with_dictionary(document, DICTIONARY)?.read_to_end(&mut json)?;
    Ok(json)
}

impl StoredReservation<'_> {
    /// An action that has had its effect is never settled again. Only a replay still asks what its result could cost.
    fn without_settled_parts(mut self) -> Self {
        self.charges.retain(|charge| matches!(charge.gauge.dimension, Dimension::Rows | Dimension::BytesRead));
        Self { objects: Cow::Borrowed(&[]), identity: None, claim: None, ..self }
    }
}

impl<'a> From<&'a ReservationRecord> for StoredReservation<'a> {
    fn from(reserved: &'a ReservationRecord) -> Self {
        let ResultLimits { fields, rows, bytes, time, is_narrowed, counts_nested_records } =
            reserved.result_limits.clone();
        let ModelInfluence { tainted, pinned } = reserved.influence.clone();
        let spent = reserved.spent;
        Self {
            tool: reserved.tool.clone(),
            charges: reserved.charges.iter().map(Into::into).collect(),
            room: StoredResultLimits { fields, rows, bytes, time, is_narrowed, counts_nested_records },
            identity: reserved.once_key.map(|OnceKey { digest, held_for, .. }| StoredIdentity { digest, held_for }),
            claim: reserved.follow_key,
            objects: Cow::Borrowed(&reserved.objects),
            influence: StoredInfluence { tainted, pinned },
            send_by: reserved.send_by,
            spent: StoredSpent {
                rows: spent.rows,
                bytes_read: spent.bytes_read,
                time: spent.time,
                exposure: spent.exposure,
            },
            queries: Cow::Borrowed(&reserved.queries),
            query_kind: reserved.query_kind,
            is_acknowledged: reserved.is_acknowledged,
            open_since: reserved.open_since,
            answer_kept_until: reserved.answer_kept_until,
        }
    }
}

impl From<StoredReservation<'_>> for ReservationRecord {
    fn from(stored: StoredReservation<'_>) -> Self {
        let StoredResultLimits { fields, rows, bytes, time, is_narrowed, counts_nested_records } = stored.room;
        let StoredInfluence { tainted, pinned } = stored.influence;
        let spent = stored.spent;
        Self {
            tool: stored.tool,
            charges: stored.charges.into_iter().map(Into::into).collect(),
            result_limits: ResultLimits { fields, rows, bytes, time, is_narrowed, counts_nested_records },
            once_key: stored.identity.map(|identity| OnceKey::new(identity.digest, identity.held_for)),
            follow_key: stored.claim,
            objects: stored.objects.into_owned(),
            influence: ModelInfluence { tainted, pinned },
            send_by: stored.send_by,
            spent: ActualUsage {
                rows: spent.rows,
                bytes_read: spent.bytes_read,
                time: spent.time,
                exposure: spent.exposure,
            },
            queries: stored.queries.into_owned(),
            query_kind: stored.query_kind,
            is_acknowledged: stored.is_acknowledged,
            open_since: stored.open_since,
            answer_kept_until: stored.answer_kept_until,
        }
    }
}

impl From<&Charge> for StoredCharge {
    fn from(charge: &Charge) -> Self {
        let BudgetLimit { counter: CounterKey(meter), place, dimension, currency, limit, window } =
            charge.budget_limit.clone();
        let gauge = StoredBudgetLimit { meter, place, dimension, currency, limit, window };
        Self { gauge, amount: charge.amount, members: charge.members.clone() }
    }
}

impl From<StoredCharge> for Charge {
    fn from(stored: StoredCharge) -> Self {
        let StoredBudgetLimit { meter, place, dimension, currency, limit, window } = stored.gauge;
        let gauge = BudgetLimit { counter: CounterKey(meter), place, dimension, currency, limit, window };
        Self { budget_limit: gauge, amount: stored.amount, members: stored.members }
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest as _, Sha256};

    use super::*;

    /// An editor, or a checkout that changes line endings, would make every stored action unreadable.
    #[test]
    fn the_dictionary_has_not_changed() {
        let digest = Digest(Sha256::digest(DICTIONARY).into());
        assert_eq!(digest.to_string(), "4b27c601fa5ed88f1c3625800efac320be49a8769161f8c99b4154356db687ef");
    }
}
