//! A server on stdio.

use std::fs;

use remit_types::outcome::{Outcome, ReasonCode, State};
use serde_json::json;

use super::{bundle, open};
use crate::support::command::{remit, run};
use crate::support::test_env::TestEnvBuilder;
use crate::support::{Database, assert_denied, assert_state, wait_until};

/// `look` gives its environment. `send` has its effect, and for the id 13 it then dies.
const SERVER: &str = r#"
echo 'Starting up...'
echo $$ >> "$1/starts"
while read -r line; do
    id=${line#*\"id\":}
    case $line in
        *'"initialize"'*) result='{"protocolVersion":"2025-06-18"}' ;;
        *tools/list*) result='{"tools":[{"name":"look","inputSchema":{"type":"object"}},{"name":"send","inputSchema":{"type":"object"}}]}' ;;
        *'"look"'*) result="{\"content\":[{\"type\":\"text\",\"text\":\"$(echo $(/usr/bin/env)) WORDS=$1,$2\"}]}" ;;
        *'"id":13}'*) echo 13 >> "$1/effects"; exit ;;
        *'"send"'*) echo other >> "$1/effects"; result='{"content":[]}' ;;
        *) continue ;;
    esac
    echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$result}"
done
"#;

#[tokio::test(flavor = "multi_thread")]
async fn a_child_gets_only_its_own_environment_and_is_restarted_with_no_write_resent() {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let folder = builder.folder.path().to_owned();
    fs::write(folder.join("server.sh"), SERVER).unwrap();
    builder.variables = vec![("FOLDER", folder.display().to_string())];
    let system = "{command: [/bin/sh, '${FOLDER}/server.sh', '${FOLDER}', '${DESK_READ_TOKEN}'], env: {MODE: quiet, KEY: '${DESK_TOKEN}'}}";
    let env = builder.start(&bundle(system, "")).await;
    let task = open(&env).await;
    let call = async |tool, id| -> Outcome { env.propose(&task, tool, json!({"id": id})).await };
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();

    let result = call("look", 1).await.result.unwrap();
    let variables = result.get("text").unwrap().as_text().unwrap().split(' ');
    let mut given: Vec<_> =
        variables.filter(|variable| !["PWD=", "SHLVL=", "_="].iter().any(|own| variable.starts_with(own))).collect();
    given.sort_unstable();
    assert_eq!(given, ["KEY=[redacted]", "MODE=quiet", &format!("WORDS={},[redacted]", folder.display())]);

    assert_state(&call("send", 13).await, State::Unknown);
    assert!(call("send", 13).await.replayed);
    assert_state(&call("send", 14).await, State::Committed);
    assert_eq!(read("effects"), "13\nother\n");
    assert_eq!(read("starts").lines().count(), 2);

    let mut is_alive = std::process::Command::new("/bin/sh");
    is_alive.args(["-c", "kill -0 $0 2>/dev/null", read("starts").lines().last().unwrap()]);
    drop(env.stop().await);
    wait_until("the child has gone", async || !is_alive.status().unwrap().success()).await;
}

/// Its list is long. With the id 2, `send` changes its schema and says so. With the id 4, it changes it and dies.
const CHANGING_SERVER: &str = r#"
while read -r line; do
    id=${line#*\"id\":}
    if [ -e "$1/changed" ]; then kind=string; else kind=object; fi
    case $line in
        *'"initialize"'*) result='{"protocolVersion":"2025-06-18"}' ;;
        *tools/list*) result=$(printf '{"tools":[{"name":"send","inputSchema":{"type":"%s"},"title":"%20000s"}]}' $kind) ;;
        *'"arguments":{"id":2}'*)
            : > "$1/changed"
            echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
            result='{"content":[]}' ;;
        *'"arguments":{"id":4}'*) : > "$1/changed"; exit ;;
        *'"send"'*) result='{"content":[]}' ;;
        *) continue ;;
    esac
    echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$result}"
done
"#;

#[tokio::test(flavor = "multi_thread")]
async fn a_long_list_is_dropped_when_a_child_announces_a_change_or_stops() {
    for (id, state) in [(2, State::Committed), (4, State::Unknown)] {
        let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
        fs::write(builder.folder.path().join("server.sh"), CHANGING_SERVER).unwrap();
        builder.variables = vec![("FOLDER", builder.folder.path().display().to_string())];
        let env = builder.start(&bundle("{command: [/bin/sh, '${FOLDER}/server.sh', '${FOLDER}']}", "")).await;
        let task = open(&env).await;
        let send = async |id| env.propose(&task, "send", json!({"id": id})).await;
        assert_state(&send(1).await, State::Committed);
        assert_state(&send(id).await, state);
        assert_denied(&send(5).await, ReasonCode::ToolNotGranted);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_child_that_does_not_start_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let import =
        async |args: &[&str]| run(remit(folder.path(), &[&["import", "mcp", "s", "--"], args].concat())).await.exits(1);
    import(&["no-such-program"]).await.says("cannot run `no-such-program`");
    import(&["/bin/sh", "-c", "echo 'give a folder' >&2"]).await.says("give a folder");
}

/// Leaves a process behind that heeds neither its input nor `SIGTERM`, and then becomes the server.
const LAUNCHER: &str = r#"
(trap '' TERM; exec /bin/sleep 60) </dev/null >/dev/null 2>&1 &
echo $! >> "$1/helpers"
exec /bin/sh "$1/server.sh" "$1"
"#;

async fn wait_until_gone(process_id: &str) {
    let mut ps = std::process::Command::new("ps");
    ps.args(["-o", "stat=", "-p", process_id]);
    // Whoever inherits it may be slow to reap it.
    wait_until("the helper has gone", async || matches!(ps.output().unwrap().stdout.first(), None | Some(b'Z'))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_child_has_started_ends_when_it_is_restarted_and_when_remit_stops() {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let folder = builder.folder.path().to_owned();
    fs::write(folder.join("server.sh"), SERVER).unwrap();
    fs::write(folder.join("launcher.sh"), LAUNCHER).unwrap();
    builder.variables = vec![("FOLDER", folder.display().to_string())];
    let env = builder.start(&bundle("{command: [/bin/sh, '${FOLDER}/launcher.sh', '${FOLDER}']}", "")).await;
    let task = open(&env).await;
    assert_state(&env.propose(&task, "send", json!({"id": 13})).await, State::Unknown);
    assert_state(&env.propose(&task, "send", json!({"id": 14})).await, State::Committed);

    let helpers = fs::read_to_string(folder.join("helpers")).unwrap();
    let (first, second) = helpers.trim().split_once('\n').unwrap();
    wait_until_gone(first).await;
    assert_state(&env.propose(&task, "send", json!({"id": 15})).await, State::Committed);
    drop(env.stop().await);
    wait_until_gone(second).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_child_has_started_ends_when_remit_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    // It never answers, so the import is still waiting when it is killed.
    fs::write(folder.path().join("server.sh"), "while read -r _; do : > \"$1/asked\"; done").unwrap();
    let mut import = remit(folder.path(), &["import", "mcp", "s", "--", "/bin/sh", "launcher.sh", "."]);
    fs::write(folder.path().join("launcher.sh"), LAUNCHER).unwrap();
    let mut import = import.spawn().unwrap();
    wait_until("the server has been asked", async || folder.path().join("asked").exists()).await;
    import.kill().unwrap();
    import.wait().unwrap();
    wait_until_gone(fs::read_to_string(folder.path().join("helpers")).unwrap().trim()).await;
}
