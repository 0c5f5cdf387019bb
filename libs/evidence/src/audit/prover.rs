//! Proves one action from archives alone. It reads them twice, and keeps only that action's receipts.
//!
//! It checks no signature, so what it gives must still pass [`Audit::of_excerpt`](super::Audit::of_excerpt).

use std::collections::BTreeMap;

use remit_types::digest::Digest;
use remit_types::names::ActionId;

use super::error::{AuditError, Result};
use super::require_continuation;
use crate::export::{ArchiveHeader, ExportLine};
use crate::merkle::{InclusionProof, MerkleLog, MerkleNode, root_of};
use crate::receipt::{ActionEntry, Receipt};

/// The first reading, which finds the action's series and the last checkpoint.
#[derive(Debug)]
pub struct SeriesFinder {
    action: ActionId,
    /// The first action of its series, once it has been found.
    origin: Option<ActionId>,
    last_line: String,
}

/// The second reading, which gathers the series' receipts and the hashes that prove them.
#[derive(Debug)]
pub struct SeriesProver {
    origin: ActionId,
    /// Of the log that they are proved to be in.
    size: i64,
    log: MerkleLog,
    /// Each line with its leaf.
    found: Vec<(i64, String)>,
    /// The nodes that their proofs need. `None` until the log has reached one.
    hashes: BTreeMap<MerkleNode, Option<Digest>>,
}

impl SeriesFinder {
    /// Looks for `action`.
    pub fn of(action: ActionId) -> Self {
        Self { action, origin: None, last_line: String::new() }
    }

    /// Takes each line of each file, in order.
    pub fn read_line(&mut self, text: String) -> Result<()> {
        if let Some(entry) = entry_in(&text, &self.action)?
            && entry.id == self.action
        {
            if let Some(origin) = followed_origin(&entry) {
                self.origin = Some(origin.clone());
            } else if self.origin.is_none() {
                self.origin = Some(entry.id);
            }
        }
        self.last_line = text;
        Ok(())
    }

    /// It is a checkpoint, unless the last file was cut short.
    pub fn last_line(&self) -> &str {
        &self.last_line
    }

    /// For proofs in the log of `size` receipts. `None` if the files have no receipt of the action.
    pub fn prover(&self, size: i64) -> Option<SeriesProver> {
        let origin = self.origin.clone()?;
        Some(SeriesProver { origin, size, log: MerkleLog::default(), found: Vec::new(), hashes: BTreeMap::new() })
    }
}

impl SeriesProver {
    /// Takes the same lines as the [`SeriesFinder`] did.
    pub fn read_line(&mut self, text: String) -> Result<()> {
        if self.log.size() >= self.size {
            return Ok(());
        }
        if let Some(archived) = ArchiveHeader::from_line(&text) {
            return self.start_after(archived.log.ok_or(AuditError::IsExcerpt)?);
        }
        let line: ExportLine<'_> = serde_json::from_str(&text)?;
        let Some(body) = line.receipt else { return Ok(()) };
        let is_in_series =
            |entry: ActionEntry| entry.id == self.origin || followed_origin(&entry) == Some(&self.origin);
        if entry_in(&text, &self.origin)?.is_some_and(is_in_series) {
            let leaf = self.log.size();
            for node in InclusionProof::siblings(leaf, self.size).into_iter().flat_map(MerkleNode::covering) {
                self.hashes.entry(node).or_default();
            }
            // What lies to the left of a leaf is the peaks of the log before it.
            self.hashes.extend(self.log.peaks().map(|(node, hash)| (node, Some(hash))));
            self.found.push((leaf, text.clone()));
        }
        for (node, hash) in self.log.push(body.get().as_bytes()) {
            self.hashes.entry(node).and_modify(|wanted| *wanted = Some(hash));
        }
        Ok(())
    }

    /// The lines of an excerpt, all but its checkpoint. There are none if the log of that size is older than the
    /// action.
    pub fn finish(self) -> Result<Vec<String>> {
        let hash_of = |leaves| {
            let nodes = MerkleNode::covering(leaves).into_iter().map(|node| self.hashes.get(&node).copied().flatten());
            nodes.collect::<Option<Vec<_>>>().map(|hashes| root_of(hashes.into_iter()))
        };
        let prove = |(leaf, text): &(i64, String)| {
            let path = InclusionProof::siblings(*leaf, self.size).into_iter().map(hash_of).collect::<Option<_>>();
            let mut line: ExportLine<'_> = serde_json::from_str(text)?;
            line.inclusion =
                Some(InclusionProof { leaf: *leaf, size: self.size, path: path.ok_or(AuditError::OutOfReach)? });
            line.resumed = None;
            line.continued = None;
            Ok(serde_json::to_string(&line)?)
        };
        self.found.iter().map(prove).collect()
    }

    fn start_after(&mut self, start: MerkleLog) -> Result<()> {
        if !start.is_well_formed() {
            return Err(AuditError::OtherLog);
        }
        if self.log.size() > 0 {
            return require_continuation(&self.log, &start);
        }
        self.log = start;
        Ok(())
    }
}

/// The action of a line that names `id` anywhere. Looking for the text first saves parsing the other lines.
fn entry_in(text: &str, id: &ActionId) -> Result<Option<ActionEntry>> {
    if !text.contains(id.as_str()) {
        return Ok(None);
    }
    let line: ExportLine<'_> = serde_json::from_str(text)?;
    let receipt: Option<Receipt> = line.receipt.map(|body| serde_json::from_str(body.get())).transpose()?;
    Ok(receipt.and_then(|receipt| receipt.action))
}

/// The first action of the series, for an action that follows another.
fn followed_origin(entry: &ActionEntry) -> Option<&ActionId> {
    entry.follows.as_ref().and(entry.origin.as_ref())
}
