//! What operators and auditors do.

mod archives;
mod commands;
mod erasure;
mod interventions;
mod log;
mod restore;
mod tenants;

use remit_client::ClientError;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(answer: Result<T, ClientError>, words: &str) {
    assert!(answer.as_ref().is_err_and(|error| error.to_string().contains(words)), "{answer:?}");
}
