//! What 7648ace stored can be erased and archived like anything else.

use std::collections::BTreeMap;
use std::fs;

use remit_client::Trees;
use remit_contract::ReasonCode::{DuplicateAction, InvalidContract};
use remit_contract::{Period, State};

use super::sample::{HALF_APPROVED, PAID_IN_LOWER_CASE, READ, Sample, UNKNOWN, WAITING};
use crate::support::command::{remit, run};
use crate::support::tables::{count, erasable_rows};
use crate::support::{Database, assert_denied, assert_state, eventually};

on_both_ledgers!(nothing_stays_of_what_a_release_stored_once_it_is_erased, a_released_log_can_be_archived);

async fn nothing_stays_of_what_a_release_stored_once_it_is_erased(database: Database) {
    let sample = Sample::open(database).await;
    let world = &sample.world;
    let url = &world.ledger_url;
    let operator = world.client("compliance").await;
    let stored = erasable_rows(url).await;
    for table in ["actions", "labels", "objects", "precedents", "provenance", "terms", "usage", "votes", "waiting"] {
        assert!(stored.contains_key(table), "the sample has no {table}");
    }

    let read = &sample.work(READ).task.task;
    world.router.end_task(read, false, None).await.unwrap();
    operator.erase(&Trees::Of(read.clone()), "asked", drop).await.unwrap();
    assert_eq!(count(url, &format!("usage WHERE meter LIKE '{read}%'")).await, 0);
    let later = sample.new_task().await;
    assert_eq!(world.left(&later, "budgets.payments_per_day.sum_amount").await, "18800.00 GBP");

    world.desk.put(&format!("/by-key/{}", sample.work(UNKNOWN).key.as_ref().unwrap()), serde_json::json!({"id": "a"}));
    world.clock.advance(Period::minutes(10));
    assert_state(&sample.settled(UNKNOWN).await, State::Committed);
    world.clock.advance(Period::days(2));
    for name in [WAITING, HALF_APPROVED] {
        assert_state(&sample.settled(name).await, State::Denied);
    }
    for review in operator.reviews().await.unwrap() {
        operator.close_review(&review.review, "seen").await.unwrap();
    }
    let done = operator.erase(&Trees::OlderThan(Period::default(), None), "retention", drop).await.unwrap();
    assert_eq!(done.unfinished, 0);
    eventually("the spent votes are gone", async || (count(url, "votes").await == 0).then_some(())).await;
    assert_eq!(erasable_rows(url).await, BTreeMap::new());
    assert_eq!(count(url, "usage").await + count(url, "members").await, 0);

    assert!(world.verifies(&world.export().await));
    let again = sample.pay(&sample.new_task().await, sample.work(PAID_IN_LOWER_CASE).invoice(), "300").await;
    assert_denied(&again, DuplicateAction);
}

async fn a_released_log_can_be_archived(database: Database) {
    let sample = Sample::open(database).await;
    let world = &sample.world;
    let command = async |words: &str| {
        let words = Vec::from_iter(words.split(' ').chain(["--state", "state", "--as", "compliance"]));
        let mut command = remit(world.folder.path(), &words);
        command.env("REMIT_DATABASE", &world.ledger_url);
        run(command).await.exits(0)
    };
    command("receipts archive --older-than 0s --to old.jsonl --reason retention --yes").await.says("archived 29 ");

    // The command goes by the real time, by which the sample's tasks have ended. Their identities outlive them.
    assert_denied(&sample.repeat(PAID_IN_LOWER_CASE).await, InvalidContract);
    let again = sample.pay(&sample.new_task().await, sample.work(PAID_IN_LOWER_CASE).invoice(), "300").await;
    assert_denied(&again, DuplicateAction);
    fs::write(world.folder.path().join("new.jsonl"), command("receipts export").await.stdout).unwrap();
    command("receipts verify old.jsonl new.jsonl").await.says("verified 32 receipts of released");
}
