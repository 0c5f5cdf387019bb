//! What a request looks like when it reaches a system.

use remit_types::outcome::ReasonCode::{BudgetExhausted, RuleFailed};
use remit_types::outcome::State;
use serde_json::json;

use super::one_tool::{OneTool, WRITE};
use crate::support::command::ServerProcess;
use crate::support::dev_project::DevProject;
use crate::support::mock_system::WRITE_TOKEN;
use crate::support::test_env::CUSTOMER;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

#[tokio::test(flavor = "multi_thread")]
async fn money_is_sent_at_the_systems_own_scale() {
    let files = BundleFiles::refunds()
        .add("systems.desk.currency_digits", "{UGX: 2, MGA: 0}")
        .set("tools.refund_payment.currency", "payment(payment_id).currency")
        .set("tools.refund_payment.call.post", "/refund")
        .remove("profiles.refund.tools.refund_payment.args.amount.max")
        .set("profiles.refund.tools.refund_payment.budget.sum_amount", "[900 JPY, 9 KWD, 900 UGX, 900 MGA, 900 GBP]")
        .remove("profiles.refund.tools.refund_payment.draws_on")
        .remove("profiles.refund.tools.refund_payment.approval");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let task = env.open_task().await;
    let refund = async |amount, currency| {
        let record = json!({"customer": CUSTOMER, "unrefunded": 900, "currency": currency});
        env.system.put(&format!("/payments/{currency}"), record);
        env.refund_of(&task, currency, amount).await
    };
    for (amount, currency) in [("700", "JPY"), ("1.250", "KWD"), ("900", "UGX")] {
        assert_state(&refund(amount, currency).await, State::Committed);
    }
    assert_denied(&refund("1", "EUR").await, BudgetExhausted);
    assert_denied(&refund("1.50", "MGA").await, RuleFailed);
    assert_eq!(env.system.refunded(), [700, 1_250, 90_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_value_stays_data_in_a_form_and_a_header() {
    let files = BundleFiles::refunds()
        .add("systems.desk.headers", "{Api-Version: '2027-01'}")
        .add("systems.desk.auth_header", "X-Api-Key")
        .set("tools.refund_payment.call.post", "/refund")
        .set("tools.refund_payment.args.reason", "text")
        .set("profiles.refund.tools.refund_payment.args.reason", "{max_chars: 100}")
        .remove("tools.refund_payment.call.json")
        .add("tools.refund_payment.call.form", "{pence: $amount, 'tags[why]': $reason}")
        .add("tools.refund_payment.call.headers", "{X-Reason: $reason}");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let task = env.open_task().await;
    let refund = async |reason: &str| {
        let arguments = json!({"payment_id": env.new_payment("40.00"), "amount": 40, "reason": reason});
        env.propose(&task, "refund_payment", arguments).await
    };
    for unsendable in ["a\r\nX-Admin: 1", " padded", "café"] {
        assert_denied(&refund(unsendable).await, RuleFailed);
    }
    assert_state(&refund("a&pence=9 +%41").await, State::Committed);

    let [effect] = &env.system.effects()[..] else { panic!() };
    assert_eq!(effect.body, "pence=4000&tags%5Bwhy%5D=a%26pence%3D9+%2B%2541");
    let sent = ["content-type", "x-reason", "api-version", "x-api-key"].map(|name| &effect.headers[name]);
    assert_eq!(sent, ["application/x-www-form-urlencoded", "a&pence=9 +%41", "2027-01", WRITE_TOKEN]);
    assert!(!effect.headers.contains_key("authorization"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_date_is_the_same_in_every_time_zone() {
    for zone in ["AHEAD-14", "BEHIND+12"] {
        let dev = DevProject::new(Database::Sqlite).await;
        BundleFiles::refunds()
            .set("tools.refund_payment.args.reason", "date")
            .set("profiles.refund.tools.refund_payment.args.reason.one_of", "[2027-03-09]")
            .write(dev.folder.path());
        let mut command = dev.command();
        command.env("TZ", zone);
        let _server = ServerProcess::start(command).await;
        let contract = dev.open_task().await.contract;
        let arguments = r#"{"payment_id": "1", "amount": 1, "reason": "2027-03-09"}"#;
        dev.run("propose refund_payment --as agent/support --args", &[arguments, "--contract", &contract])
            .await
            .exits(0);
        assert_eq!(dev.system.effects()[0].body["reason"], "2027-03-09");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_post_with_no_body_says_so_and_a_query_has_no_plus() {
    let tool = format!("{WRITE}, call: {{system: api, post: /archive, query: {{where: total gt 5, at: a+b}}}}");
    let it = OneTool::start(&tool, "budget: {calls: 9}", "").await;
    it.reply("/archive", 204, &[], "");
    assert_state(&it.call(json!({})).await, State::Committed);
    let [sent] = &it.requests()[..] else { panic!() };
    assert_eq!(sent.target, "/archive?where=total%20gt%205&at=a%2Bb");
    assert_eq!(sent.headers["content-length"], "0");
}
