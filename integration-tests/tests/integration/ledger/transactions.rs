//! Decisions that share a transaction.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use remit_contract::budget::charge::Charge;
use remit_contract::budget::limit::BudgetLimit;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::allowance::Dimension;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::names::Tenant;

use crate::support::database::query_column;
use crate::support::{Database, TestEnv};

on_both_ledgers!(
    each_decision_sees_the_ones_before_it_and_a_failed_one_leaves_nothing,
    one_that_cannot_be_written_does_not_fail_the_others,
    a_plan_that_says_too_little_changes_no_answer,
);

/// A task, and a counter of its own that nothing else uses.
async fn counter(env: &TestEnv) -> (Lineage, BudgetLimit) {
    let lineage = env.ledger.lineage(None, &env.open_task().await.task).await.unwrap().unwrap();
    let limit = BudgetScope::of_task(lineage.task()).limit(Dimension::Rows, None);
    (lineage, limit)
}

fn plan(lineage: &Lineage, limit: &BudgetLimit) -> Plan {
    Plan::shared_within(&Tenant::default()).locking([Lock::tree(lineage)]).reading(ReadSet::default().readings([limit]))
}

/// Adds `amount`, and gives what was there before.
async fn add(
    env: &TestEnv,
    plan: Plan,
    lineage: &Lineage,
    limit: &BudgetLimit,
    amount: i64,
) -> Result<i64, LedgerError> {
    let lineage = lineage.clone();
    let charges = [Charge::of(limit.clone(), amount)];
    let added = env.ledger.transact(plan, move |ledger| {
        let before = ledger.usage(&charges)?.used_of(&charges[0].budget_limit);
        ledger.spend(&lineage, &charges)?;
        if amount == 13 { Err(LedgerError::Unreadable("unlucky".to_owned())) } else { Ok(before) }
    });
    Ok(added.await?.into_inner())
}

async fn each_decision_sees_the_ones_before_it_and_a_failed_one_leaves_nothing(database: Database) {
    let env = TestEnv::refunds(database).await;
    let (lineage, limit) = counter(&env).await;
    let amounts = (0..100).map(|turn| if turn % 10 == 5 { 13 } else { 1 });
    let seen = join_all(amounts.map(|amount| add(&env, plan(&lineage, &limit), &lineage, &limit, amount))).await;
    assert_eq!(Vec::from_iter(seen.into_iter().flatten()), Vec::from_iter(0..90));

    let effects = Arc::new(Mutex::new(Vec::new()));
    let decide = |turn: usize| {
        let effects = effects.clone();
        env.ledger.transact(plan(&lineage, &limit), move |ledger| {
            let effects = effects.clone();
            ledger.after_commit(move || effects.lock().unwrap().push(turn));
            if turn == 7 { Err(LedgerError::OnHold) } else { Ok(ledger.now()) }
        })
    };
    let times =
        BTreeSet::from_iter(join_all((0..50).map(decide)).await.into_iter().flatten().map(|time| time.into_inner()));
    assert!(times.len() <= 5, "50 decisions took {} transactions", times.len());
    assert_eq!(*effects.lock().unwrap(), Vec::from_iter((0..50).filter(|turn| *turn != 7)));
}

async fn one_that_cannot_be_written_does_not_fail_the_others(database: Database) {
    let env = TestEnv::refunds(database).await;
    let (lineage, limit) = counter(&env).await;
    // The table refuses a count this large.
    let amounts = (0..20).map(|turn| if turn == 9 { 5_000_000_000_000_000_000 } else { 1 });
    let seen = join_all(amounts.map(|amount| add(&env, plan(&lineage, &limit), &lineage, &limit, amount))).await;
    assert!(matches!(seen[9], Err(LedgerError::Database(_))), "{:?}", seen[9]);
    assert_eq!(Vec::from_iter(seen.into_iter().flatten()), Vec::from_iter(0..19));
    assert_eq!(query_column(&env.ledger_url, "SELECT CAST(used AS TEXT) FROM usage").await, ["19"]);
}

async fn a_plan_that_says_too_little_changes_no_answer(database: Database) {
    let env = TestEnv::refunds(database).await;
    let (lineage, limit) = counter(&env).await;
    // Half go past the queue, so that only the database's lock keeps them apart.
    let empty = |turn| if turn % 2 == 0 { Plan::alone() } else { Plan::shared_within(&Tenant::default()) };
    let seen = join_all((0..40).map(|turn| add(&env, empty(turn), &lineage, &limit, 1))).await;
    assert_eq!(BTreeSet::from_iter(seen.into_iter().map(Result::unwrap)), BTreeSet::from_iter(0..40));
}
