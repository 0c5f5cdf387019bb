//! A caller of the intake's or the issuer's HTTP endpoints.

use remit_client::OpenedTask;
use remit_evidence::service::Service;
use serde_json::{Value, json};

use super::test_env::TestEnv;

const MCP_HEADERS: [(&str, &str); 2] =
    [("accept", "application/json, text/event-stream"), ("mcp-protocol-version", "2025-11-25")];

/// An HTTP client for one service, with the bearer token and the contract that it sends.
#[derive(Clone)]
pub(crate) struct TestHttpClient {
    pub(crate) url: String,
    pub(crate) token: Option<String>,
    pub(crate) contract: Option<String>,
    pub(crate) client: reqwest::Client,
}

/// An HTTP response whose body has been read.
#[derive(Debug)]
pub(crate) struct TestResponse {
    pub(crate) status: u16,
    pub(crate) headers: http::HeaderMap,
    pub(crate) text: String,
}

impl TestEnv {
    /// Starts an HTTP listener for `service`, and returns a caller that has a token of the workload `caller`.
    pub(crate) async fn http_client(&self, service: Service, caller: &str) -> TestHttpClient {
        let systems = remit_server::systems::Systems::Live(&|name| self.system.variable(name));
        let url = self.cluster.serve_http(service, 0, self.state.storage(&self.ledger), &systems).await.unwrap();
        TestHttpClient { token: Some(self.client(caller).await.token(&url).await.unwrap()), ..TestHttpClient::new(url) }
    }

    /// A caller of the intake as `agent/support`, under the task's contract.
    pub(crate) async fn intake(&self, task: &OpenedTask) -> TestHttpClient {
        self.http_client(Service::ProposerIntake, "agent/support").await.with_contract(&task.contract)
    }
}

impl TestHttpClient {
    /// A caller with no token and no contract.
    pub(crate) fn new(url: String) -> Self {
        let client = client_builder().tls_certs_only([]).build().unwrap();
        Self { url, token: None, contract: None, client }
    }

    pub(crate) fn with_contract(&self, contract: &str) -> Self {
        Self { contract: Some(contract.to_owned()), ..self.clone() }
    }

    pub(crate) fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self.clone() }
    }

    pub(crate) async fn get(&self, path: &str) -> TestResponse {
        self.send(self.client.get(format!("{}{path}", self.url)), &[]).await
    }

    pub(crate) async fn post(&self, path: &str, body: impl ToString) -> TestResponse {
        self.post_with(path, &[], body).await
    }

    pub(crate) async fn post_with(&self, path: &str, headers: &[(&str, &str)], body: impl ToString) -> TestResponse {
        let request = self.client.post(format!("{}{path}", self.url)).header("content-type", "application/json");
        self.send(request.body(body.to_string()), headers).await
    }

    /// Sends an MCP request as a client of protocol version 2025-11-25 does. `params` is JSON text.
    pub(crate) async fn mcp(&self, method: &str, params: impl ToString) -> TestResponse {
        self.post_with("/mcp", &MCP_HEADERS, mcp_message(method, params)).await
    }

    /// Calls a tool over MCP, and returns the JSON-RPC `result`.
    pub(crate) async fn call_tool(&self, name: &str, arguments: Value) -> Value {
        self.mcp("tools/call", json!({"name": name, "arguments": arguments})).await.expect_json(200)["result"].take()
    }

    /// Calls a tool over MCP, and leaves the response's body unread.
    pub(crate) async fn call_tool_unread(&self, name: &str, arguments: Value) -> reqwest::Response {
        let message = mcp_message("tools/call", json!({"name": name, "arguments": arguments}));
        let request = self.client.post(format!("{}/mcp", self.url)).header("content-type", "application/json");
        self.start(request.body(message), &MCP_HEADERS).await
    }

    async fn send(&self, request: reqwest::RequestBuilder, headers: &[(&str, &str)]) -> TestResponse {
        let response = self.start(request, headers).await;
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        TestResponse { status, headers, text: response.text().await.unwrap() }
    }

    async fn start(&self, request: reqwest::RequestBuilder, headers: &[(&str, &str)]) -> reqwest::Response {
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        let own = [("authorization", &bearer), ("remit-contract", &self.contract)];
        let own = own.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        let request =
            own.chain(headers.iter().copied()).fold(request, |request, (name, value)| request.header(name, value));
        request.send().await.unwrap()
    }
}

impl TestResponse {
    /// Asserts the status, and returns the body as JSON.
    #[track_caller]
    pub(crate) fn expect_json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self:#?}");
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:#?}"))
    }
}

fn mcp_message(method: &str, params: impl ToString) -> String {
    format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "{method}", "params": {}}}"#, params.to_string())
}

/// All the text that a model would read in an MCP tool's result.
pub(crate) fn result_text(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap_or_else(|| panic!("{result}"));
    Vec::from_iter(blocks.iter().map(|block| block["text"].as_str().unwrap())).join("\n")
}

/// A builder of HTTP clients that ignore this machine's proxy settings.
pub(crate) fn client_builder() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
    drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
    reqwest::Client::builder().no_proxy()
}
