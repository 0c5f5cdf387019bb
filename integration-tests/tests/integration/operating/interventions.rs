//! Resolving actions, releasing tasks, replenishing budgets, and stop switches.

use std::time::Duration;

use remit_client::BudgetHolder;
use remit_evidence::vote::VoteVerdict::Approve;
use remit_types::names::Tenant;
use remit_types::outcome::ReasonCode::{BudgetExhausted, RuleFailed, Stopped, TaskQuarantined};
use remit_types::outcome::State;
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Period;
use serde_json::json;

use super::assert_refused;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, wait_until};

on_both_ledgers!(
    an_operator_resolves_an_unknown_with_evidence,
    a_released_task_goes_on,
    replenishing_gives_back_only_what_was_spent,
    a_stop_switch_stops_what_it_names_and_no_more,
    a_stop_switch_catches_what_is_approved_or_under_way,
);

const DAILY: &str = "budgets.refunds_per_day.sum_amount";

async fn an_operator_resolves_an_unknown_with_evidence(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let operator = env.client("operator").await;
    let payments = ["1", "2"].map(|_| env.new_payment("500.00"));
    env.system.state().outage = Some("/refunds");
    env.system.queue_reply(ScriptedReply::after_applying(504));
    env.system.queue_reply(ScriptedReply::without_applying(504));
    let paid = env.refund_of(&task, &payments[0], "40").await.action.unwrap();
    let lost = env.refund_of(&task, &payments[1], "50").await.action.unwrap();
    assert_eq!(env.actions_in_state("auditor", State::Unknown).await, [lost.to_string(), paid.to_string()]);

    assert_refused(env.client("auditor").await.resolve(&paid, State::Committed, "seen", None).await, "an operator");
    assert_refused(operator.resolve(&paid, State::Committed, "", None).await, "evidence");
    assert_refused(operator.resolve(&paid, State::Denied, "seen", None).await, "cannot be resolved as denied");
    assert_refused(operator.resolve(&lost, State::FailedBeforeEffect, "absent", None).await, "may still apply it");
    operator.resolve(&paid, State::Committed, "line 12", Some("fx_1".to_owned())).await.unwrap();
    assert_refused(operator.resolve(&paid, State::Rejected, "a slip", None).await, "is committed");
    assert_eq!(env.refund_of(&task, &payments[0], "40").await.result.unwrap().to_string(), r#"{"id":"fx_1"}"#);

    env.clock.advance(Period::minutes(1));
    assert_eq!(env.budget_left(&task, DAILY).await, "510.00 GBP");
    operator.resolve(&lost, State::FailedBeforeEffect, "absent", None).await.unwrap();
    assert_eq!(env.budget_left(&task, DAILY).await, "560.00 GBP");
    assert_state(&env.refund_of(&task, &payments[1], "50").await, State::Committed);
    assert_eq!(env.receipt_events().await[1..], ["resolved by operator: line 12", "resolved by operator: absent"]);
    assert_eq!(env.system.refunded(), [4_000, 5_000]);

    env.system.queue_reply(ScriptedReply::after_applying(504));
    let nameless = env.refund(&task, "1").await.action.unwrap();
    operator.resolve(&nameless, State::Committed, "seen", None).await.unwrap();
    operator.resolve(&nameless, State::Committed, "found its id", Some("fx_3".to_owned())).await.unwrap();
    assert_refused(operator.resolve(&nameless, State::Committed, "a slip", Some("fx_4".to_owned())).await, "`fx_3`");
}

async fn a_released_task_goes_on(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::refunds().add("profiles.refund.budget", "{denials: 2}")).await;
    let task = env.open_task().await;
    let operator = env.client("operator").await;
    assert_refused(operator.release_task(&task.task, "why not").await, "is not quarantined");
    for _ in 0..2 {
        for _ in 0..2 {
            assert_denied(&env.refund(&task, "900").await, RuleFailed);
        }
        assert_denied(&env.refund(&task, "1").await, TaskQuarantined);
        assert!(env.router.release_task(&task.task, "mine").await.is_err());
        assert!(!operator.release_task(&task.task, "a bad prompt").await.unwrap());
        assert_state(&env.refund(&task, "1").await, State::Committed);
    }
    assert_eq!(env.receipt_events().await[3..], ["quarantined by executor", "released by operator: a bad prompt"]);
}

async fn replenishing_gives_back_only_what_was_spent(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let operator = env.client("operator").await;
    let budget = "refunds_per_day".parse().unwrap();
    let per = vec!["QUEUE".to_owned()];
    let share = BudgetHolder::Share { budget, tenant: Tenant::default(), per };
    let own = BudgetHolder::Task(task.task.clone());
    env.system.state().outage = Some("/refunds");
    env.system.queue_reply(ScriptedReply::after_applying(504));
    for _ in 0..3 {
        env.refund(&task, "200").await;
    }
    assert_denied(&env.refund(&task, "1").await, BudgetExhausted);

    assert_refused(env.client("auditor").await.replenish(&share, DAILY, "1 GBP", "more").await, "an operator");
    for amount in ["50", "50 EUR", "-50 GBP", "0 GBP"] {
        assert_refused(operator.replenish(&share, DAILY, amount, "more").await, "no amount of this budget");
    }
    assert_eq!(operator.replenish(&share, DAILY, "50 GBP", "a recall").await.unwrap().budget.left, "50.00 GBP");
    assert_denied(&env.refund(&task, "50.01").await, BudgetExhausted);
    assert_eq!(operator.replenish(&own, DAILY, "9999 GBP", "all").await.unwrap().given, "350.00 GBP");
    assert_refused(operator.replenish(&own, DAILY, "1 GBP", "the unknown").await, "stays with it");
    assert_eq!(env.budget_left(&task, DAILY).await, "400.00 GBP");
    assert_eq!(env.receipt_events().await[1..], ["replenished by operator: a recall", "replenished by operator: all"]);
}

async fn a_stop_switch_stops_what_it_names_and_no_more(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let operator = env.client("operator").await;
    for (switch, stops_refunds, stops_tasks) in [
        (json!({"tool": "refund_payment"}), true, false),
        (json!({"profile": "refund"}), true, true),
        (json!({"workload": "agent/support"}), true, true),
        (json!({"tenant": "default"}), true, true),
        (json!({}), true, true),
        (json!({"tool": "read_ticket"}), false, false),
        (json!({"tool": "refund_payment", "workload": "agent/other"}), false, false),
    ] {
        let switch: StopSwitch = serde_json::from_value(switch).unwrap();
        assert!(operator.set_stop(switch.clone(), true, "incident").await.unwrap().is_empty());
        let refund = env.refund(&task, "1").await;
        let opened = env.try_open_task("refund", "agent/support", "q", &[("ticket_id", "T-1")]).await;
        assert_eq!(refund.reason.map(|reason| reason.code), stops_refunds.then_some(Stopped), "{switch}");
        assert_eq!(opened.is_err(), stops_tasks, "{switch}");
        operator.set_stop(switch, false, "over").await.unwrap();
    }
    assert_eq!(env.system.effects().len(), 2);
    assert_eq!(env.budget_left(&task, "budget.denials").await, "20");
    assert_eq!(env.receipt_events().await.iter().filter(|event| event.contains("by operator")).count(), 14);
}

async fn a_stop_switch_catches_what_is_approved_or_under_way(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let operator = env.client("operator").await;
    let waiting = env.refund(&task, "230").await;
    env.system.state().requests.clear();
    env.system.state().read_delay = Duration::from_millis(1_500);
    let stop = async {
        wait_until("the executor rechecks", async || env.system.state().requests.len() == 2).await;
        operator.set_stop(StopSwitch::default(), true, "incident").await.unwrap()
    };
    assert_denied(&tokio::join!(env.refund(&task, "10"), stop).0, Stopped);

    env.system.state().read_delay = Duration::ZERO;
    let env = env.stop().await.start(&BundleFiles::refunds()).await;
    assert_refused(env.vote("supervisor", &waiting, Approve).await, "has stopped everything");
    assert!(env.system.effects().is_empty());
    env.client("operator").await.set_stop(StopSwitch::default(), false, "over").await.unwrap();
    env.vote("supervisor", &waiting, Approve).await.unwrap();
    assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);
}
