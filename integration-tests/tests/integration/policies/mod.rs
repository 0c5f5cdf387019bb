//! An organisation's own policies.

mod cedar;
mod check;
mod decision_point;

use remit_types::outcome::Outcome;
use serde_json::{Value, json};

use crate::support::TestEnv;

/// What the last receipt of an action says of policies.
async fn recorded_policies(env: &TestEnv, outcome: &Outcome) -> Value {
    let actions = env.receipts().await.into_iter().map(|line| line["receipt"]["action"].clone());
    actions.rev().find(|action| action["id"] == json!(outcome.action)).unwrap()["policies"].clone()
}
