//! The offline check of an export, line by line, in bounded memory.

pub mod error;
pub mod prover;

mod chains;
mod signatures;

use remit_types::digest::Digest;
use serde::Serialize;

use self::chains::ChainTracker;
use self::error::{AuditError, Result};
use crate::checkpoint::Checkpoint;
use crate::export::{ArchiveHeader, ExportLine};
use crate::keyring::Keyring;
use crate::merkle::{InclusionProof, MerkleLog};
use crate::receipt::{self, Event, EventKind, Payload, Receipt};

/// Verifies an export or an excerpt. Give it each line in order, and then call [`Self::finish`].
#[derive(Debug)]
pub struct Audit<'a> {
    keyring: &'a Keyring,
    scope: AuditScope,
    /// The checkpoints from elsewhere that are still to be met, the largest first.
    unmet_checkpoints: Vec<Checkpoint>,
    may_start_late: bool,
    /// How many receipts of the log come before the first line.
    skipped: i64,
    /// The file that is being read comes after an archive.
    is_after_archive: bool,
    receipts: i64,
    without_payload: u64,
    last_line_lacked_its_payload: bool,
    restores: Vec<Event>,
    checkpoint: Option<Checkpoint>,
}

#[derive(Debug)]
enum AuditScope {
    /// Every receipt in order, from which the tree and the chains are built again.
    Whole(MerkleLog, ChainTracker),
    /// Some receipts, each with its proof. `None` before the first.
    Excerpt(Option<ProvenLeaf>),
}

/// Where an inclusion proof puts its receipt.
#[derive(Clone, Copy, Debug)]
struct ProvenLeaf {
    leaf: i64,
    log_size: i64,
    log_root: Digest,
}

/// What a successful audit has checked.
#[derive(Debug, Serialize)]
pub struct AuditReport {
    /// How many receipts were verified.
    pub receipts: i64,
    /// The receipts before those, which are in archives that were not given.
    pub skipped: i64,
    /// How many of those came without their payload.
    pub without_payload: u64,
    /// Each time that an operator accepted that records were, or may have been, lost.
    pub restores: Vec<Event>,
    /// The checkpoint at the end, which covers them.
    pub checkpoint: Checkpoint,
}

impl<'a> Audit<'a> {
    /// For an export that must hold every receipt, or for archives and an export, one after the other.
    pub fn new(keyring: &'a Keyring) -> Self {
        let scope = AuditScope::Whole(MerkleLog::default(), ChainTracker::default());
        Self {
            keyring,
            scope,
            unmet_checkpoints: Vec::new(),
            may_start_late: false,
            skipped: 0,
            is_after_archive: false,
            receipts: 0,
            without_payload: 0,
            last_line_lacked_its_payload: false,
            restores: Vec::new(),
            checkpoint: None,
        }
    }

    /// For a part of the log, without the archives before it. It passes over kept checkpoints from before its start.
    pub fn of_partial_log(keyring: &'a Keyring) -> Self {
        Self { may_start_late: true, ..Self::new(keyring) }
    }

    /// For some receipts, each with its proof. That shows they are in the log, and nothing about any others.
    pub fn of_excerpt(keyring: &'a Keyring) -> Self {
        Self { scope: AuditScope::Excerpt(None), ..Self::new(keyring) }
    }

    /// Also requires that the log is, or has grown from, the one that each of `kept` fixes. An excerpt must be
    /// proved against any one of them.
    pub fn against(mut self, mut kept: Vec<Checkpoint>) -> Self {
        kept.sort_by_key(|checkpoint| -checkpoint.size);
        self.unmet_checkpoints = kept;
        self
    }

    /// Checks the next line. After an error, the audit has failed and must not be continued.
    pub fn check_line(&mut self, text: &str) -> Result<()> {
        self.last_line_lacked_its_payload = false;
        if let Some(archived) = ArchiveHeader::from_line(text) {
            return self.start_after(archived);
        }
        let line: ExportLine<'_> = serde_json::from_str(text)?;
        self.check_kept_checkpoints()?;
        // The checkpoint does not cover anything that comes after it.
        if self.checkpoint.is_some() {
            return Err(AuditError::AfterCheckpoint);
        }
        if let Some(body) = line.receipt
            && line.checkpoint.is_none()
        {
            return self.check_receipt(&line, body.get());
        }
        self.check_checkpoint(self.keyring.read_checkpoint(text)?)
    }

    /// The leaf of the line that was checked last, if that is a receipt which came without its payload. Not for an
    /// excerpt.
    pub fn leaf_without_payload(&self) -> Option<i64> {
        self.last_line_lacked_its_payload.then(|| self.skipped + self.receipts - 1)
    }

    /// Makes the checks that need the whole input. Nothing has been shown until this succeeds.
    pub fn finish(self) -> Result<AuditReport> {
        let checkpoint = self.checkpoint.ok_or(AuditError::NoCheckpoint)?;
        let is_met = |kept: &Checkpoint| kept.size == checkpoint.size && kept.root == checkpoint.root;
        match &self.scope {
            AuditScope::Whole(_, chains) => {
                // The log has passed every smaller one on its way, so one that is left covers receipts that it lacks.
                if let Some(kept) = self.unmet_checkpoints.iter().find(|kept| !is_met(kept)) {
                    return Err(AuditError::BehindCheckpoint { kept: kept.size, found: checkpoint.size });
                }
                if !chains.are_whole() {
                    return Err(AuditError::BrokenChain);
                }
            }
            AuditScope::Excerpt(_) => {
                // Its proofs lead to one root, so it can meet only one of the checkpoints.
                if !self.unmet_checkpoints.is_empty() && !self.unmet_checkpoints.iter().any(is_met) {
                    return Err(AuditError::OtherCheckpoint);
                }
            }
        }

        let Self { receipts, skipped, without_payload, restores, .. } = self;
        Ok(AuditReport { receipts, skipped, without_payload, restores, checkpoint })
    }

    /// Begins a file that comes after an archive.
    fn start_after(&mut self, archived: ArchiveHeader) -> Result<()> {
        let is_first_line = self.receipts == 0 && self.checkpoint.is_none() && !self.is_after_archive;
        self.is_after_archive = true;
        let AuditScope::Whole(log, chains) = &mut self.scope else {
            // An excerpt is one file, and its header has no tree.
            if archived.log.is_some() {
                return Err(AuditError::NoProof);
            }
            return if is_first_line { Ok(()) } else { Err(AuditError::AfterCheckpoint) };
        };
        let start = archived.log.ok_or(AuditError::IsExcerpt)?;
        if !start.is_well_formed() {
            return Err(AuditError::OtherLog);
        }

        if is_first_line {
            if !self.may_start_late {
                return Err(AuditError::MissingArchives(start.size()));
            }
            self.skipped = start.size();
            self.unmet_checkpoints.retain(|kept| kept.size >= start.size());
            *log = start;
            return Ok(());
        }

        if self.checkpoint.take().is_none() {
            return Err(AuditError::CutShort);
        }
        if !chains.are_whole() {
            return Err(AuditError::BrokenChain);
        }
        require_continuation(log, &start)
    }

    /// Compares the log with each kept checkpoint of exactly its present size.
    fn check_kept_checkpoints(&mut self) -> Result<()> {
        let AuditScope::Whole(log, _) = &self.scope else { return Ok(()) };
        while let Some(kept) = self.unmet_checkpoints.pop_if(|kept| kept.size == log.size()) {
            if kept.root != log.root() {
                return Err(AuditError::Rewritten(kept.at));
            }
        }
        Ok(())
    }

    fn check_receipt(&mut self, line: &ExportLine<'_>, body: &str) -> Result<()> {
        let receipt: Receipt = serde_json::from_str(body)?;
        self.keyring.require_signed(&receipt.key, &receipt.deployment, receipt::PURPOSE, body, &line.signature)?;
        if !line.is_labelled_as(&ExportLine::labels(&receipt)) {
            return Err(AuditError::LabelMismatch);
        }
        if let Some(payload) = line.payload
            && Payload::digest(payload.get()) != receipt.payload
        {
            return Err(AuditError::PayloadMismatch);
        }

        self.receipts += 1;
        if line.payload.is_none() {
            self.without_payload += 1;
            self.last_line_lacked_its_payload = true;
        }
        if let Some(event) = &receipt.event
            && event.kind == EventKind::RestoreAccepted
        {
            self.restores.push(event.clone());
        }

        match &mut self.scope {
            AuditScope::Whole(log, chains) => {
                if line.inclusion.is_some() {
                    return Err(AuditError::IsExcerpt);
                }
                // Which chains go on is not known when an archive is written, so only the root ties the files together.
                let is_resumed = self.is_after_archive && line.resumed == Some(true);
                let previous = if is_resumed { None } else { receipt.previous };
                let awaited = if line.continued == Some(true) { Some(Receipt::link(body)) } else { None };
                if !chains.add(previous, awaited) {
                    return Err(AuditError::OutOfSequence(receipt.chain().to_owned()));
                }
                log.push(body.as_bytes());
            }
            AuditScope::Excerpt(last) => {
                let inclusion = line.inclusion.as_ref().ok_or(AuditError::NoProof)?;
                *last = Some(check_inclusion(*last, inclusion, body)?);
            }
        }
        Ok(())
    }

    fn check_checkpoint(&mut self, checkpoint: Checkpoint) -> Result<()> {
        let (size, root) = match &self.scope {
            AuditScope::Whole(log, _) => (log.size(), log.root()),
            AuditScope::Excerpt(Some(last)) => (last.log_size, last.log_root),
            // With no receipt, there is nothing for the checkpoint to disagree with.
            AuditScope::Excerpt(None) => (checkpoint.size, checkpoint.root),
        };
        if checkpoint.size != size {
            return Err(AuditError::CountMismatch { covered: checkpoint.size, found: size });
        }
        if checkpoint.root != root {
            return Err(AuditError::RootMismatch);
        }
        self.checkpoint = Some(checkpoint);
        Ok(())
    }
}

/// `start` is what a file says that it comes after, and `log` what did come before it.
fn require_continuation(log: &MerkleLog, start: &MerkleLog) -> Result<()> {
    if start.size() != log.size() {
        return Err(AuditError::Gap { starts_after: start.size(), found: log.size() });
    }
    if start != log {
        return Err(AuditError::OtherLog);
    }
    Ok(())
}

/// Requires that `inclusion` puts the receipt `body` after the `earlier` one, in the same log.
fn check_inclusion(earlier: Option<ProvenLeaf>, inclusion: &InclusionProof, body: &str) -> Result<ProvenLeaf> {
    let log_root = inclusion.root(body.as_bytes()).ok_or(AuditError::BadProof)?;
    let proven = ProvenLeaf { leaf: inclusion.leaf, log_size: inclusion.size, log_root };
    if let Some(earlier) = earlier {
        // Only the last proof is compared with the checkpoint, so all must lead to the same root.
        let is_same_log = proven.log_size == earlier.log_size && proven.log_root == earlier.log_root;
        if !is_same_log || proven.leaf <= earlier.leaf {
            return Err(AuditError::BadProof);
        }
    }
    Ok(proven)
}
