//! `remit mcp`.

use std::fs;
use std::process::Command;

use remit_evidence::person::PersonKey;
use serde_json::json;
use tempfile::TempDir;

use crate::support::command::{remit, run, set_system_variables};
use crate::support::dev_project::{DevProject, DevTask};
use crate::support::http_client::result_text;
use crate::support::mcp_stdio::StdioMcpClient;
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, MockSystem};

/// A home folder with a bundle in it, and the supervisor's SSH key.
struct DesktopHome {
    folder: TempDir,
    system: MockSystem,
}

impl DesktopHome {
    async fn new(files: BundleFiles) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let system = MockSystem::start().await;
        let key = PersonKey::from_seed(&[2; 32]);
        let keys = format!("['{}']", key.public().unwrap());
        files.add("people.supervisor.keys", &keys).write(&folder.path().join("bundle"));
        fs::write(folder.path().join("id"), key.to_openssh().unwrap()).unwrap();
        system.put("/tickets/T-1", json!({"customer": "c-1", "message": "Hello"}));
        for id in 1..5 {
            system.put(&format!("/payments/{id}"), json!({"customer": "c-1", "unrefunded": "500.00"}));
        }
        Self { folder, system }
    }

    fn remit(&self, words: &str) -> Command {
        let mut command = remit(self.folder.path(), &Vec::from_iter(words.split(' ').chain(["--bundle", "bundle"])));
        set_system_variables(&mut command, &self.system, &["DESK_URL", "DESK_TOKEN", "DESK_READ_TOKEN"]);
        command.env("HOME", self.folder.path()).env("REMIT_LOG", "error");
        command
    }

    async fn session(&self) -> StdioMcpClient {
        StdioMcpClient::start(self.remit("mcp --profile refund --input ticket_id=T-1")).await
    }
}

async fn read(session: &mut StdioMcpClient) -> String {
    result_text(&session.call("read_ticket", json!({"ticket_id": "T-1"})).await)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restart_clears_no_budget_and_a_refund_from_a_new_session_happens_once() {
    let home = DesktopHome::new(BundleFiles::example("refund")).await;
    let mut first = home.session().await;
    assert_eq!(read(&mut first).await, r#"{"message":"Hello"}"#);
    assert_eq!(result_text(&first.call("refund_payment", refund_arguments("1", "40")).await), r#"{"id":"fx_1"}"#);
    first.close().await;

    // The second of two windows uses the first one's services, and takes over when that is killed.
    let mut second = home.session().await;
    let mut third = home.session().await;
    read(&mut second).await;
    read(&mut third).await;
    second.kill().await;
    let repeat = result_text(&third.call("refund_payment", refund_arguments("1", "40.00")).await);
    assert!(repeat.contains("fx_1"), "{repeat}");
    assert!(repeat.contains("not done again"), "{repeat}");
    assert!(read(&mut third).await.contains("budget_exhausted"));
    assert_eq!(home.system.refunded(), [4_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restart_clears_no_taint() {
    let files = BundleFiles::example("refund").add("profiles.refund.tools.refund_payment.when_tainted", "deny");
    let home = DesktopHome::new(files).await;
    let mut first = home.session().await;
    read(&mut first).await;
    first.kill().await;
    assert!(
        result_text(&home.session().await.call("refund_payment", refund_arguments("1", "40")).await)
            .contains("untrusted content")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_key_that_the_bundle_lists_approves() {
    let home = DesktopHome::new(BundleFiles::example("refund")).await;
    let mut session = home.session().await;
    let waiting = session.call("refund_payment", refund_arguments("1", "230")).await;
    let action = waiting["_meta"]["remit/outcome"]["action"].as_str().unwrap();
    for name in ["supervisor", "helpdesk", "agent/support"] {
        run(home.remit(&format!("approvals approve {action} --yes --as {name}"))).await.exits(1);
    }
    assert_eq!(home.system.effects(), []);
    run(home.remit(&format!("approvals approve {action} --yes --ssh-key id"))).await.exits(0);
    assert_eq!(result_text(&session.call("remit_wait", json!({"action": action})).await), r#"{"id":"fx_1"}"#);
}

/// With a profile `work`, whose one tool is on a local server.
fn with_a_local_tool(sent: &str, rule: &str) -> BundleFiles {
    let tool = format!(
        "cat: {{version: 1, owner: me, description: Read, duty: read, risk: low, args: {{path: path}}, \
         call: {{system: files, tool: cat, schema: '{}', arguments: {{path: {sent}}}}}}}",
        "0".repeat(64)
    );
    let grants = format!("{{cat: {{args: {{path: {rule}}}, budget: {{calls: 1}}}}}}");
    let profile = format!("{{profile: work, lifetime_s: 600, inputs: {{folder: path}}, tools: {grants}}}");
    let files =
        BundleFiles::example("refund").with_file("tools/cat.yaml", &tool).with_file("profiles/work.yaml", &profile);
    files.add("systems.files", "{command: [/bin/cat]}").append("routes.0.profiles", "work")
}

#[tokio::test(flavor = "multi_thread")]
async fn another_spelling_of_an_input_resumes_the_same_task() {
    let home = DesktopHome::new(with_a_local_tool("$task.folder", "{one_of: [/usr]}")).await;
    let path = |name: &str| home.folder.path().join(name);
    fs::create_dir(path("project")).unwrap();
    std::os::unix::fs::symlink(path("project"), path("link")).unwrap();
    let serve = async |folder| {
        let mut command = home.remit(&format!("mcp --profile work --input folder={}", path(folder).display()));
        command.env("REMIT_LOG", "remit=info");
        run(command).await
    };
    let log = serve("project").await.exits(0).stderr;
    for spelling in ["project/", "link"] {
        serve(spelling).await.exits(0).says(log.split_whitespace().find(|word| word.starts_with("task=")).unwrap());
    }
    serve("").await.exits(1).says("holds every key");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_window_never_runs_under_another_version_of_its_bundle() {
    let home = DesktopHome::new(BundleFiles::example("refund")).await;
    let mut first = home.session().await;
    BundleFiles::example("refund")
        .set("profiles.refund.tools.refund_payment.args.amount.max", "24")
        .write(&home.folder.path().join("bundle"));
    run(home.remit("mcp --profile refund --input ticket_id=T-1")).await.exits(1).says("Restart them all");
    // Nor does a line that is no message stop the one that runs.
    first.send_bytes(b"\xff\n").await;
    assert_eq!(read(&mut first).await, r#"{"message":"Hello"}"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_does_not_serve_a_profile_that_can_reach_its_state_or_its_bundle() {
    let home = DesktopHome::new(with_a_local_tool("$path", "{under: folder}")).await;
    let path = |name: &str| home.folder.path().join(name);
    fs::create_dir(path("project")).unwrap();
    std::os::unix::fs::symlink(path(".local"), path("link")).unwrap();
    let serve = async |folder, more| {
        run(home.remit(&format!("mcp --profile work --input folder={}{more}", path(folder).display()))).await
    };

    serve("project", "").await.exits(0);
    serve("projetc", "").await.exits(1).says("a whole path that exists");
    run(home.remit("mcp --profile work --input folder=project")).await.exits(1).says("a whole path that exists");
    serve("project", " --state project/.remit").await.exits(1).says("holds every key");
    serve("", "").await.exits(1).says("holds every key");
    serve("link", "").await.exits(1).says("holds every key");
    serve("bundle/profiles", "").await.exits(1).says("rewrite its own profile");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_serves_a_contract_that_a_router_has_opened() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _server = dev.start().await;
    let DevTask { task, contract } = dev.open_task().await;
    let serve = |workload| remit(dev.folder.path(), &["mcp", "--as", workload, "--contract", &contract]);
    run(serve("agent/other")).await.exits(1).says("not valid for this workload");

    let mut session = StdioMcpClient::start(serve("agent/support")).await;
    assert_eq!(read(&mut session).await, r#"{"message":"Hello"}"#);
    dev.run("task revoke --as helpdesk", &[&task]).await.exits(0);
    assert!(read(&mut session).await.contains("task_ended"));
}
