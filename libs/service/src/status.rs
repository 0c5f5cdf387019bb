//! Where errors become statuses. The cause goes to the log, and the caller hears only which part failed.

use std::fmt::Display;

use remit_identity::openid::jwt::JwtError;
use tonic::Status;

/// Turns an internal error into `UNAVAILABLE`, and logs its cause.
pub trait OrUnavailable<T> {
    /// `what` finishes the sentence "Remit could not …".
    fn or_unavailable(self, what: &str) -> Result<T, Status>;
}

impl<T, E: Display> OrUnavailable<T> for Result<T, E> {
    fn or_unavailable(self, what: &str) -> Result<T, Status> {
        self.map_err(|error| unavailable(what, error))
    }
}

/// `what` finishes the sentence "Remit could not …".
pub fn unavailable(what: &str, error: impl Display) -> Status {
    tracing::warn!(%error, "could not {what}");
    Status::unavailable(format!(
        "Remit could not {what}. The same request may be sent again. Remit's log has the cause"
    ))
}

/// As [`unavailable`], unless the failure `is_lasting`: then no caller is invited to try again.
pub fn failed(what: &str, error: impl Display, is_lasting: bool) -> Status {
    if !is_lasting {
        return unavailable(what, error);
    }
    tracing::warn!(%error, "could not {what}");
    Status::failed_precondition(format!(
        "Remit could not {what}, and cannot until a person mends its settings. Do not send this again. Remit's log has \
         the cause"
    ))
}

/// For a call that was handed to `whom`, and so may have run.
pub fn no_answer(whom: &str, error: impl Display) -> Status {
    tracing::warn!(%error, "could not get an answer from {whom}");
    Status::unavailable(format!(
        "Remit could not get an answer from {whom}, so this may or may not have run. If running it twice would do \
         harm, check first. Remit's log has the cause"
    ))
}

/// For a token that was not accepted. Its caller is told to try again if the token could not be judged.
pub fn refuse_token(error: JwtError) -> Status {
    match error {
        JwtError::KeysUnavailable => unavailable("fetch the keys of this token's provider", error),
        JwtError::Invalid(_) | JwtError::UnlistedKey => Status::unauthenticated(error.to_string()),
    }
}
