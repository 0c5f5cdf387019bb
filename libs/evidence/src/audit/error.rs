//! Why an export does not verify.

use remit_types::time::Timestamp;

/// Why an export, an archive or an excerpt does not verify. In most messages, "it" is the line that was being checked.
#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    /// A line is not JSON of the export's form.
    #[error("it is neither a receipt nor a checkpoint: {0}")]
    Malformed(#[from] serde_json::Error),
    /// A line should hold a checkpoint and nothing else, and does not.
    #[error("it is not a checkpoint")]
    NotACheckpoint,
    /// A line names another deployment than this one, or a key that is not its executor's.
    #[error("it was not signed by an executor of the deployment `{0}`. Is this the right keyring?")]
    UnknownSigner(String),
    /// A signature does not verify.
    #[error("its signature does not match: it was changed after it was signed")]
    BadSignature,
    /// The unsigned copies at the front of a line differ from its receipt.
    #[error("its labels differ from what was signed")]
    LabelMismatch,
    /// A payload does not have the digest that its receipt signs.
    #[error("its payload differs from the one that was signed for")]
    PayloadMismatch,
    /// A receipt's `previous` is not the end of the chain with this name.
    #[error("it does not follow the last receipt of {0}: one is missing, repeated or out of order")]
    OutOfSequence(String),
    /// At the end of a file, some chain still waits for a receipt, or a break shows among those that were checked in
    /// sum.
    #[error("some task's chain of receipts is broken: one is missing or repeated")]
    BrokenChain,
    /// The checkpoint's size is not the number of receipts before it.
    #[error("the checkpoint covers {covered} receipts, and {found} come before it")]
    CountMismatch {
        /// The size that the checkpoint has.
        covered: i64,
        /// The size that the receipts come to.
        found: i64,
    },
    /// The checkpoint's root is not that of the receipts before it.
    #[error("the checkpoint does not match the receipts before it: they were reordered or replaced")]
    RootMismatch,
    /// A line comes after the checkpoint that should have ended the input.
    #[error(
        "it comes after the checkpoint, which does not cover it. Name any archives oldest first, and each once. \
         After a restore, leave out those that were made since the backup"
    )]
    AfterCheckpoint,
    /// The first file starts after this many archived receipts.
    #[error(
        "the log's first {0} receipts are not here, since they have been archived. Name their archives before it, \
         oldest first. To check only what it holds, pass --partial"
    )]
    MissingArchives(i64),
    /// A file does not start at the size at which the one before it ended.
    #[error(
        "it starts after receipt {starts_after}, and the files before it end with receipt {found}: an archive is \
         missing, repeated or out of order"
    )]
    Gap {
        /// The size that the file's header has.
        starts_after: i64,
        /// The size that the earlier files come to.
        found: i64,
    },
    /// A file's header is not the tree of the receipts before it.
    #[error("it does not go on from the receipts before it: it was changed, or is of another log")]
    OtherLog,
    /// A file starts before the one before it has had its checkpoint.
    #[error("the file before it has no checkpoint at its end, so it was cut short")]
    CutShort,
    /// A proof needs receipts that come after the last file.
    #[error("they do not hold all that the checkpoint covers. Name the later archives too, and then an export")]
    OutOfReach,
    /// The input ends without a checkpoint.
    #[error("there is no checkpoint at the end, so receipts may be missing. Export again")]
    NoCheckpoint,
    /// The log's root differs from that of the kept checkpoint of this time.
    #[error(
        "the receipts before it are not those that the checkpoint of {0} fixed: the log was rewritten, or \
         restored from a backup. Without --checkpoint, `verify` says whether an operator has accepted a restore"
    )]
    Rewritten(Timestamp),
    /// A kept checkpoint covers more receipts than the log has.
    #[error(
        "it has {found} receipts, and a checkpoint covers {kept}. Unless it is the older of the two, some are lost"
    )]
    BehindCheckpoint {
        /// The size that the kept checkpoint has.
        kept: i64,
        /// The size of the log.
        found: i64,
    },
    /// An excerpt was given where a whole export was expected.
    #[error("this is an excerpt, which cannot show that nothing is missing. To check what it holds, pass --excerpt")]
    IsExcerpt,
    /// A whole export was given where an excerpt was expected.
    #[error("it has no inclusion proof. For a whole export, leave out --excerpt")]
    NoProof,
    /// An inclusion proof is malformed, is out of order, or leads to another root than the others.
    #[error("its inclusion proof does not put it after the receipts before it, in the same log")]
    BadProof,
    /// An excerpt's checkpoint is none of those that were kept.
    #[error("it is proved against another checkpoint. Ask for it again with the same --checkpoint")]
    OtherCheckpoint,
}

pub(super) type Result<T> = std::result::Result<T, AuditError>;
