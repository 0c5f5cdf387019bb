//! MCP servers as systems, and the drafts that are made from them.

mod http;
mod import;
mod resuming;
mod stdio;

use remit_client::OpenedTask;
use remit_types::digest::Digest;
use serde_json::{Value, json};

use crate::support::{BundleFiles, TestEnv};

fn reviewed_schema() -> Value {
    json!({"type": "object"})
}

/// A read and a write, `look` and `send`, on the system `server`.
fn bundle(server: &str, more_call_keys: &str) -> BundleFiles {
    let schema = Digest::of("mcp-schema", [reviewed_schema().to_string()]);
    let call =
        |tool| format!("{{system: server, tool: {tool}, schema: '{schema}', arguments: {{id: $id}}{more_call_keys}}}");
    let tools = format!(
        "look: &look {{version: 1, owner: tests, description: A tool, duty: read, risk: low, args: {{id: integer}}, \
           returns: {{text: true, errors: true}}, call: {}}}\n\
         send: {{<<: *look, duty: commit, effects: [sends], reversible: false, object: [], once_per: [id], call: {}}}",
        call("look"),
        call("send")
    );
    let settings = format!(
        "format: 1\nsystems:\n  server: {server}\npeople: {{compliance: {{roles: [auditor]}}}}\n\
         routes: [{{router: helpdesk, profiles: [work], workloads: [agent/support]}}]"
    );
    let profile = "{profile: work, lifetime_s: 600, \
                   tools: {look: &grant {args: {id: {any: true}}, budget: {calls: 20}}, send: *grant}}";
    BundleFiles::new([("remit.yaml", &settings), ("tools/server.yaml", &tools), ("profiles/work.yaml", profile)])
}

async fn open(env: &TestEnv) -> OpenedTask {
    env.try_open_task("work", "agent/support", "queue", &[]).await.unwrap()
}

/// Fills in what an import leaves for a person to decide about `look`.
fn classify_as_a_read(files: BundleFiles) -> BundleFiles {
    files.set("tools.look.owner", "tests").set("tools.look.duty", "read").set("tools.look.risk", "low")
}
