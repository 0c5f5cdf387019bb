//! A system that answers with whatever it was given for a name, over HTTP, MCP and gRPC, and that can hang.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{self, State};
use axum::routing::{any, post};
use prost::Message;
use remit_proto::v1;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_stream::wrappers::TcpListenerStream;

use crate::support::database::execute_sql;
use crate::support::wait_until;

const OK: &str = r#"{"id": "op_1", "state": {"word": "done"}, "tools": []}"#;

/// A mock system with canned replies.
#[derive(Clone)]
pub(super) struct MockShop {
    url: String,
    rpc_url: String,
    /// Each name's replies, in turn. The last one stays.
    replies: Arc<Mutex<HashMap<String, Vec<Bytes>>>>,
    /// While it is true, a request for a name that begins with `hung` is not answered.
    is_hung: watch::Sender<bool>,
    hung_requests: Arc<AtomicUsize>,
}

impl MockShop {
    pub(super) async fn start() -> Self {
        let http = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let rpc = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let shop = Self {
            url: format!("http://{}", http.local_addr().unwrap()),
            rpc_url: format!("http://{}", rpc.local_addr().unwrap()),
            replies: Arc::default(),
            is_hung: watch::Sender::new(true),
            hung_requests: Arc::default(),
        };
        let routes = Router::new().route("/mcp", post(over_mcp)).route("/{name}", any(over_http));
        tokio::spawn(axum::serve(http, routes.with_state(shop.clone())).into_future());
        let routes = tonic::service::Routes::from(Router::new().fallback(over_grpc).with_state(shop.clone()));
        let server = tonic::transport::Server::builder().add_routes(routes);
        tokio::spawn(server.serve_with_incoming(TcpListenerStream::new(rpc)));
        shop
    }

    /// Also writes the files that they name.
    pub(super) async fn variables(&self, folder: &Path) -> Vec<(&'static str, String)> {
        let descriptors = folder.join("remit.binpb");
        std::fs::write(&descriptors, remit_proto::DESCRIPTORS).unwrap();
        let books = format!("sqlite:{}", folder.join("books").display());
        execute_sql(&books, "CREATE TABLE unused (id INTEGER)").await;
        vec![
            ("SHOP_URL", self.url.clone()),
            ("RPC_URL", self.rpc_url.clone()),
            ("DESCRIPTORS", descriptors.display().to_string()),
            ("BOOKS", books),
        ]
    }

    /// Adds a reply for `name`, after those that it has.
    pub(super) fn put(&self, name: &str, reply: impl Into<Bytes>) {
        self.replies.lock().unwrap().entry(name.to_owned()).or_default().push(reply.into());
    }

    pub(super) fn hung_requests(&self) -> usize {
        self.hung_requests.load(Ordering::SeqCst)
    }

    pub(super) async fn until_hung(&self, requests: usize) {
        wait_until("requests hang", async || self.hung_requests() >= requests).await;
    }

    pub(super) fn recover(&self) {
        self.is_hung.send_replace(false);
    }

    async fn reply(&self, name: &str) -> Bytes {
        if name.starts_with("hung") {
            self.hung_requests.fetch_add(1, Ordering::SeqCst);
            self.is_hung.subscribe().wait_for(|is_hung| !is_hung).await.unwrap();
        }
        match self.replies.lock().unwrap().get_mut(name) {
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
            None => OK.into(),
        }
    }
}

/// A list of `count` small rows, and then the fields in `rest`. Each row takes 20 bytes beside its name.
pub(super) fn rows(count: usize, name: &str, rest: &str) -> String {
    let row = format!(r#"{{"name":"{name}","pin":1}}"#);
    format!(r#"{{"tools":[{}]{rest}}}"#, vec![row; count].join(","))
}

/// The same as one gRPC message. Each row takes 8 bytes.
pub(super) fn grpc_rows(count: usize) -> Vec<u8> {
    let row = v1::OfferedTool { name: "n".to_owned(), description: "d".to_owned(), ..Default::default() };
    let message = v1::ListToolsResponse { tools: vec![row] }.encode_to_vec().repeat(count);
    [&[0][..], &u32::try_from(message.len()).unwrap().to_be_bytes(), &message].concat()
}

async fn over_http(State(shop): State<MockShop>, extract::Path(name): extract::Path<String>, _: Bytes) -> Bytes {
    shop.reply(&name).await
}

async fn over_mcp(State(shop): State<MockShop>, axum::Json(message): axum::Json<Value>) -> Vec<u8> {
    let result = match message["params"]["arguments"]["name"].as_str() {
        Some(name) => [br#"{"content":[],"structuredContent":"#, &shop.reply(name).await[..], b"}"].concat(),
        None => json!({"tools": [{"name": "do", "inputSchema": {}}]}).to_string().into_bytes(),
    };
    [format!(r#"{{"id":{},"result":"#, message["id"]).as_bytes(), &result, b"}"].concat()
}

async fn over_grpc(State(shop): State<MockShop>, request: Bytes) -> impl axum::response::IntoResponse {
    let name = v1::ListToolsRequest::decode(&request[5..]).unwrap().contract;
    ([("grpc-status", "0")], shop.reply(&name).await)
}
