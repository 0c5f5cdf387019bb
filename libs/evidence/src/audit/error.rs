//! Why an export does not verify.

use remit_contract::Timestamp;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error("it is neither a receipt nor a checkpoint: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it is not a checkpoint")]
    Unrecognised,
    #[error("it was not signed by an executor of the deployment `{0}`. Is this the right keyring?")]
    Stranger(String),
    #[error("its signature does not match: it was changed after it was signed")]
    Signature,
    #[error("its labels differ from what was signed")]
    Labels,
    #[error("its payload differs from the one that was signed for")]
    Payload,
    #[error("it does not follow the last receipt of {0}: one is missing, repeated or out of order")]
    Chain(String),
    #[error("some task's chain of receipts is broken: one is missing or repeated")]
    BrokenChain,
    #[error("the checkpoint covers {covered} receipts, and {found} come before it")]
    Count { covered: i64, found: i64 },
    #[error("the checkpoint does not match the receipts before it: they were reordered or replaced")]
    Root,
    #[error(
        "it comes after the checkpoint, which does not cover it. Name any archives oldest first, and each once. \
         After a restore, leave out those that were made since the backup"
    )]
    Trailing,
    #[error(
        "the log's first {0} receipts are not here, since they have been archived. Name their archives before it, \
         oldest first. To check only what it holds, pass --partial"
    )]
    Archived(i64),
    #[error(
        "it starts after receipt {starts_after}, and the files before it end with receipt {found}: an archive is \
         missing, repeated or out of order"
    )]
    Gap { starts_after: i64, found: i64 },
    #[error("it does not go on from the receipts before it: it was changed, or is of another log")]
    OtherLog,
    #[error("the file before it has no checkpoint at its end, so it was cut short")]
    CutShort,
    #[error("they do not hold all that the checkpoint covers. Name the later archives too, and then an export")]
    OutOfReach,
    #[error("there is no checkpoint at the end, so receipts may be missing. Export again")]
    NoCheckpoint,
    #[error(
        "the receipts before it are not those that the checkpoint of {0} fixed: the log was rewritten, or \
         restored from a backup. Without --checkpoint, `verify` says whether an operator has accepted a restore"
    )]
    Rewritten(Timestamp),
    #[error(
        "it has {found} receipts, and a checkpoint covers {kept}. Unless it is the older of the two, some are lost"
    )]
    Behind { kept: i64, found: i64 },
    #[error("this is an excerpt, which cannot show that nothing is missing. To check what it holds, pass --excerpt")]
    IsExcerpt,
    #[error("it has no inclusion proof. For a whole export, leave out --excerpt")]
    NoProof,
    #[error("its inclusion proof does not put it after the receipts before it, in the same log")]
    Proof,
    #[error("it is proved against another checkpoint. Ask for it again with the same --checkpoint")]
    OtherCheckpoint,
}
