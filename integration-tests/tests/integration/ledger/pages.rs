//! Lists and exports are paged by bytes, and lose nothing for it.

use remit_client::ActionQuery;
use remit_ledger::reports::ActionFilter;
use remit_types::outcome::State;
use serde_json::json;

use crate::support::{BundleFiles, Database, TestEnv, assert_state};

on_both_ledgers!(a_page_holds_few_large_results_and_the_whole_holds_them_all);

async fn a_page_holds_few_large_results_and_the_whole_holds_them_all(database: Database) {
    let files = BundleFiles::refunds()
        .add("tools.read_ticket.returns.max_bytes", "2000000")
        .set("profiles.refund.tools.read_ticket.budget.calls", "5");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    env.system.put("/tickets/T-1", json!({"message": "long ".repeat(250_000)}));
    for _ in 0..5 {
        assert_state(&env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, State::Committed);
    }

    let filter = ActionFilter { states: vec![State::Committed], tenants: None, task: None, before: None, action: None };
    assert_eq!(env.ledger.actions(&filter).await.unwrap().len(), 2);
    assert_eq!(env.ledger.receipts_at(1..6, None).await.unwrap().len(), 2);

    let query = ActionQuery { states: vec![State::Committed], ..ActionQuery::default() };
    assert_eq!(env.client("operator").await.actions(&query, 100).await.unwrap().len(), 5);
    assert_eq!(env.receipt_states().await, ["committed"; 5]);
}
