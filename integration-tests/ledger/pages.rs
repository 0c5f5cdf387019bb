//! Lists and exports are paged by bytes, and lose nothing for it.

use remit_client::ActionQuery;
use remit_contract::State;
use remit_ledger::ActionFilter;
use serde_json::json;

use crate::support::{Database, Files, World, assert_state};

on_both_ledgers!(a_page_holds_few_large_results_and_the_whole_holds_them_all);

async fn a_page_holds_few_large_results_and_the_whole_holds_them_all(database: Database) {
    let files = Files::refunds()
        .replace("returns: {fields: [message]}", "returns: {fields: [message], max_bytes: 2000000}")
        .replace("budget: {calls: 3}", "budget: {calls: 5}");
    let world = World::start(database, &files).await;
    let task = world.open().await;
    world.desk.put("/tickets/T-1", json!({"message": "long ".repeat(250_000)}));
    for _ in 0..5 {
        assert_state(&world.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, State::Committed);
    }

    let filter = ActionFilter { states: vec![State::Committed], tenants: None, task: None, before: None, action: None };
    assert_eq!(world.ledger.actions(&filter).await.unwrap().len(), 2);
    assert_eq!(world.ledger.receipts_at(1..6, None).await.unwrap().len(), 2);

    let query = ActionQuery { states: vec![State::Committed], ..ActionQuery::default() };
    assert_eq!(world.client("operator").await.actions(&query, 100).await.unwrap().len(), 5);
    assert_eq!(world.states().await, ["committed"; 5]);
}
