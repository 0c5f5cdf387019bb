//! The scripts in `clients/`, which drive other people's SDKs.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::command::run;
use super::paths::repository_root;

/// A command that runs a script from `clients/` in `folder`, with Python or Node as its extension says.
pub(crate) fn client_script(name: &str, args: &[&str], folder: &Path) -> Command {
    let root = repository_root();
    let mut command = Command::new(if name.ends_with(".py") { "python3" } else { "node" });
    command.arg(root.join("integration-tests/clients").join(name)).args(args).current_dir(folder);
    command.env("PYTHONPATH", root.join("python"));
    command
}

/// Runs one session of an official MCP client, which makes `calls`. Returns what the client saw.
pub(crate) async fn run_mcp_session(client: &str, server: &Value, calls: Value, folder: &Path) -> Value {
    run(client_script(client, &[&server.to_string(), &calls.to_string()], folder)).await.exits(0).json()
}
