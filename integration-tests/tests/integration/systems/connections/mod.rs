//! Connections that are slow, idle or not to be trusted, and replies that are not plain.

mod authorities;
mod deadlines;
mod keep_alive;
mod postgres_logins;
mod postgres_tls;
mod proxies;
mod records;
mod tls_front;
mod tls_postgres;
mod tool_lists;

use remit_config::system::{Backend, HttpSystem, System};
use remit_connectors::access::{ExpectedShape, SystemAccess};
use remit_connectors::auth::RequestAuth;
use remit_connectors::calls::ToolClient;
use remit_connectors::environment::ConnectorContext;
use remit_connectors::reply::RawReply;
use remit_contract::language::request::{HttpRequest, McpRequest, Method, Operation, SystemRequest};
use remit_contract::language::sql::{SqlPart, SqlStatement};
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::time::Period;
use serde_json::{Value, json};

const WRITE: SystemAccess<'static> = SystemAccess::Write { idempotency_key: "key", expected: ExpectedShape::Record };
const READ: SystemAccess<'static> = SystemAccess::Read(ExpectedShape::Record);

/// The connector for one system, with no service around it.
struct TestConnector(ToolClient);

impl TestConnector {
    fn to(backend: Backend) -> Self {
        Self::try_to(backend, &[]).unwrap()
    }

    fn try_to(backend: Backend, variables: &[(&str, &str)]) -> Result<Self, String> {
        let system = System { backend, timeout: Period::seconds(60), scales: Default::default() };
        let environment =
            |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string());
        let surroundings = ConnectorContext { environment: &environment, identity: None };
        let calls = ToolClient::connect(&[("it".parse().unwrap(), system)].into(), surroundings);
        calls.map(Self).map_err(|error| error.to_string())
    }

    async fn send(&self, operation: Operation, access: SystemAccess<'_>) -> RawReply {
        self.send_with(operation, access, None, None).await
    }

    async fn send_with(
        &self,
        operation: Operation,
        access: SystemAccess<'_>,
        auth: Option<&dyn RequestAuth>,
        timeout: Option<Period>,
    ) -> RawReply {
        self.0.send(&SystemRequest { system: "it".parse().unwrap(), operation }, access, auth, timeout).await
    }

    async fn list_tools(&self) {
        self.0.list_tools(&"it".parse().unwrap()).await.unwrap();
    }
}

fn http_system(address: impl Into<String>) -> HttpSystem {
    HttpSystem { address: address.into(), ..HttpSystem::default() }
}

fn sql_backend(address: &str) -> Backend {
    Backend::Sql { address: address.to_owned(), lookup_address: None }
}

fn http(method: Method, path: &str, json: Option<Json>) -> Operation {
    let path = path.to_owned();
    Operation::Http(HttpRequest {
        method,
        path,
        query: Vec::new(),
        headers: Vec::new(),
        json,
        form: None,
        xml: None,
        json_order: Default::default(),
        key_header: None,
        reply: Default::default(),
    })
}

fn sql(text: &str) -> Operation {
    Operation::Sql { statement: SqlStatement(vec![SqlPart::Text(text.to_owned())]), values: Vec::new() }
}

/// A call of the one tool that [`mcp_answer`] lists.
fn mcp_call(words: &str) -> Operation {
    let arguments = Json::object([("words", words.into())]);
    let schema = Digest::of("mcp-schema", ["{}"]);
    Operation::Mcp(McpRequest { tool: "do".to_owned(), schema, arguments, error_is_refusal: true })
}

/// What an MCP server says to a message. `result` is for a call.
fn mcp_answer(message: &Value, result: &[u8]) -> Vec<u8> {
    let result = match message["method"].as_str() {
        Some("tools/call") => result.to_vec(),
        _ => json!({"tools": [{"name": "do", "inputSchema": {}}]}).to_string().into_bytes(),
    };
    [format!(r#"{{"id":{},"result":"#, message["id"]).as_bytes(), &result, b"}"].concat()
}

/// A shell script that answers the handshake and one listing, and then goes on with `rest`.
fn mcp_child(rest: &str) -> Backend {
    let opening = r#"read -r _; echo '{"id":1,"result":{}}'
        read -r _; echo '{"id":2,"result":{"tools":[{"name":"do","inputSchema":{}}]}}'"#;
    let command = vec!["/bin/sh".to_owned(), "-c".to_owned(), format!("{opening}\n{rest}")];
    Backend::Child(remit_config::system::ChildSystem {
        command,
        env: vec![("PATH".to_owned(), "/bin:/usr/bin".to_owned())],
    })
}

/// A gRPC system with the health service's methods.
fn grpc(system: HttpSystem, folder: &std::path::Path) -> Backend {
    let descriptors = folder.join("health.binpb");
    std::fs::write(&descriptors, tonic_health::pb::FILE_DESCRIPTOR_SET).unwrap();
    Backend::Http(HttpSystem { protobuf: Some(descriptors.display().to_string()), ..system })
}

fn grpc_call() -> Operation {
    http(Method::Post, "/grpc.health.v1.Health/Check", None)
}
