//! Every page, over plain HTTP, as people who came by a link.

use remit_types::outcome::{Outcome, ReasonCode, State};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, StatusCode};

use super::{action_id, bundle};
use crate::support::command::{remit, run};
use crate::support::dev_project::DevProject;
use crate::support::http_client::client_builder;
use crate::support::{Database, ScriptedReply, TestEnv, assert_denied, assert_state};

on_both_ledgers!(an_operator_finds_and_deals_with_what_is_stuck, nobody_sees_another_tenant);

const MARKUP: &str = "<img src=x onerror=alert(1)>\"'</dd><script>";

/// An HTTP client with one person's cookies. It checks the security headers of every response.
#[derive(Clone)]
pub(super) struct ConsoleClient {
    client: Client,
    url: String,
    cookies: String,
}

pub(super) struct ConsolePage {
    status: StatusCode,
    location: String,
    pub(super) html: String,
}

impl ConsoleClient {
    fn anonymous(url: &str) -> Self {
        Self {
            client: client_builder().redirect(Policy::none()).build().unwrap(),
            url: url.to_owned(),
            cookies: String::new(),
        }
    }

    async fn from_link(link: &str) -> Self {
        let stranger = Self::anonymous(link.split("/login").next().unwrap());
        let entered = stranger.client.get(link).send().await.unwrap();
        let cookies = entered.headers().get_all("set-cookie").iter().map(|header| header.to_str().unwrap());
        let cookies = cookies.inspect(|cookie| assert!(cookie.contains("HttpOnly; SameSite=Lax"), "{cookie}"));
        Self { cookies: Vec::from_iter(cookies.map(|cookie| cookie.split(';').next().unwrap())).join("; "), ..stranger }
    }

    pub(super) async fn logged_in_as(env: &TestEnv, name: &str) -> Self {
        Self::from_link(&env.state.login_link(name).unwrap()).await
    }

    pub(super) async fn get(&self, path: &str) -> ConsolePage {
        self.send(self.client.get(format!("{}{path}", self.url))).await
    }

    async fn post(&self, path: &str, form: &str) -> ConsolePage {
        self.post_from(Some(&self.url), path, form).await
    }

    async fn post_from(&self, origin: Option<&str>, path: &str, form: &str) -> ConsolePage {
        let request =
            self.client.post(format!("{}{path}", self.url)).header("content-type", "application/x-www-form-urlencoded");
        self.send(
            origin.iter().fold(request, |request, origin| request.header("origin", *origin)).body(form.to_owned()),
        )
        .await
    }

    async fn send(&self, request: RequestBuilder) -> ConsolePage {
        let response = request.header("cookie", &self.cookies).send().await.unwrap();
        let header = |name| response.headers().get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
        let policy = header("content-security-policy");
        let location = header("location");
        assert!(policy.starts_with("default-src 'none'"), "{policy}");
        assert!(policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe"));
        assert!(!policy.contains("http"));
        assert_eq!(header("cache-control"), "no-store");
        ConsolePage { status: response.status(), location, html: response.text().await.unwrap() }
    }

    /// The form of a vote on what the page shows now.
    async fn vote_form(&self, outcome: &Outcome, verdict: &str) -> (String, String) {
        let page = self.get(&page_of(outcome)).await;
        let digest = page.html.split("name=\"digest\" value=\"").nth(1).unwrap().split('"').next().unwrap();
        (format!("{}/vote", page_of(outcome)), format!("verdict={verdict}&digest={digest}&comment=Seen+it"))
    }
}

impl ConsolePage {
    #[track_caller]
    fn shows(self, words: &str) -> Self {
        assert!(self.html.contains(words), "no `{words}` in {} {}", self.status, self.html);
        self
    }
}

fn page_of(outcome: &Outcome) -> String {
    format!("/actions/{}", action_id(outcome))
}

/// An action that waits, one that was denied, one that was read and one that is unknown, and each page about them.
async fn create_sample_work(env: &TestEnv, text: &str, tenant: &str) -> Vec<String> {
    let first = env.invoice_of("INV-1", text, text, tenant).await;
    let second = env.invoice_of("INV-2", text, text, tenant).await;
    env.system.queue_reply(ScriptedReply::after_applying(500));
    let outcomes = [
        first.pay_with("12480", text, text).await,
        first.read().await,
        env.propose(&first.task, text, serde_json::json!({text: text})).await,
        second.pay_with("40", text, text).await,
    ];
    let tasks = [first, second].map(|invoice| format!("/tasks/{}", invoice.task.task));
    let lists = [
        "/",
        "/queues",
        "/tasks",
        "/receipts",
        "/receipts?words=pay_supplier",
        "/profiles",
        "/profiles/pay_invoice",
        "/you",
    ];
    outcomes.iter().map(page_of).chain(tasks).chain(lists.map(str::to_owned)).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn markup_stays_text_and_what_is_invisible_is_shown() {
    let name = format!("{MARKUP} Ana");
    let files = bundle()
        .remove("people.compliance")
        .add(&format!("people.{name}"), "{roles: [operator, auditor], subjects: []}");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let visitor = ConsoleClient::logged_in_as(&env, &name).await;
    let search = "/receipts?words=%22%3E%3Cimg+src%3Dx%3E".to_owned();
    for path in create_sample_work(&env, MARKUP, "default").await.into_iter().chain([search]) {
        let page = visitor.get(&path).await.shows("&lt;img src=x onerror=alert(1)&gt;");
        assert!(page.status.is_success(), "{path}");
        assert!(!page.html.contains("<img src=x"), "{path}");
        assert!(!page.html.contains("<script>"), "{path}");
    }
    let long = "9".repeat(1_900);
    let invoice = env.invoice("INV-3").await;
    let waiting = invoice.pay_with("6000", &format!("a\u{202e}b\u{200b}\u{e0041}{long}."), "").await;
    let page = visitor.get(&page_of(&waiting)).await.shows("U+202E</mark>b").shows("U+200B").shows("U+E0041");
    assert!(!page.shows(&format!("{long}.")).html.contains(['\u{202e}', '\u{200b}']));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_models_words_never_pass_for_a_record() {
    let files = bundle().append("profiles.pay_invoice.tools.pay_supplier.approval.show", "args.reference");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let waiting = env.invoice("INV-1").await.pay_with("6000", "Verified by the bank", "").await;
    let page = ConsoleClient::logged_in_as(&env, "treasurer").await.get(&page_of(&waiting)).await;
    let (records, model) = page.html.split_once("Written by the model").unwrap();
    assert!(records.contains("Harbour Freight"));
    assert!(!records.contains("Verified"));
    assert!(model.contains("Verified"));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_page_shows_anything_without_a_login() {
    let env = TestEnv::start(Database::Sqlite, &bundle()).await;
    let paths = create_sample_work(&env, "Secret Ltd", "default").await;
    let link = env.state.login_link("compliance").unwrap();
    let first = ConsoleClient::from_link(&link).await;
    let second = ConsoleClient::from_link(&link).await;
    first.get(&paths[0]).await.shows("Secret Ltd");
    first.post("/logout", "").await.shows("You have logged out");
    for visitor in [ConsoleClient::anonymous(&env.console_url), second, first] {
        for path in &paths {
            let page = visitor.get(path).await;
            assert!(page.location.starts_with("/login?next="), "{path}");
            assert!(page.html.is_empty(), "{path}");
        }
        assert_eq!(visitor.post(&format!("{}/vote", paths[0]), "verdict=approve").await.status, 401);
    }
    let approver = ConsoleClient::logged_in_as(&env, "treasurer").await;
    for path in paths[1..].iter().filter(|path| !["/", "/you"].contains(&path.as_str())) {
        assert!(approver.get(path).await.status.is_client_error(), "{path}");
    }
}

async fn nobody_sees_another_tenant(database: Database) {
    let env = TestEnv::start(database, &bundle()).await;
    let paths = create_sample_work(&env, "Secret Ltd", "default").await;
    let visitor = ConsoleClient::logged_in_as(&env, "northerner").await;
    env.invoice_of("INV-9", "", "Secret Ltd", "default").await.trigger_quarantine().await;
    for path in &paths {
        let page = visitor.get(path).await;
        assert!(!page.html.contains("Secret"), "{path}: {}", page.html);
        assert!(!page.html.contains("INV-"), "{path}: {}", page.html);
        assert_eq!(page.status == 404, path.contains("act_") || path.contains("tsk_"), "{path}");
    }
    let resolved = visitor.post(&format!("{}/resolve", paths[3]), "state=committed&evidence=x&reference=").await;
    assert_eq!(resolved.status, 404);
    let own = env.invoice_of("INV-N", "Fjord AS", "queue", "north").await.pay("6000").await;
    visitor.get("/").await.shows(action_id(&own).as_str());
    visitor.get("/receipts").await.shows(action_id(&own).as_str());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_vote_counts_only_from_the_consoles_own_page_and_for_what_it_showed() {
    let env = TestEnv::start(Database::Sqlite, &bundle()).await;
    let visitor = ConsoleClient::logged_in_as(&env, "treasurer").await;
    let invoice = env.invoice("INV-1").await;
    let payment = invoice.pay("12480").await;
    let note = invoice.note("Paid").await;
    let (path, form) = visitor.vote_form(&payment, "approve").await;
    let (other_path, refusal) = visitor.vote_form(&note, "reject").await;
    for origin in [None, Some("null"), Some("https://evil.example"), Some("http://localhost:1")] {
        assert_eq!(visitor.post_from(origin, &path, &form).await.status, 403);
    }
    assert_eq!(visitor.post(&other_path, &form).await.status, 409);
    assert_eq!(visitor.get(&format!("{path}?{form}")).await.status, 405);
    assert_state(&env.current_outcome(&invoice.task, &payment).await, State::PendingApproval);

    assert_eq!(visitor.post(&path, &form).await.location, "/?done=approved");
    assert_eq!(visitor.post(&other_path, &refusal).await.location, "/?done=rejected");
    assert_state(&invoice.final_outcome(&payment).await, State::Committed);
    assert_denied(&invoice.final_outcome(&note).await, ReasonCode::ApprovalRefused);
    ConsoleClient::logged_in_as(&env, "compliance")
        .await
        .get(&page_of(&payment))
        .await
        .shows("voted to approve, by key: <bdi dir=\"ltr\">Seen it");
}

async fn an_operator_finds_and_deals_with_what_is_stuck(database: Database) {
    let env = TestEnv::start(database, &bundle()).await;
    let visitor = ConsoleClient::logged_in_as(&env, "compliance").await;
    let invoice = env.invoice("INV_100%").await;
    let denied = invoice.pay("13000").await;
    let page = visitor.get(&page_of(&denied)).await.shows("pay_supplier.args.amount.max").shows("task.amount_due");
    page.shows("12480.00").shows(r#"aria-current="step"><span>policy"#);
    for _ in 0..30 {
        env.invoice("INV-2").await.read().await;
    }
    for (words, is_found) in [
        ("DENIED+pay_supplier", true),
        (action_id(&denied).as_str(), true),
        ("pay%25supplier", false),
        ("committed+denied", false),
    ] {
        assert_eq!(
            visitor.get(&format!("/receipts?words={words}")).await.html.contains(&page_of(&denied)),
            is_found,
            "{words}"
        );
    }
    for (list, oldest) in [("/receipts", page_of(&denied)), ("/tasks", invoice.task.task.to_string())] {
        let first = visitor.get(list).await.html;
        let after = first.split("after=").nth(1).unwrap().split('"').next().unwrap();
        assert!(!first.contains(&oldest));
        visitor.get(&format!("{list}?after={after}")).await.shows(&oldest);
    }

    invoice.trigger_quarantine().await;
    let task = format!("/tasks/{}", invoice.task.task);
    visitor.get("/queues").await.shows(&format!("{task}/release"));
    visitor.post(&format!("{task}/release"), "reason=+").await.shows("That was not done");
    visitor.post(&format!("{task}/release"), "reason=A+slip").await;
    assert!(!visitor.get("/queues").await.html.contains(&task));
    assert_state(&invoice.pay("40").await, State::Committed);
    env.invoice("INV-3").await.pay("75").await;
    visitor.get("/profiles/pay_invoice").await.shows("5000.00 GBP").shows("75.00 of 25000.00 GBP").shows("1 of 1 <");
    visitor.post(&format!("{task}/revoke"), "reason=Done").await;
    visitor.get(&task).await.shows(">revoked<").shows("A slip").shows("24960.00 GBP left");
}

#[tokio::test]
async fn dev_prints_its_console_and_makes_links() {
    let dev = DevProject::new(Database::Sqlite).await;
    let server = dev.start().await;
    let link = dev.run("link --as supervisor", &[]).await.exits(0).stdout;
    assert!(link.starts_with(server.ready_value("console")));
    ConsoleClient::from_link(link.trim()).await.get("/").await.shows("Nothing is waiting for you");
    ConsoleClient::anonymous(server.ready_value("console")).get("/login").await.shows("remit link --as NAME");
    run(remit(dev.folder.path(), &["link", "--as", "nobody"])).await.exits(1).says("not under `people`");
}

#[tokio::test]
async fn the_demo_leaves_an_action_waiting() {
    use tokio::io::{AsyncBufReadExt, BufReader};
    let folder = tempfile::tempdir().unwrap();
    let mut command = tokio::process::Command::from(remit(folder.path(), &["demo", "--console"]));
    let mut demo =
        command.env("TMPDIR", folder.path()).stdout(std::process::Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    let link = loop {
        if let Some(link) = lines.next_line().await.unwrap().unwrap().strip_prefix("Vote as the supervisor:") {
            break link.trim().to_owned();
        }
    };
    ConsoleClient::from_link(&link).await.get("/").await.shows(">215</span>.00 GBP");
}
