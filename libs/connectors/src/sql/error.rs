//! Why a statement gave no rows that can be used.

use crate::reply_reader::BodyError;

/// A failure before `COMMIT`. The transaction is undone, so it has had no effect.
#[derive(Debug, thiserror::Error)]
pub(super) enum StatementError {
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error("its statement gives more than one column named `{0}`. Name each with `AS`")]
    RepeatedColumn(String),
    #[error("its column `{0}` holds bytes that are not text")]
    NotText(String),
    #[error(transparent)]
    Body(#[from] BodyError),
    #[error("it was too slow to reach, or too busy, for the statement to be sent in time")]
    NotReadyInTime,
}
