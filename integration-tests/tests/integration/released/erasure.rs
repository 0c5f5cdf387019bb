//! What 7648ace stored can be erased and archived like anything else.

use std::collections::BTreeMap;
use std::fs;

use remit_client::Trees;
use remit_types::outcome::ReasonCode::{DuplicateAction, InvalidContract};
use remit_types::outcome::State;
use remit_types::time::Period;

use super::snapshot::{HALF_APPROVED, PAID_IN_LOWER_CASE, READ, Snapshot, UNKNOWN, WAITING};
use crate::support::command::{remit, run};
use crate::support::tables::{count_rows, erasable_rows};
use crate::support::{Database, assert_denied, assert_state, wait_until};

on_both_ledgers!(nothing_stays_of_what_a_release_stored_once_it_is_erased, a_released_log_can_be_archived);

async fn nothing_stays_of_what_a_release_stored_once_it_is_erased(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let env = &snapshot.env;
    let url = &env.ledger_url;
    let operator = env.client("compliance").await;
    let stored = erasable_rows(url).await;
    for table in ["actions", "labels", "objects", "precedents", "provenance", "terms", "usage", "votes", "waiting"] {
        assert!(stored.contains_key(table), "the sample has no {table}");
    }

    let read = &snapshot.action(READ).task.task;
    env.router.end_task(read, false, None).await.unwrap();
    operator.erase(&Trees::Of(read.clone()), "asked", drop).await.unwrap();
    assert_eq!(count_rows(url, &format!("usage WHERE meter LIKE '{read}%'")).await, 0);
    let later = snapshot.new_task().await;
    assert_eq!(env.budget_left(&later, "budgets.payments_per_day.sum_amount").await, "18800.00 GBP");

    env.system
        .put(&format!("/by-key/{}", snapshot.action(UNKNOWN).key.as_ref().unwrap()), serde_json::json!({"id": "a"}));
    env.clock.advance(Period::minutes(10));
    assert_state(&snapshot.final_outcome(UNKNOWN).await, State::Committed);
    env.clock.advance(Period::days(2));
    for name in [WAITING, HALF_APPROVED] {
        assert_state(&snapshot.final_outcome(name).await, State::Denied);
    }
    for review in operator.reviews().await.unwrap() {
        operator.close_review(&review.review, "seen").await.unwrap();
    }
    let done = operator.erase(&Trees::OlderThan(Period::default(), None), "retention", drop).await.unwrap();
    assert_eq!(done.unfinished, 0);
    wait_until("the spent votes are gone", async || count_rows(url, "votes").await == 0).await;
    assert_eq!(erasable_rows(url).await, BTreeMap::new());
    assert_eq!(count_rows(url, "usage").await + count_rows(url, "members").await, 0);

    assert!(env.verifies(&env.export().await));
    let again = snapshot.pay(&snapshot.new_task().await, snapshot.action(PAID_IN_LOWER_CASE).invoice(), "300").await;
    assert_denied(&again, DuplicateAction);
}

async fn a_released_log_can_be_archived(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let env = &snapshot.env;
    let command = async |words: &str| {
        let args = Vec::from_iter(words.split(' ').chain(["--state", "state", "--as", "compliance"]));
        let mut command = remit(env.folder.path(), &args);
        command.env("REMIT_DATABASE", &env.ledger_url);
        run(command).await.exits(0)
    };
    command("receipts archive --older-than 0s --to old.jsonl --reason retention --yes").await.says("archived 29 ");

    // The command goes by the real time, by which the sample's tasks have ended. Their identities outlive them.
    assert_denied(&snapshot.repeat(PAID_IN_LOWER_CASE).await, InvalidContract);
    let again = snapshot.pay(&snapshot.new_task().await, snapshot.action(PAID_IN_LOWER_CASE).invoice(), "300").await;
    assert_denied(&again, DuplicateAction);
    fs::write(env.folder.path().join("new.jsonl"), command("receipts export").await.stdout).unwrap();
    command("receipts verify old.jsonl new.jsonl").await.says("verified 32 receipts of released");
}
