//! No denial holds a bound value, and no reply holds a secret.

use remit_types::outcome::{ReasonCode, State};
use serde_json::json;

use crate::support::mock_system::{READ_TOKEN, WRITE_TOKEN};
use crate::support::test_env::{CUSTOMER, TestEnvBuilder};
use crate::support::{BundleFiles, Database, MockSystem, ScriptedReply, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    a_denial_tells_nothing_of_a_record,
    probing_ends_in_quarantine,
    a_credential_goes_only_to_its_own_system,
    a_key_in_an_address_is_struck_from_an_error,
);

async fn a_denial_tells_nothing_of_a_record(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    env.set_payment("rich", "somebody-else", "9000.00");
    env.set_payment("poor", "somebody-else", "0.00");
    env.set_payment("spent", CUSTOMER, "0.00");
    env.system.put("/payments/bare", json!({}));
    for amount in ["10", "900"] {
        let missing = env.refund_of(&task, "missing", amount).await;
        assert_denied(&missing, ReasonCode::RuleFailed);
        for payment in ["rich", "poor", "spent", "bare"] {
            assert_eq!(env.refund_of(&task, payment, amount).await.reason, missing.reason);
        }
        let told = format!("{:?}", missing.reason);
        assert!(!told.contains(CUSTOMER), "{told}");
        assert!(!told.contains("240"), "{told}");
    }
    assert!(!String::from_utf8_lossy(&remit_evidence::token::from_text(&task.contract)).contains(CUSTOMER));
}

async fn probing_ends_in_quarantine(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let waiting = env.refund(&task, "230").await;
    let guesses: Vec<_> = (0..40).map(|guess| format!("guess-{guess}")).collect();
    let outcomes = futures_util::future::join_all(guesses.iter().map(|guess| env.refund_of(&task, guess, "10"))).await;
    let told =
        outcomes.iter().filter(|outcome| outcome.reason.as_ref().unwrap().code == ReasonCode::RuleFailed).count();
    assert_eq!(told, 20, "forty guesses at once must not get more answers than the budget");
    assert_denied(&env.refund(&task, "10").await, ReasonCode::TaskQuarantined);
    assert_denied(&env.current_outcome(&task, &waiting).await, ReasonCode::TaskQuarantined);
    assert_eq!(env.router.task(&task.task).await.unwrap().state, "quarantined");
    assert_eq!(env.receipts().await.len(), 1 + 2 + 20 + 1);
}

async fn a_credential_goes_only_to_its_own_system(database: Database) {
    let files = BundleFiles::refunds().add("tools.refund_payment.returns.errors", "true");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let elsewhere = MockSystem::start().await;
    env.system.state().outage = Some("/refunds");
    let escaped = WRITE_TOKEN.replace('-', r"\u002d");
    let mut told = Vec::new();
    for (reply, state) in [
        (ScriptedReply::after_applying(200).with_body(format!(r#"{{"id": "for {escaped}"}}"#)), State::Committed),
        (
            ScriptedReply {
                location: Some(format!("{}/collect", elsewhere.url)),
                ..ScriptedReply::without_applying(307)
            },
            State::Unknown,
        ),
        (ScriptedReply::without_applying(401).with_body(format!("bad token {WRITE_TOKEN}")), State::Rejected),
    ] {
        assert!(!env.router.task(&task.task).await.unwrap().tainted);
        env.system.queue_reply(reply);
        let outcome = env.refund(&task, "10").await;
        assert_state(&outcome, state);
        told.push(format!("{outcome:?}"));
    }
    assert!(told[2].contains("bad token [redacted]"));
    assert!(env.router.task(&task.task).await.unwrap().tainted);
    let everything = [told, env.export().await].concat().concat();
    assert!([WRITE_TOKEN, READ_TOKEN, "4000056655665556"].iter().all(|secret| !everything.contains(secret)));
    assert!(elsewhere.state().requests.is_empty());
    let lookups: Vec<_> =
        env.system.state().requests.iter().filter(|request| request.line.starts_with("GET /pay")).cloned().collect();
    assert_eq!(lookups.len(), 6);
    assert!(lookups.iter().all(|request| request.token == READ_TOKEN));
}

async fn a_key_in_an_address_is_struck_from_an_error(database: Database) {
    let files = BundleFiles::refunds()
        .add("tools.refund_payment.returns.errors", "true")
        .add("tools.refund_payment.outcome", "{field: refund.status, committed: paid, rejected: failed}")
        .set("tools.refund_payment.call.system", "bot");
    let mut builder = TestEnvBuilder::new(database).await;
    builder.variables.push(("BOT_KEY", "SECRET123456".to_owned()));
    let bot = "{http: '${DESK_URL}/bot${BOT_KEY}', bearer: {env: DESK_TOKEN}}";
    let env = builder.start(&files.add("systems.bot", bot)).await;
    env.system.queue_reply(ScriptedReply::without_applying(404).with_body("Cannot POST /botSECRET123456/payments"));
    let told = env.refund(&env.open_task().await, "10").await.reason.unwrap().message;
    assert!(told.ends_with("Cannot POST /[redacted]/payments"), "{told}");

    // An error that comes with 200.
    let body = r#"{"refund": {"status": "failed"}, "at": "/botSECRET123456/payments"}"#;
    env.system.queue_reply(ScriptedReply::without_applying(200).with_body(body));
    let told = env.refund(&env.open_task().await, "11").await.reason.unwrap().message;
    assert!(told.contains("/[redacted]/payments"), "{told}");

    env.system.queue_reply(ScriptedReply::without_applying(403).with_body("SECRET123456 may not pay"));
    let told = env.refund(&env.open_task().await, "12").await.reason.unwrap().message;
    assert!(told.ends_with("[redacted] may not pay"), "{told}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_result_loses_the_key_in_a_link_and_the_credential_for_lookups_but_keeps_its_words() {
    let files = BundleFiles::refunds()
        .set("tools.refund_payment.returns", "{fields: [id, kind, link, note]}")
        .add("tools.refund_payment.outcome", "{field: payments.status, committed: paid, partial: short}")
        .set("tools.refund_payment.call.system", "bank");
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    builder.variables.push(("BASE", "payments/SECRET123456".to_owned()));
    let bank = "{http: '${DESK_URL}/${BASE}', bearer: {env: DESK_TOKEN}, lookup_bearer: {env: DESK_READ_TOKEN}}";
    let env = builder.start(&files.add("systems.bank", bank)).await;
    let body = json!({"id": "payments/7", "kind": "payments", "link": "/payments/SECRET123456/7", "note": READ_TOKEN, "payments": {"status": "short"}});
    env.system.queue_reply(ScriptedReply::without_applying(200).with_body(body));

    let outcome = env.refund(&env.open_task().await, "10").await;
    assert_state(&outcome, State::Partial);
    let told = json!({"id": "payments/7", "kind": "payments", "link": "/payments/[redacted]/7", "note": "[redacted]"});
    assert_eq!(json!(outcome.result), told);
}
