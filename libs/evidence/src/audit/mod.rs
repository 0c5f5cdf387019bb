//! The offline check of an export, line by line, in bounded memory.

pub mod error;
pub mod prover;

mod chains;

use remit_types::digest::Digest;
use serde::Serialize;

use self::chains::ChainTracker;
use self::error::AuditError;
use crate::checkpoint::{self, Checkpoint};
use crate::export::{ArchiveHeader, ExportLine};
use crate::keyring::Keyring;
use crate::keys::PublicKey;
use crate::merkle::{InclusionProof, MerkleLog};
use crate::receipt::{self, Event, EventKind, Payload, Receipt};
use crate::service::Service;

type Result<T> = std::result::Result<T, AuditError>;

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
    Whole(MerkleLog, ChainTracker),
    /// The last leaf so far, and the size and root that every proof has led to.
    Excerpt(Option<(i64, (i64, Digest))>),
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
        let extent = AuditScope::Whole(MerkleLog::default(), ChainTracker::default());
        Self {
            keyring,
            scope: extent,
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
        match (line.receipt, line.checkpoint) {
            _ if self.checkpoint.is_some() => Err(AuditError::AfterCheckpoint),
            (Some(body), None) => self.check_receipt(&line, body.get()),
            _ => self.check_checkpoint(self.keyring.read_checkpoint(text)?),
        }
    }

    /// The leaf of the line that was checked last, if that is a receipt which came without its payload. Not for an excerpt.
    pub fn leaf_without_payload(&self) -> Option<i64> {
        self.last_line_lacked_its_payload.then(|| self.skipped + self.receipts - 1)
    }

    /// Makes the checks that need the whole input. Nothing has been shown until this succeeds.
    pub fn finish(self) -> Result<AuditReport> {
        let checkpoint = self.checkpoint.ok_or(AuditError::NoCheckpoint)?;
        let is_met = |kept: &Checkpoint| (kept.size, kept.root) == (checkpoint.size, checkpoint.root);
        match (&self.scope, self.unmet_checkpoints.iter().find(|kept| !is_met(kept))) {
            (AuditScope::Whole(..), Some(kept)) => {
                Err(AuditError::BehindCheckpoint { kept: kept.size, found: checkpoint.size })
            }
            (AuditScope::Whole(_, chains), None) if !chains.are_whole() => Err(AuditError::BrokenChain),
            (AuditScope::Excerpt(_), Some(_)) if !self.unmet_checkpoints.iter().any(is_met) => {
                Err(AuditError::OtherCheckpoint)
            }
            _ => {
                let Self { receipts, skipped, without_payload, restores, .. } = self;
                Ok(AuditReport { receipts, skipped, without_payload, restores, checkpoint })
            }
        }
    }

    /// Begins a file that comes after an archive.
    fn start_after(&mut self, archived: ArchiveHeader) -> Result<()> {
        let is_first_line = self.receipts == 0 && self.checkpoint.is_none() && !self.is_after_archive;
        self.is_after_archive = true;
        let (log, chains, start) = match (&mut self.scope, archived.log) {
            (AuditScope::Whole(log, chains), Some(start)) => (log, chains, start),
            (AuditScope::Whole(..), None) => return Err(AuditError::IsExcerpt),
            (AuditScope::Excerpt(_), Some(_)) => return Err(AuditError::NoProof),
            (AuditScope::Excerpt(_), None) if is_first_line => return Ok(()),
            (AuditScope::Excerpt(_), None) => return Err(AuditError::AfterCheckpoint),
        };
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
        match line.payload {
            Some(payload) if Payload::digest(payload.get()) != receipt.payload => {
                return Err(AuditError::PayloadMismatch);
            }
            Some(_) => {}
            None => self.without_payload += 1,
        }
        self.last_line_lacked_its_payload = line.payload.is_none();
        self.receipts += 1;
        if receipt.event.as_ref().is_some_and(|event| event.kind == EventKind::RestoreAccepted) {
            self.restores.extend(receipt.event.clone());
        }
        match (&mut self.scope, &line.inclusion) {
            (AuditScope::Whole(log, chains), None) => {
                // Which chains go on is not known when an archive is written, so only the root ties the files together.
                let is_resumed = self.is_after_archive && line.resumed == Some(true);
                let previous = if is_resumed { None } else { receipt.previous };
                if !chains.add(previous, (line.continued == Some(true)).then(|| Receipt::link(body))) {
                    return Err(AuditError::OutOfSequence(receipt.chain().to_owned()));
                }
                log.push(body.as_bytes());
                Ok(())
            }
            (AuditScope::Excerpt(last), Some(inclusion)) => check_inclusion(last, inclusion, body),
            (AuditScope::Whole(..), Some(_)) => Err(AuditError::IsExcerpt),
            (AuditScope::Excerpt(_), None) => Err(AuditError::NoProof),
        }
    }

    fn check_checkpoint(&mut self, checkpoint: Checkpoint) -> Result<()> {
        let (size, root) = match &self.scope {
            AuditScope::Whole(log, _) => (log.size(), log.root()),
            AuditScope::Excerpt(last) => last.map_or((checkpoint.size, checkpoint.root), |(_, log)| log),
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

impl Keyring {
    /// Reads lines that each hold a checkpoint, which an executor of this deployment must have signed.
    pub fn read_checkpoints(&self, text: &str) -> Result<Vec<Checkpoint>> {
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
        lines.filter(|line| !line.is_empty()).map(|line| self.read_checkpoint(line)).collect()
    }

    fn read_checkpoint(&self, text: &str) -> Result<Checkpoint> {
        let line: ExportLine<'_> = serde_json::from_str(text)?;
        let body = line.only_checkpoint().ok_or(AuditError::NotACheckpoint)?;
        let checkpoint: Checkpoint = serde_json::from_str(body)?;
        self.require_signed(&checkpoint.key, &checkpoint.deployment, checkpoint::PURPOSE, body, &line.signature)?;
        Ok(checkpoint)
    }

    fn require_signed(
        &self,
        key: &PublicKey,
        deployment: &str,
        purpose: &str,
        body: &str,
        signature: &str,
    ) -> Result<()> {
        if deployment != self.deployment() || !self.lists(Service::Executor, key) {
            return Err(AuditError::UnknownSigner(self.deployment().to_owned()));
        }
        key.has_signed(purpose, body, signature).then_some(()).ok_or(AuditError::BadSignature)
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

fn check_inclusion(last: &mut Option<(i64, (i64, Digest))>, inclusion: &InclusionProof, body: &str) -> Result<()> {
    let log = (inclusion.size, inclusion.root(body.as_bytes()).ok_or(AuditError::BadProof)?);
    match last.replace((inclusion.leaf, log)) {
        Some((leaf, earlier)) if leaf >= inclusion.leaf || earlier != log => Err(AuditError::BadProof),
        _ => Ok(()),
    }
}
