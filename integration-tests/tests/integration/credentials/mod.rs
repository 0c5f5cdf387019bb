//! The credentials that Remit sends to a system: static secrets, signatures and OAuth tokens.

mod basic;
mod oauth;
mod oauth_clients;
mod signatures;
mod static_secrets;

use remit_types::digest::Digest;
use remit_types::outcome::{Outcome, State};
use serde_json::{Value, json};

use crate::support::{BundleFiles, TestEnv};

/// Has what each part of a request must escape.
const WORDS: &str = "a+b c,d/é&e=~*";

/// For each system, the tools `write_NAME` and `read_NAME`. If it has a credential for lookups, also `look_up_NAME`,
/// which is allowed only if a lookup's `verdict` is `lookup_verdict`.
fn bundle(systems: &[(&str, String)], lookup_verdict: &str) -> BundleFiles {
    let mut settings =
        "format: 1\nroutes: [{router: helpdesk, profiles: [work], workloads: [agent/support]}]\n".to_owned();
    let mut lookups = Vec::new();
    let mut tools = String::new();
    let mut profile = "profile: work\nlifetime_s: 600\ntools:\n".to_owned();
    settings += "systems:\n";
    for (name, keys) in systems {
        settings += &format!("  {name}: {{{keys}}}\n");
        let schema = Digest::of("mcp-schema", [r#"{"type":"object"}"#]);
        let request = |method: &str, body: &str| {
            if keys.starts_with("mcp:") {
                return format!("system: {name}, tool: thing, schema: '{schema}', arguments: {{words: $words}}");
            }
            format!("system: {name}, {method}: '/a%20b:c+d//e', query: {{z: $words, a: '1'}}{body}")
        };
        let mut add = |tool: String, duty: &str, call: String, scope: &str, rule: String| {
            tools += &format!(
                "{tool}: {{version: 1, owner: tests, description: A tool, risk: low, duty: {duty}, sends_to: [], \
                 args: {{words: text}}, call: {{{call}}}, returns: {{fields: [verdict, echo]}}}}\n"
            );
            let scopes = if keys.contains(" oauth:") { format!(", scopes: [{scope}]") } else { String::new() };
            profile += &format!("  {tool}: {{args: {{words: {{any: true}}}}, budget: {{calls: 9}}{scopes}{rule}}}\n");
        };
        let writing = "commit, effects: [pays], reversible: false, object: [], once_per: call";
        add(
            format!("write_{name}"),
            writing,
            request("post", ", json: {words: $words}"),
            "things.write",
            String::new(),
        );
        add(format!("read_{name}"), "read", request("get", ""), "things.read", String::new());
        if keys.contains("lookup_") {
            lookups.push(format!("in_{name}: {{params: [words], {}}}", request("get", "")));
            let rule = format!(", where: 'in_{name}(principal).verdict == \"{lookup_verdict}\"'");
            add(format!("look_up_{name}"), "read", request("get", ""), "things.read", rule);
        }
    }
    settings += &format!("lookups: {{{}}}", lookups.join(", "));
    BundleFiles::new([("remit.yaml", &settings), ("tools/all.yaml", &tools), ("profiles/work.yaml", &profile)])
}

/// Proposes `tool` in a task of its own.
async fn call(env: &TestEnv, tool: &str) -> Outcome {
    let task = env.try_open_task("work", "agent/support", "queue", &[]).await.unwrap();
    env.propose(&task, tool, json!({"words": WORDS})).await
}

/// The result of `tool`, or its whole outcome if it was not committed.
async fn result(env: &TestEnv, tool: &str) -> Value {
    let outcome = call(env, tool).await;
    if outcome.state == State::Committed { json!(outcome.result) } else { json!(outcome) }
}
