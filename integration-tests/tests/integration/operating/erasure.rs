//! Erasing tasks, and what must outlive them.

use remit_client::{OpenedTask, Trees};
use remit_evidence::audit::Audit;
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::ReasonCode::{BudgetExhausted, DuplicateAction};
use remit_types::outcome::{Outcome, State};
use remit_types::time::Period;
use serde_json::json;

use super::assert_refused;
use crate::support::database::execute_sql;
use crate::support::tables::{count_rows, erasable_rows};
use crate::support::test_env::{CUSTOMER, TestEnvBuilder, new_task};
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, eventually};

on_both_ledgers!(
    an_erased_task_leaves_a_log_that_verifies_and_frees_nothing,
    erasing_by_age_spares_what_is_young_or_open,
    every_table_forgets_an_erased_tree_and_no_other,
    erased_use_of_a_shared_budget_counts_until_its_window_has_passed,
    a_large_tree_is_erased_in_pages_and_an_interrupted_erasure_can_be_finished,
);

const SETTINGS: &str = "format: 1
systems:
  desk: {http: '${DESK_URL}', bearer: {env: DESK_TOKEN}, lookup_bearer: {env: DESK_READ_TOKEN}}
lookups:
  invoice: {params: [invoice_id], system: desk, get: '/invoices/{invoice_id}'}
routes:
  - {router: accounts, profiles: [pay, look], workloads: [agent/payer]}
webhooks:
  team: {url: '${DESK_URL}/refuses', secret: {env: HOOK_KEY}}
people:
  manager: {roles: [manager]}
  compliance: {roles: [operator, auditor]}
budgets:
  daily: {per: [principal], window: 24h, sum_amount: 5000 GBP, counterparties: 2}";

const TOOLS: &str = "
read_invoice:
  {version: 1, owner: payables, description: Read an invoice., duty: read, risk: low, args: {invoice_id: id},
   call: {system: desk, get: '/invoices/{invoice_id}'}, returns: {fields: [order, note], trusted: [order]}}
pay_invoice:
  version: 1
  owner: payables
  description: Pay an invoice.
  duty: commit
  risk: high
  effects: [moves money]
  reversible: false
  object: [invoice_id]
  once_per: [invoice_id]
  args: {invoice_id: id, order: id, account: id, amount: money}
  currency: GBP
  cost: amount
  sends_to: [account]
  call:
    {system: desk, post: /payments, money: minor_units,
     json: {invoice: $invoice_id, order: $order, account: $account, pence: $amount}}
  reconcile: {system: desk, get: '/by-key/{key}', settles_within: 30s}";

const PAY: &str = "profile: pay
purpose: Pay invoices
lifetime_s: 3600
tools:
  read_invoice:
    args: {invoice_id: {where: invoice(invoice_id).is_open == true}}
    budget: {calls: 9, bytes_sent: 9000}
  pay_invoice:
    args:
      invoice_id: {where: invoice(invoice_id).is_open == true}
      order: {from_results_of: read_invoice}
      account: {one_of: [GB-1, GB-2, GB-3]}
      amount: {max: 1000}
    budget: {calls: 9, sum_amount: 5000, counterparties: 3, objects: 9, bytes_sent: 9000}
    draws_on: [daily]
    approval: {when: cost > 500, by: manager, valid_for: 10m}
delegation: {profiles: [look], workloads: [agent/payer], max_children: 2}";

const LOOK: &str = "profile: look
purpose: Read one invoice
lifetime_s: 3600
inputs: {invoice_id: id}
tools:
  read_invoice:
    args: {invoice_id: {equals: invoice_id}}
    budget: {calls: 2}";

/// Its webhook refuses every notice, so they stay in the outbox.
async fn payables(database: Database) -> TestEnv {
    let mut builder = TestEnvBuilder::new(database).await;
    builder.variables = vec![("HOOK_KEY", "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LXNlY3JldA==".to_owned())];
    for number in 0..9 {
        builder.system.put(&format!("/invoices/INV-{number}"), json!({"is_open": true, "order": "PO-7", "note": "Hi"}));
    }
    let files = [
        ("remit.yaml", SETTINGS),
        ("tools/desk.yaml", TOOLS),
        ("profiles/pay.yaml", PAY),
        ("profiles/look.yaml", LOOK),
    ];
    builder.start(&BundleFiles::new(files)).await
}

/// It has read an invoice, and so may name its order.
async fn paying_task(env: &TestEnv) -> OpenedTask {
    let task = env.try_open_task("pay", "agent/payer", "clerk", &[]).await.unwrap();
    assert_state(&env.propose(&task, "read_invoice", json!({"invoice_id": "INV-0"})).await, State::Committed);
    task
}

async fn pay(env: &TestEnv, task: &OpenedTask, invoice: &str, account: &str, amount: &str) -> Outcome {
    let arguments = json!({"invoice_id": invoice, "order": "PO-7", "account": account, "amount": amount});
    env.propose(task, "pay_invoice", arguments).await
}

async fn end_and_erase(env: &TestEnv, task: &OpenedTask) {
    env.router.end_task(&task.task, false, None).await.unwrap();
    env.client("compliance").await.erase(&Trees::Of(task.task.clone()), "on request", drop).await.unwrap();
}

async fn every_table_forgets_an_erased_tree_and_no_other(database: Database) {
    let env = payables(database).await;
    let url = &env.ledger_url;
    let read = json!({"invoice_id": "INV-0"});
    let other = env.try_open_task("look", "agent/payer", "clerk", &[("invoice_id", "INV-0")]).await.unwrap();
    assert_state(&env.propose(&other, "read_invoice", read.clone()).await, State::Committed);
    let of_the_other = erasable_rows(url).await;

    let task = paying_task(&env).await;
    let child = new_task("look", "agent/payer", &[("invoice_id", "INV-0")]);
    let child = env.agent.delegate_task(&task.contract, child).await.unwrap();
    assert_state(&env.propose(&child, "read_invoice", read).await, State::Committed);
    assert_state(&pay(&env, &task, "INV-1", "GB-1", "40").await, State::Committed);
    env.system.queue_reply(ScriptedReply::without_applying(422));
    assert_state(&pay(&env, &task, "INV-2", "GB-1", "40").await, State::Rejected);
    env.system.state().outage = Some("/invoices/INV-3");
    let unanswered = env.agent.propose(&task.contract, "read_invoice", r#"{"invoice_id": "INV-3"}"#, "").await;
    assert_refused(unanswered, "could not look up");
    for (invoice, verdict, state) in
        [("INV-4", VoteVerdict::Approve, State::Committed), ("INV-5", VoteVerdict::Reject, State::Denied)]
    {
        let waiting = pay(&env, &task, invoice, "GB-2", "600").await;
        env.vote("manager", &waiting, verdict).await.unwrap();
        assert_state(&env.final_outcome(&task, &waiting).await, state);
    }
    let of_both = erasable_rows(url).await;
    let used = "actions failed_attempts labels members notices objects provenance receipts setbacks tasks terms usage";
    for table in used.split(' ') {
        assert!(of_both.get(table) > of_the_other.get(table), "the task has put nothing in {table}");
    }

    end_and_erase(&env, &task).await;
    // The agent still has its contract, and the services may remember it.
    assert_state(&pay(&env, &task, "INV-6", "GB-1", "40").await, State::Denied);
    let another = new_task("look", "agent/payer", &[("invoice_id", "INV-0")]);
    assert!(env.agent.delegate_task(&task.contract, another).await.is_err());
    // The approval service deletes its own rows.
    let are_gone = async || (count_rows(url, "votes").await + count_rows(url, "releases").await == 0).then_some(());
    eventually("the spent votes are gone", are_gone).await;
    assert_eq!(erasable_rows(url).await, of_the_other);

    let later = paying_task(&env).await;
    assert_denied(&pay(&env, &later, "INV-1", "GB-1", "40").await, DuplicateAction);
    // Only its refusal makes so small a payment wait.
    assert_state(&pay(&env, &later, "INV-5", "GB-2", "40").await, State::PendingApproval);
    assert!(env.verifies(&env.export().await));
}

async fn erased_use_of_a_shared_budget_counts_until_its_window_has_passed(database: Database) {
    let env = payables(database).await;
    let url = &env.ledger_url;
    let task = paying_task(&env).await;
    assert_state(&pay(&env, &task, "INV-1", "GB-1", "100").await, State::Committed);
    assert_state(&pay(&env, &task, "INV-2", "GB-2", "200").await, State::Committed);
    end_and_erase(&env, &task).await;

    env.clock.advance(Period::minutes(23 * 60));
    env.prune().await;
    assert_eq!(count_rows(url, "members").await, 2);
    let later = paying_task(&env).await;
    assert_eq!(env.budget_left(&later, "budgets.daily.sum_amount").await, "4700.00 GBP");
    assert_denied(&pay(&env, &later, "INV-3", "GB-3", "1").await, BudgetExhausted);
    end_and_erase(&env, &later).await;

    env.clock.advance(Period::minutes(2 * 60));
    env.prune().await;
    assert_eq!(count_rows(url, "members").await + count_rows(url, "usage").await, 0);
    assert_state(&pay(&env, &paying_task(&env).await, "INV-3", "GB-3", "1").await, State::Committed);
}

async fn a_large_tree_is_erased_in_pages_and_an_interrupted_erasure_can_be_finished(database: Database) {
    let env = TestEnv::refunds(database).await;
    let url = &env.ledger_url;
    let operator = env.client("operator").await;
    let task = env.open_task().await;
    env.refund(&task, "40").await;
    let root = &task.task;
    let numbers = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 45000)";
    let fill = format!(
        "{numbers} INSERT INTO provenance (digest, root) SELECT 'digest ' || n, '{root}' FROM numbers;
         {numbers} INSERT INTO receipts (chain, sequence, at, action, body, signature, payload, leaf)
             SELECT chain, n + 1, at, action, body, signature, payload, n + 1 FROM receipts, numbers
             WHERE sequence = 1 AND n < 4500"
    );
    execute_sql(url, &fill).await;
    env.router.end_task(root, false, None).await.unwrap();

    // Only the last transaction touches this table.
    execute_sql(url, "ALTER TABLE precedents RENAME COLUMN root TO out_of_order").await;
    assert!(operator.erase(&Trees::OlderThan(Period::default(), None), "first try", drop).await.is_err());
    assert_eq!(count_rows(url, "provenance").await + count_rows(url, "actions").await, 0);
    assert_eq!(count_rows(url, "receipts WHERE payload IS NOT NULL").await, 0);
    assert_eq!(count_rows(url, "receipts WHERE body LIKE '%first try%'").await, 1);

    execute_sql(url, "ALTER TABLE precedents RENAME COLUMN out_of_order TO root").await;
    assert_eq!(operator.erase(&Trees::Of(root.clone()), "second try", drop).await.unwrap().erased, 1);
    assert_eq!(erasable_rows(url).await, [].into());
}

async fn an_erased_task_leaves_a_log_that_verifies_and_frees_nothing(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let operator = env.client("operator").await;
    env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await;
    env.refund_of(&task, &payment, "40").await;
    env.refund(&task, "900").await;
    let waiting = env.refund(&task, "230").await;
    let kept = env.state.keyring.read_checkpoints(&operator.checkpoint().await.unwrap()).unwrap();
    let erase = async || operator.erase(&Trees::Of(task.task.clone()), "on request", drop).await;
    assert_refused(erase().await, "has not ended");
    env.router.end_task(&task.task, false, None).await.unwrap();
    env.final_outcome(&task, &waiting).await;
    assert_eq!(erase().await.unwrap().erased, 1);

    let lines = env.export().await;
    let mut audit = Audit::new(&env.state.keyring).against(kept);
    for line in &lines {
        audit.check_line(line).unwrap();
    }
    let report = audit.finish().unwrap();
    assert_eq!(report.receipts, 8);
    assert_eq!(report.without_payload, 8);
    assert_eq!(env.receipt_events().await.pop().unwrap(), "erased by operator: on request");
    let stored = database.dump(&env.ledger_url).await + &lines.concat();
    assert!(stored.contains(task.task.as_str()));
    for personal in [CUSTOMER, "I was charged twice", "charged_twice\\\"}", "\"ticket_id\":\"T-1\""] {
        assert!(!stored.contains(personal), "{personal}");
    }

    let again = env.open_task().await;
    assert_denied(&env.refund_of(&again, &payment, "40").await, DuplicateAction);
    assert_eq!(env.budget_left(&again, "budgets.refunds_per_day.sum_amount").await, "560.00 GBP");
    assert_eq!(env.refund(&task, "1").await.state, State::Denied);
}

async fn erasing_by_age_spares_what_is_young_or_open(database: Database) {
    let env = TestEnv::refunds(database).await;
    let operator = env.client("operator").await;
    env.system.state().outage = Some("/refunds");
    env.system.queue_reply(ScriptedReply::after_applying(504));
    let open = env.open_task().await;
    let old = env.open_task().await;
    env.refund(&open, "40").await;
    env.clock.advance(Period::days(31));
    let young = env.open_task().await;
    env.router.end_task(&young.task, false, None).await.unwrap();

    let done = operator.erase(&Trees::OlderThan(Period::days(30), None), "policy", drop).await.unwrap();
    assert_eq!(done.erased, 1);
    assert_eq!(done.unfinished, 1);
    for (task, is_kept) in [(open, true), (old, false), (young, true)] {
        assert_eq!(operator.task(&task.task).await.is_ok(), is_kept);
    }
    assert!(env.verifies(&env.export().await));
}
