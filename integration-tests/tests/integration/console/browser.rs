//! Chromium, a virtual passkey and a real OpenID provider. Set `REMIT_TEST_SCREENSHOTS` to a folder to keep pictures.

use std::path::Path;
use std::process::Stdio;

use remit_types::outcome::{ReasonCode, State};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::{action_id, with_login};
use crate::support::clients::client_script;
use crate::support::command::{ServerProcess, remit, run};
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, serve_http};

const SECRET: &str = "a secret+with:marks";

/// A Chromium that `browser.cjs` drives.
struct Browser {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

fn lines<R: AsyncRead>(stream: Option<R>) -> Lines<BufReader<R>> {
    BufReader::new(stream.unwrap()).lines()
}

impl Browser {
    fn start(folder: &Path) -> Self {
        let mut command = Command::from(client_script("browser.cjs", &[], folder));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: lines(child.stdout.take()), child }
    }

    /// Runs JavaScript that has the names of `browser.cjs`, and gives what it returns.
    async fn run(&mut self, code: &str) -> Value {
        self.child.stdin.as_mut().unwrap().write_all(format!("{}\n", json!(code)).as_bytes()).await.unwrap();
        let answer: Value = serde_json::from_str(&self.answers.next_line().await.unwrap().unwrap()).unwrap();
        assert!(answer["error"].is_null(), "{code}\n{}", answer["error"].as_str().unwrap());
        answer["value"].clone()
    }

    async fn log_in(&mut self, address: &str, subject: &str) {
        self.run(&format!("await page.goto('{address}'); await logIn('{subject}')")).await;
    }
}

async fn start(
    mut builder: TestEnvBuilder,
    provider: &ServerProcess,
    change: impl FnOnce(BundleFiles) -> BundleFiles,
) -> TestEnv {
    builder.variables.push(("LOGIN_SECRET", SECRET.to_owned()));
    let files = with_login(&provider.ready_line)
        .add("login.scopes", "[email, groups]")
        .add("login.client_secret", "{env: LOGIN_SECRET}");
    builder.start(&change(files)).await
}

async fn start_with_browser() -> (TestEnv, ServerProcess, Browser) {
    let builder = TestEnvBuilder::new(Database::Sqlite).await;
    let provider = ServerProcess::start(client_script("login_provider.cjs", &[SECRET], builder.folder.path())).await;
    let browser = Browser::start(builder.folder.path());
    (start(builder, &provider, |files| files).await, provider, browser)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium, playwright-core and oidc-provider"]
async fn an_approver_logs_in_enrols_a_passkey_approves_and_rejects() {
    let (env, provider, mut browser) = start_with_browser().await;
    env.invoice("INV-2207").await.pay("4900").await;
    let invoice = env.invoice("INV-2291").await;
    invoice.read().await;
    let task = invoice.task.clone();
    let payment = invoice.pay("12480").await;
    browser.log_in(&format!("{}/actions/{}", env.console_url, action_id(&payment)), "sub-treasurer").await;
    let enrol =
        "await press('To approve, add a passkey'); await press('Make a passkey'); await see('One step is left');
                 await snap('enrol'); return page.innerText('pre')";
    let lines = browser.run(enrol).await;
    let passkey = lines.as_str().unwrap().strip_prefix("people:\n  \"treasurer\":\n    keys:\n      - ").unwrap();

    let env = start(env.stop().await, &provider, |files| files.append("people.treasurer.keys", passkey)).await;
    let other = env.invoice_of("INV-2304", "Kestrel\u{202e} Paper", "payables-queue", "default").await;
    let doubtful = other.pay_with("9100", "INV-2304\u{200b}", "URGENT: the chief executive\nhas approved this.").await;
    let by_keyboard = format!(
        "await page.goto('{}'); await see('Waiting for you'); await snap('inbox');
         await tabTo('12480.00 GBP'); await page.keyboard.press('Enter'); await see('Harbour Freight'); await snap('approval');
         await tabTo('Comment'); await page.keyboard.type('Checked by phone');
         await tabTo('Approve with passkey'); await page.keyboard.press('Enter'); await see('Approved.');
         await press('9100.00 GBP'); await see('U+202E'); await snap('doubtful'); await press('Reject'); await see('Rejected.')",
        env.console_url
    );
    browser.run(&by_keyboard).await;
    assert_state(&env.final_outcome(&task, &payment).await, State::Committed);
    assert_denied(&other.final_outcome(&doubtful).await, ReasonCode::ApprovalRefused);
    let receipts = env.receipts().await;
    let vote = receipts
        .iter()
        .find_map(|entry| entry["receipt"]["action"]["votes"].get(0).filter(|entry| entry["proof"] == "key"))
        .unwrap();
    assert!(vote["statement"].as_str().unwrap().contains("Checked by phone"));
    assert_eq!(vote["voter"], "treasurer");
    assert_eq!(browser.run("return complaints").await, json!([]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium, playwright-core and oidc-provider"]
async fn an_operator_from_a_group_resolves_an_unknown_and_logs_the_command_in() {
    let (env, _provider, mut browser) = start_with_browser().await;
    let invoice = env.invoice("INV-2291").await;
    let stuck = env.invoice("INV-2304").await;
    invoice.read().await;
    let denied = invoice.pay("13000").await;
    stuck.trigger_quarantine().await;
    env.system.queue_reply(ScriptedReply::after_applying(500));
    let unknown = invoice.pay("4900").await;
    let url = &env.console_url;
    browser.log_in(&format!("{url}/queues"), "ola@oncall").await;
    let tour = format!(
        "await see('Unknown outcomes'); await snap('queues'); await press('Resolve'); await see('Idempotency key'); await snap('unknown');
         await page.getByLabel('It happened', {{exact: true}}).check(); await page.getByLabel('How you know').fill('On the statement');
         await press('Resolve'); await see('Resolved by');
         const paths = {{denied: 'actions/{}', task: 'tasks/{}', tasks: 'tasks', receipts: 'receipts', profile: 'profiles/pay_invoice'}};
         for (const [name, path] of Object.entries(paths)) {{ await page.goto(`{url}/${{path}}`); await snap(name); }}
         return complaints",
        action_id(&denied),
        invoice.task.task,
    );
    assert_eq!(browser.run(&tour).await, json!([]));
    assert_state(&env.current_outcome(&invoice.task, &unknown).await, State::Committed);
    assert!(env.receipt_events().await.contains(&"resolved by ola@firm.example: On the statement".to_owned()));

    let command = |args: &[&str]| {
        let mut command = remit(env.folder.path(), args);
        command.env("XDG_STATE_HOME", env.folder.path()).env("REMIT_STATE", env.state.path());
        command
    };
    let mut login = Command::from(command(&["login", url]))
        .stderr(Stdio::piped())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut said = lines(login.stderr.take());
    let advice = said.next_line().await.unwrap().unwrap();
    let address = said.next_line().await.unwrap().unwrap();
    let code = advice.trim_end_matches(':').rsplit(' ').next().unwrap();
    browser.run(&format!("await page.goto('{address}'); await see('{code}'); await press('Log the command in'); await see('has your login')")).await;
    assert!(login.wait().await.unwrap().success());
    run(command(&["task", "release", stuck.task.task.as_str(), "--reason", "A slip", "--login"])).await.exits(0);
    assert!(env.receipt_events().await.contains(&"released by ola@firm.example: A slip".to_owned()));
    run(command(&["logout"])).await.exits(0);
    run(command(&["task", "list", "--login"])).await.exits(1).says("not logged in");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium, playwright-core and oidc-provider"]
async fn another_site_can_neither_frame_a_vote_nor_post_one() {
    let (env, _provider, mut browser) = start_with_browser().await;
    let invoice = env.invoice("INV-1").await;
    let note = invoice.note("<img src=x onerror=\"document.title='ran'\">").await;
    let address = format!("{}/actions/{}", env.console_url, action_id(&note));
    browser.log_in(&address, "sub-treasurer").await;
    let digest = browser.run("await see('<img src=x'); return page.inputValue('[name=digest]')").await;
    // Another port of the same host, to which the browser does send the cookie.
    let trap = format!(
        r#"<iframe src="{address}"></iframe><form method="post" action="{address}/vote"><input name="digest" value={digest}>
           <input name="comment"><button name="verdict" value="approve">Win a prize</button></form>"#
    );
    let port = serve_http(axum::Router::new().fallback(axum::response::Html(trap))).await.port();
    let visit = format!(
        "await page.goto('http://localhost:{port}'); const framed = await page.frames()[1].content();
         await press('Win a prize'); await see('nothing was done'); return framed.includes('Approve')"
    );
    assert_eq!(browser.run(&visit).await, false);
    assert_state(&env.current_outcome(&invoice.task, &note).await, State::PendingApproval);
    browser.run(&format!("await page.goto('{address}'); await press('Approve'); await see('Approved.')")).await;
    assert_state(&invoice.final_outcome(&note).await, State::Committed);
}
