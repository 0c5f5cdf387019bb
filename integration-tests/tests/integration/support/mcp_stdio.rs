//! An MCP client that runs `remit mcp`, as a desktop application does.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

/// An MCP session with a child process, over its stdin and stdout.
pub(crate) struct StdioMcpClient {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl StdioMcpClient {
    /// Spawns the command, and completes the MCP handshake.
    pub(crate) async fn start(command: Command) -> Self {
        let mut command = tokio::process::Command::from(command);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut session = Self { output: BufReader::new(child.stdout.take().unwrap()).lines(), child };
        let client = json!({"name": "test", "version": "1"});
        session
            .request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}))
            .await;
        session.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        session
    }

    /// Calls a tool, and returns the JSON-RPC `result`.
    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": name, "arguments": arguments})).await
    }

    pub(crate) async fn send_bytes(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).await.unwrap();
    }

    /// Closes its input, and requires it to stop cleanly.
    pub(crate) async fn close(mut self) {
        assert!(self.child.wait().await.unwrap().success());
    }

    pub(crate) async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).await;
        let line = self.output.next_line().await.unwrap().expect("it stopped");
        serde_json::from_str::<Value>(&line).unwrap().get("result").unwrap_or_else(|| panic!("{line}")).clone()
    }

    async fn send(&mut self, message: Value) {
        self.send_bytes(format!("{message}\r\n").as_bytes()).await;
    }
}
