//! No message invites a retry or a wait that cannot help.

use remit_types::outcome::{ReasonCode, State};
use remit_types::time::Period;
use serde_json::json;
use tokio::net::TcpSocket;

use super::{assert_told, slow_down_next_write};
use crate::support::http_client::result_text;
use crate::support::stopped_clock::start;
use crate::support::test_env::{TestEnvBuilder, refund_arguments};
use crate::support::{BundleFiles, Database, ScriptedReply, assert_denied, assert_state};

const TELL: &str = "tell the person you act for.";

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_call_is_invited_again_just_as_often_as_it_is_admitted() {
    // Bound and not listening, so nothing else can take the port.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for (budget, invitations, obstacle) in [
        ("{pending: 3}", 1, "it has failed too often"),
        ("{retries: 0}", 0, "the `retries` budget has no room for it"),
        ("{retries: 3}", 3, "the `retries` budget has no room for it"),
        ("{retries: 9, failures: 3}", 2, "the `failures` budget has no room for it"),
    ] {
        let files = BundleFiles::refunds()
            .add("systems.bank", "{http: '${BANK_URL}'}")
            .set("tools.refund_payment.call.system", "bank")
            .add("profiles.refund.budget", budget);
        let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
        builder.variables.push(("BANK_URL", format!("http://{}", closed.local_addr().unwrap())));
        let env = builder.start(&files).await;
        let task = env.open_task().await;
        let payment = env.new_payment("40.00");
        for _ in 0..invitations {
            assert_told(&env.refund_of(&task, &payment, "40").await, "You may propose this again.");
        }
        let last = env.refund_of(&task, &payment, "40").await;
        assert_told(&last, &format!("Do not propose it again, since {obstacle}. Tell the person you act for."));
        assert_denied(&env.refund_of(&task, &payment, "40").await, ReasonCode::BudgetExhausted);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wait_that_outlasts_the_task_is_not_advised() {
    let (env, task) = start(Database::Sqlite, &BundleFiles::refunds()).await;
    slow_down_next_write(&env, 1_200);
    for _ in 0..2 {
        let slowed = env.refund(&task, "40").await;
        assert_eq!(slowed.retry_after_s, Some(1_200));
        assert_told(&slowed, "This task ends before the tool may be used again. Tell the person you act for.");
    }

    let task = env.open_task().await;
    env.clock.advance(Period::seconds(1_195));
    env.system.state().outage = Some("/payments");
    for attempt in 0..20 {
        let arguments = refund_arguments(&format!("pay_{attempt}"), "10").to_string();
        assert!(env.agent.propose(&task.contract, "refund_payment", &arguments, "").await.is_err());
    }
    assert_told(&env.refund(&task, "10").await, "ends before it may be used again. Tell the person you act for.");
}

#[tokio::test(flavor = "multi_thread")]
async fn waiting_is_advised_only_for_what_remit_can_ask_about() {
    let by_key = BundleFiles::refunds().set("tools.refund_payment.once_per", "task");
    let by_result = by_key.clone().set("tools.refund_payment.reconcile", "{system: desk, get: '/refunds/{result.id}'}");
    let by_nothing = by_key.clone().remove("tools.refund_payment.reconcile");
    for (files, status, state, needs_operator) in [
        (&by_key, 504, State::Unknown, false),
        (&by_result, 202, State::Accepted, false),
        (&by_result, 504, State::Unknown, true),
        (&by_nothing, 202, State::Accepted, true),
    ] {
        let (env, task) = start(Database::Sqlite, files).await;
        let payment = env.new_payment("40.00");
        env.system.state().outage = Some("/refunds");
        env.system.queue_reply(ScriptedReply::without_applying(status));
        let open = env.refund_of(&task, &payment, "1").await;
        assert_state(&open, state);
        assert_eq!(open.needs_operator, needs_operator);
        assert_told(&open, if needs_operator { TELL } else { "Ask for this action's outcome later." });

        let intake = env.intake(&task).await;
        let repeated = intake.call_tool("refund_payment", refund_arguments(&payment, "1")).await;
        assert_eq!(result_text(&repeated).contains("remit_wait"), !needs_operator, "{repeated}");
        if needs_operator {
            let waited = intake.call_tool("remit_wait", json!({"action": open.action}));
            let waited = tokio::time::timeout(Period::seconds(20).duration(), waited).await.unwrap();
            assert!(result_text(&waited).contains(TELL), "{waited}");
        }

        let blocked = env.refund_of(&task, &payment, "2").await;
        assert_denied(&blocked, ReasonCode::ObjectBusy);
        assert_told(&blocked, if needs_operator { TELL } else { "Wait, and then propose this one again." });
    }
}
