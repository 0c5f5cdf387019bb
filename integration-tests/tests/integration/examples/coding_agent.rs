//! The coding agent as its README sets it up, in front of the official filesystem and git servers.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use remit_evidence::person::PersonKey;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::BundleFiles;
use crate::support::clients::run_mcp_session;
use crate::support::command::{remit, run};
use crate::support::http_client::result_text;
use crate::support::mcp_stdio::StdioMcpClient;

/// A home folder with the bundle, an SSH key and a git repository.
struct CodingHome {
    folder: TempDir,
}

impl CodingHome {
    async fn new() -> Self {
        let home = Self { folder: tempfile::tempdir().unwrap() };
        let key = PersonKey::from_seed(&[2; 32]);
        let keys = format!("['{}']", key.public().unwrap());
        BundleFiles::example("coding-agent").add("people.me.keys", &keys).write(&home.path("bundle"));
        fs::write(home.path("id"), key.to_openssh().unwrap()).unwrap();
        fs::write(home.path(".gitconfig"), "[user]\nname = Tests\nemail = tests@remit.example\n").unwrap();
        fs::create_dir(home.path("project")).unwrap();
        home.git(&["init"]).await;
        home
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Its entry in a client's settings.
    fn entry(&self) -> Value {
        let repository = format!("repository={}", self.path("project").display());
        json!({
            "command": env!("CARGO_BIN_EXE_remit-under-test"),
            "args": ["mcp", "--bundle", self.path("bundle"), "--profile", "edit", "--input", repository],
            "env": {"HOME": self.folder.path(), "PATH": env::var("PATH").unwrap()},
        })
    }

    fn remit(&self, args: &[&str]) -> Command {
        let mut command = remit(self.folder.path(), args);
        command.env("HOME", self.folder.path()).env("PATH", env::var("PATH").unwrap());
        command
    }

    async fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(args).current_dir(self.path("project"));
        run(git).await.exits(0).stdout
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs git, mcp-server-filesystem, mcp-server-git, and both official MCP clients"]
async fn add_edit_add_again_stages_twice() {
    let home = CodingHome::new().await;
    for (client, name) in [("mcp_client.py", "a.txt"), ("mcp_client.cjs", "b.txt")] {
        let path = home.path("project").join(name);
        let calls = json!([
            ["write_file", {"path": path, "content": "one\n"}],
            ["git_add", {"files": [path]}],
            ["git_diff_staged", {}],
            ["edit_file", {"path": path, "edits": [{"oldText": "one", "newText": "two"}]}],
            ["git_add", {"files": [path]}],
        ]);
        let seen = run_mcp_session(client, &home.entry(), calls, home.folder.path()).await;
        assert!(result_text(&seen["results"][2]).contains("+one"), "{seen}");
        assert_eq!(home.git(&["show", &format!(":{name}")]).await, "two\n", "{seen}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs git, mcp-server-filesystem and mcp-server-git"]
async fn it_reaches_nothing_hidden_or_outside_and_commits_only_with_a_vote() {
    let home = CodingHome::new().await;
    let inside = |name| home.path("project").join(name);
    fs::write(inside(".env"), "SECRET").unwrap();
    std::os::unix::fs::symlink(home.path("id"), inside("link")).unwrap();
    let entry = home.entry();
    let arguments = Vec::from_iter(entry["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()));
    let mut session = StdioMcpClient::start(home.remit(&arguments)).await;

    for name in [".env", "link", "../id", ".git/config"] {
        assert!(result_text(&session.call("read_file", json!({"path": inside(name)})).await).contains("rule_failed"));
    }
    assert_eq!(session.call("git_add", json!({"files": [inside("*env")]})).await["isError"], true);
    session.call("write_file", json!({"path": inside("a.txt"), "content": "one"})).await;
    session.call("git_add", json!({"files": [inside("a.txt")]})).await;

    let waiting = session.call("git_commit", json!({"message": "Add a file"})).await;
    let action = waiting["_meta"]["remit/outcome"]["action"].as_str().unwrap();
    assert_eq!(home.git(&["log", "--all"]).await, "");
    run(home.remit(&["approvals", "approve", action, "--yes", "--bundle", "bundle", "--ssh-key", "id"])).await.exits(0);
    assert_eq!(session.call("remit_wait", json!({"action": action})).await["isError"], false);
    assert_eq!(home.git(&["log", "--format=%s", "--name-only"]).await, "Add a file\n\na.txt\n");
    session.close().await;
}
