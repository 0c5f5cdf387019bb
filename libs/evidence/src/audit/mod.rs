//! The offline check of an export, line by line, in bounded memory.

mod chains;
mod error;
mod prover;

use remit_contract::Digest;
use serde::Serialize;

use self::chains::Chains;
pub use self::error::AuditError;
pub use self::prover::{Prover, Survey};
use crate::export::Line;
use crate::{
    Archived, Checkpoint, Event, EventKind, Inclusion, Keyring, MerkleLog, Payload, PublicKey, Receipt, Service,
    checkpoint, receipt,
};

type Result<T> = std::result::Result<T, AuditError>;

#[derive(Debug)]
pub struct Audit<'a> {
    keyring: &'a Keyring,
    extent: Extent,
    /// The checkpoints from elsewhere that are still to be met, the largest first.
    kept: Vec<Checkpoint>,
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
enum Extent {
    Whole(MerkleLog, Chains),
    /// The last leaf so far, and the size and root that every proof has led to.
    Excerpt(Option<(i64, (i64, Digest))>),
}

#[derive(Debug, Serialize)]
pub struct AuditReport {
    pub receipts: i64,
    /// The receipts before those, which are in archives that were not given.
    pub skipped: i64,
    pub without_payload: u64,
    /// Each time that an operator accepted that records were, or may have been, lost.
    pub restores: Vec<Event>,
    pub checkpoint: Checkpoint,
}

impl<'a> Audit<'a> {
    /// For an export that must hold every receipt, or for archives and an export, one after the other.
    pub fn new(keyring: &'a Keyring) -> Self {
        let extent = Extent::Whole(MerkleLog::default(), Chains::default());
        Self {
            keyring,
            extent,
            kept: Vec::new(),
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

    /// For a stretch of the log, without the archives before it. It passes over kept checkpoints from before its start.
    pub fn of_stretch(keyring: &'a Keyring) -> Self {
        Self { may_start_late: true, ..Self::new(keyring) }
    }

    /// For some receipts, each with its proof. That shows they are in the log, and nothing about any others.
    pub fn of_excerpt(keyring: &'a Keyring) -> Self {
        Self { extent: Extent::Excerpt(None), ..Self::new(keyring) }
    }

    /// Also requires that the log is, or has grown from, the one that each of `kept` fixes. An excerpt must be
    /// proved against any one of them.
    pub fn against(mut self, mut kept: Vec<Checkpoint>) -> Self {
        kept.sort_by_key(|checkpoint| -checkpoint.size);
        self.kept = kept;
        self
    }

    pub fn check_line(&mut self, text: &str) -> Result<()> {
        self.last_line_lacked_its_payload = false;
        if let Some(archived) = Archived::from_line(text) {
            return self.start_after(archived);
        }
        let line: Line<'_> = serde_json::from_str(text)?;
        self.meet_kept()?;
        match (line.receipt, line.checkpoint) {
            _ if self.checkpoint.is_some() => Err(AuditError::Trailing),
            (Some(body), None) => self.check_receipt(&line, body.get()),
            _ => self.check_checkpoint(self.keyring.read_checkpoint(text)?),
        }
    }

    /// The leaf of the line that was checked last, if that is a receipt which came without its payload. Not for an excerpt.
    pub fn leaf_without_payload(&self) -> Option<i64> {
        self.last_line_lacked_its_payload.then(|| self.skipped + self.receipts - 1)
    }

    pub fn finish(self) -> Result<AuditReport> {
        let checkpoint = self.checkpoint.ok_or(AuditError::NoCheckpoint)?;
        let is_met = |kept: &Checkpoint| (kept.size, kept.root) == (checkpoint.size, checkpoint.root);
        match (&self.extent, self.kept.iter().find(|kept| !is_met(kept))) {
            (Extent::Whole(..), Some(kept)) => Err(AuditError::Behind { kept: kept.size, found: checkpoint.size }),
            (Extent::Whole(_, chains), None) if !chains.are_whole() => Err(AuditError::BrokenChain),
            (Extent::Excerpt(_), Some(_)) if !self.kept.iter().any(is_met) => Err(AuditError::OtherCheckpoint),
            _ => {
                let Self { receipts, skipped, without_payload, restores, .. } = self;
                Ok(AuditReport { receipts, skipped, without_payload, restores, checkpoint })
            }
        }
    }

    /// Begins a file that comes after an archive.
    fn start_after(&mut self, archived: Archived) -> Result<()> {
        let is_first_line = self.receipts == 0 && self.checkpoint.is_none() && !self.is_after_archive;
        self.is_after_archive = true;
        let (log, chains, start) = match (&mut self.extent, archived.log) {
            (Extent::Whole(log, chains), Some(start)) => (log, chains, start),
            (Extent::Whole(..), None) => return Err(AuditError::IsExcerpt),
            (Extent::Excerpt(_), Some(_)) => return Err(AuditError::NoProof),
            (Extent::Excerpt(_), None) if is_first_line => return Ok(()),
            (Extent::Excerpt(_), None) => return Err(AuditError::Trailing),
        };
        if !start.is_well_formed() {
            return Err(AuditError::OtherLog);
        }
        if is_first_line {
            if !self.may_start_late {
                return Err(AuditError::Archived(start.size()));
            }
            self.skipped = start.size();
            self.kept.retain(|kept| kept.size >= start.size());
            *log = start;
            return Ok(());
        }
        if self.checkpoint.take().is_none() {
            return Err(AuditError::CutShort);
        }
        if !chains.are_whole() {
            return Err(AuditError::BrokenChain);
        }
        require_to_follow(log, &start)
    }

    fn meet_kept(&mut self) -> Result<()> {
        let Extent::Whole(log, _) = &self.extent else { return Ok(()) };
        while let Some(kept) = self.kept.pop_if(|kept| kept.size == log.size()) {
            if kept.root != log.root() {
                return Err(AuditError::Rewritten(kept.at));
            }
        }
        Ok(())
    }

    fn check_receipt(&mut self, line: &Line<'_>, body: &str) -> Result<()> {
        let receipt: Receipt = serde_json::from_str(body)?;
        self.keyring.require_signed(&receipt.key, &receipt.deployment, receipt::PURPOSE, body, &line.signature)?;
        if !line.is_labelled_as(&Line::labels(&receipt)) {
            return Err(AuditError::Labels);
        }
        match line.payload {
            Some(payload) if Payload::digest(payload.get()) != receipt.payload => return Err(AuditError::Payload),
            Some(_) => {}
            None => self.without_payload += 1,
        }
        self.last_line_lacked_its_payload = line.payload.is_none();
        self.receipts += 1;
        if receipt.event.as_ref().is_some_and(|event| event.kind == EventKind::RestoreAccepted) {
            self.restores.extend(receipt.event.clone());
        }
        match (&mut self.extent, &line.inclusion) {
            (Extent::Whole(log, chains), None) => {
                // Which chains go on is not known when an archive is written, so only the root ties the files together.
                let is_resumed = self.is_after_archive && line.resumed == Some(true);
                let previous = if is_resumed { None } else { receipt.previous };
                if !chains.add(previous, (line.continued == Some(true)).then(|| Receipt::link(body))) {
                    return Err(AuditError::Chain(receipt.chain().to_owned()));
                }
                log.push(body.as_bytes());
                Ok(())
            }
            (Extent::Excerpt(last), Some(inclusion)) => include(last, inclusion, body),
            (Extent::Whole(..), Some(_)) => Err(AuditError::IsExcerpt),
            (Extent::Excerpt(_), None) => Err(AuditError::NoProof),
        }
    }

    fn check_checkpoint(&mut self, checkpoint: Checkpoint) -> Result<()> {
        let (size, root) = match &self.extent {
            Extent::Whole(log, _) => (log.size(), log.root()),
            Extent::Excerpt(last) => last.map_or((checkpoint.size, checkpoint.root), |(_, log)| log),
        };
        if checkpoint.size != size {
            return Err(AuditError::Count { covered: checkpoint.size, found: size });
        }
        if checkpoint.root != root {
            return Err(AuditError::Root);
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
        let line: Line<'_> = serde_json::from_str(text)?;
        let body = line.only_checkpoint().ok_or(AuditError::Unrecognised)?;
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
            return Err(AuditError::Stranger(self.deployment().to_owned()));
        }
        key.has_signed(purpose, body, signature).then_some(()).ok_or(AuditError::Signature)
    }
}

/// `start` is what a file says that it comes after, and `log` what did come before it.
fn require_to_follow(log: &MerkleLog, start: &MerkleLog) -> Result<()> {
    if start.size() != log.size() {
        return Err(AuditError::Gap { starts_after: start.size(), found: log.size() });
    }
    if start != log {
        return Err(AuditError::OtherLog);
    }
    Ok(())
}

fn include(last: &mut Option<(i64, (i64, Digest))>, inclusion: &Inclusion, body: &str) -> Result<()> {
    let log = (inclusion.size, inclusion.root(body.as_bytes()).ok_or(AuditError::Proof)?);
    match last.replace((inclusion.leaf, log)) {
        Some((leaf, earlier)) if leaf >= inclusion.leaf || earlier != log => Err(AuditError::Proof),
        _ => Ok(()),
    }
}
