//! What is posted, when, and how often.

use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use remit_types::outcome::State as ActionState;
use remit_types::time::Period;
use serde_json::{Value, json};

use super::{action_id, bundle};
use crate::support::command::run;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, eventually};

on_both_ledgers!(each_event_is_posted_once_with_a_link_and_no_argument, a_post_is_tried_again_after_a_restart);

const SECRET: &str = "whsec_YSBrZXkgdGhhdCBpcyBvbmx5IGZvciB0aGlzIHRlc3Q=";

/// An endpoint that records each post, and refuses the first `refusals` of them.
#[derive(Clone, Default)]
struct WebhookReceiver {
    posts: Arc<Mutex<Vec<WebhookPost>>>,
    refusals: usize,
    url: String,
}

#[derive(Clone)]
struct WebhookPost {
    headers: HeaderMap,
    body: String,
}

impl WebhookReceiver {
    async fn start(refusals: usize) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver =
            Self { url: format!("http://{}/hook", listener.local_addr().unwrap()), refusals, ..Self::default() };
        let take = async |State(own): State<Self>, headers: HeaderMap, body: String| {
            let mut posts = own.posts.lock().unwrap();
            posts.push(WebhookPost { headers, body });
            if posts.len() > own.refusals { StatusCode::OK } else { StatusCode::BAD_GATEWAY }
        };
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(take).with_state(receiver.clone())).into_future(),
        );
        receiver
    }

    /// Starts Remit with a webhook to this receiver.
    async fn start_env(&self, mut builder: TestEnvBuilder, files: BundleFiles, settings: &str) -> TestEnv {
        builder.variables = vec![("HOOK", self.url.clone()), ("HOOK_KEY", SECRET.to_owned())];
        let webhooks = format!("{{team: {{url: '${{HOOK}}', secret: {{env: HOOK_KEY}}{settings}}}}}");
        builder.start(&files.add("webhooks", &webhooks)).await
    }

    async fn post(&self, number: usize) -> WebhookPost {
        eventually("it is posted", async || self.posts.lock().unwrap().get(number - 1).cloned()).await
    }

    async fn event(&self, number: usize) -> Value {
        serde_json::from_str(&self.post(number).await.body).unwrap()
    }
}

async fn each_event_is_posted_once_with_a_link_and_no_argument(database: Database) {
    let emergency = "profile: rescue\nlifetime_s: 60\nemergency: {by: operator}\ntools: {read_invoice: {args: {invoice_id: {any: true}}, budget: {calls: 1}}}";
    let files = bundle().set("budgets.payments_per_day.calls", "5").with_file("profiles/rescue.yaml", emergency);
    let receiver = WebhookReceiver::start(0).await;
    let env = receiver.start_env(TestEnvBuilder::new(database).await, files, "").await;
    let mut seen = 0;
    let operator = env.client("compliance").await;
    let mut next = async |kind: &str| {
        seen += 1;
        let event = receiver.event(seen).await;
        assert_eq!(event["type"], kind, "{event}");
        assert!(!event.to_string().contains("INV-"), "{event}");
        event
    };

    let waiting = env.invoice("INV-1").await.pay("12480").await;
    let event = next("approval_needed").await;
    assert_eq!(event["link"], format!("{}/actions/{}", env.console_url, action_id(&waiting)));
    env.invoice("INV-2").await.trigger_quarantine().await;
    next("quarantined").await;
    operator.break_glass(&"rescue".parse().unwrap(), &Default::default(), Vec::new(), "fire").await.unwrap();
    next("break_glass").await;

    let mut unknown = Vec::new();
    for invoice in ["INV-3", "INV-4"] {
        env.system.queue_reply(ScriptedReply::after_applying(500));
        unknown.push(env.invoice(invoice).await.pay("10").await);
    }
    operator.resolve(action_id(&unknown[0]), ActionState::Committed, "on the statement", None).await.unwrap();
    for invoice in ["INV-5", "INV-6", "INV-7"] {
        env.invoice(invoice).await.pay("10").await;
    }
    assert!(
        next("budget_nearly_spent").await["text"].as_str().unwrap().contains("payments_per_day.calls is at 4 of 5")
    );
    env.clock.advance(Period::minutes(11));
    assert_eq!(next("still_unknown").await["action"], json!(action_id(&unknown[1])));
    env.clock.advance(Period::minutes(50));
    assert_eq!(next("approval_expired").await["action"], json!(action_id(&waiting)));
    assert_eq!(receiver.posts.lock().unwrap().len(), 6);
}

async fn a_post_is_tried_again_after_a_restart(database: Database) {
    let receiver = WebhookReceiver::start(1).await;
    let env = receiver.start_env(TestEnvBuilder::new(database).await, bundle(), "").await;
    env.invoice("INV-1").await.pay("12480").await;
    let first = receiver.post(1).await;
    let env = receiver.start_env(env.stop().await, bundle(), "").await;
    env.clock.advance(Period::seconds(20));
    let second = receiver.post(2).await;
    assert_eq!(first.headers["webhook-id"], second.headers["webhook-id"]);
    assert_eq!(first.body, second.body);
}

#[tokio::test(flavor = "multi_thread")]
async fn slack_gets_text_in_which_a_name_mentions_nobody() {
    let receiver = WebhookReceiver::start(0).await;
    let files = bundle().set("routes.0.tenants", "[default, '<!channel>']");
    let settings = ", form: slack, events: [approval_needed], tenants: ['<!channel>']";
    let env = receiver.start_env(TestEnvBuilder::new(Database::Sqlite).await, files, settings).await;
    env.invoice("INV-1").await.pay("12480").await;
    env.invoice_of("INV-2", "", "queue", "<!channel>").await.trigger_quarantine().await;
    let waiting = env.invoice_of("INV-3", "", "queue", "<!channel>").await.pay("6000").await;
    let text = format!(
        "pay_supplier for 6000.00 GBP waits for 1 person with the role treasurer (profile pay_invoice, tenant &lt;!channel&gt;) \
         <{}/actions/{}|Open>",
        env.console_url,
        action_id(&waiting)
    );
    assert_eq!(receiver.event(1).await, json!({"text": text}));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the standardwebhooks package"]
async fn the_standard_webhooks_library_accepts_the_signature() {
    let receiver = WebhookReceiver::start(0).await;
    let env = receiver.start_env(TestEnvBuilder::new(Database::Sqlite).await, bundle(), "").await;
    env.invoice("INV-1").await.pay("12480").await;
    let WebhookPost { headers, body } = receiver.post(1).await;
    let headers = Value::from_iter(headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())));
    for (body, code) in [(body.clone(), 0), (body.replace("12480", "12"), 1)] {
        let verify =
            format!("new (require('standardwebhooks').Webhook)('{SECRET}').verify({}, {headers})", json!(body));
        let mut node = Command::new("node");
        node.args(["--eval", &verify]);
        run(node).await.exits(code);
    }
}
