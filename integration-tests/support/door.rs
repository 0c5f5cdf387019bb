//! A caller at the HTTP side of the intake or the issuer.

use remit_client::OpenedTask;
use remit_evidence::Service;
use serde_json::{Value, json};

use super::World;

const MCP_HEADERS: [(&str, &str); 2] =
    [("accept", "application/json, text/event-stream"), ("mcp-protocol-version", "2025-11-25")];

#[derive(Clone)]
pub(crate) struct Door {
    pub(crate) url: String,
    pub(crate) token: Option<String>,
    pub(crate) contract: Option<String>,
    pub(crate) client: reqwest::Client,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: http::HeaderMap,
    pub(crate) text: String,
}

impl World {
    /// A new door, with a token of the workload `caller`.
    pub(crate) async fn door(&self, service: Service, caller: &str) -> Door {
        let systems = remit::node::Systems::Live(&|name| self.desk.variable(name));
        let url = self.cluster.serve_http(service, 0, self.state.storage(&self.ledger), &systems).await.unwrap();
        Door { token: Some(self.client(caller).await.token(&url).await.unwrap()), ..Door::at(url) }
    }

    pub(crate) async fn intake(&self, task: &OpenedTask) -> Door {
        self.door(Service::ProposerIntake, "agent/support").await.under(&task.contract)
    }
}

impl Door {
    pub(crate) fn at(url: String) -> Self {
        let client = client_builder().tls_certs_only([]).build().unwrap();
        Self { url, token: None, contract: None, client }
    }

    pub(crate) fn under(&self, contract: &str) -> Self {
        Self { contract: Some(contract.to_owned()), ..self.clone() }
    }

    pub(crate) fn bearing(&self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self.clone() }
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        self.send(self.client.get(format!("{}{path}", self.url)), &[]).await
    }

    pub(crate) async fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.post_with(path, &[], body).await
    }

    pub(crate) async fn post_with(&self, path: &str, headers: &[(&str, &str)], body: impl ToString) -> Answer {
        let request = self.client.post(format!("{}{path}", self.url)).header("content-type", "application/json");
        self.send(request.body(body.to_string()), headers).await
    }

    /// As a client of 2025-11-25 sends it. `params` is JSON text.
    pub(crate) async fn mcp(&self, method: &str, params: impl ToString) -> Answer {
        self.post_with("/mcp", &MCP_HEADERS, mcp_message(method, params)).await
    }

    pub(crate) async fn call_tool(&self, name: &str, arguments: Value) -> Value {
        self.mcp("tools/call", json!({"name": name, "arguments": arguments})).await.is(200)["result"].take()
    }

    /// Leaves the response's body unread.
    pub(crate) async fn start_to_call_tool(&self, name: &str, arguments: Value) -> reqwest::Response {
        let message = mcp_message("tools/call", json!({"name": name, "arguments": arguments}));
        let request = self.client.post(format!("{}/mcp", self.url)).header("content-type", "application/json");
        self.start(request.body(message), &MCP_HEADERS).await
    }

    async fn send(&self, request: reqwest::RequestBuilder, headers: &[(&str, &str)]) -> Answer {
        let response = self.start(request, headers).await;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { status, headers, text: response.text().await.unwrap() }
    }

    async fn start(&self, request: reqwest::RequestBuilder, headers: &[(&str, &str)]) -> reqwest::Response {
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        let own = [("authorization", &bearer), ("remit-contract", &self.contract)];
        let own = own.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        let request = own.chain(headers.iter().copied()).fold(request, |it, (name, value)| it.header(name, value));
        request.send().await.unwrap()
    }
}

impl Answer {
    /// Gives the body.
    #[track_caller]
    pub(crate) fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self:#?}");
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:#?}"))
    }
}

fn mcp_message(method: &str, params: impl ToString) -> String {
    format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "{method}", "params": {}}}"#, params.to_string())
}

/// All that a model would read of an MCP tool's result.
pub(crate) fn words(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap_or_else(|| panic!("{result}"));
    Vec::from_iter(blocks.iter().map(|block| block["text"].as_str().unwrap())).join("\n")
}

pub(crate) fn client_builder() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
    drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
    reqwest::Client::builder().no_proxy()
}
