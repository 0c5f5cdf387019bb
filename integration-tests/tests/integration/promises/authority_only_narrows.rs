//! A new bundle can take authority from a live task, and can never add any.

use remit_types::outcome::ReasonCode::{BudgetExhausted, RuleFailed, ToolNotGranted};
use remit_types::outcome::State;
use serde_json::json;

use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(a_new_bundle_never_widens_a_live_task, a_new_bundle_can_lower_a_shared_budget_or_withdraw_a_tool);

async fn a_new_bundle_never_widens_a_live_task(database: Database) {
    let files = BundleFiles::refunds()
        .set("profiles.refund.tools.refund_payment.args.amount.max", "50")
        .set("budgets.refunds_per_day.sum_amount", "60 GBP");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let env = env.stop().await.start(&BundleFiles::refunds()).await;
    assert_denied(&env.refund(&task, "51").await, RuleFailed);
    assert_state(&env.refund(&task, "50").await, State::Committed);
    assert_denied(&env.refund(&task, "11").await, BudgetExhausted);
    assert_state(&env.refund(&env.open_task().await, "51").await, State::Committed);
}

async fn a_new_bundle_can_lower_a_shared_budget_or_withdraw_a_tool(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    assert_state(&env.refund(&task, "50").await, State::Committed);
    let narrower = BundleFiles::refunds()
        .set("budgets.refunds_per_day.sum_amount", "60 GBP")
        .set("tools.read_ticket.version", "2");
    let env = env.stop().await.start(&narrower).await;
    assert_denied(&env.refund(&task, "11").await, BudgetExhausted);
    assert_denied(&env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, ToolNotGranted);
}
