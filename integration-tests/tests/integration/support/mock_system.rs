//! A mock HTTP system that applies every write that it is sent.
//!
//! It never merges repeats, so a second send shows as a second effect.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use remit_types::money::Money;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

use super::waiting::wait_until;

/// The bearer token that may read and write.
pub(crate) const WRITE_TOKEN: &str = "write-token-7d1c9a40";
/// The bearer token that may only read.
pub(crate) const READ_TOKEN: &str = "read-token-52be06f3";

/// A handle to a mock HTTP system on loopback. A GET returns a stored record, and any other request is a write.
#[derive(Clone)]
pub(crate) struct MockSystem {
    pub(crate) url: String,
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<MockState>>,
    /// While it is false, a write takes effect and its answer is held back.
    answers_writes: watch::Sender<bool>,
    /// The same for reads.
    answers_reads: watch::Sender<bool>,
}

/// What a mock system holds, what it has received, and how it is set to fail.
#[derive(Default)]
pub(crate) struct MockState {
    /// By decoded path, with its query if it has one.
    pub(crate) records: HashMap<String, Value>,
    /// The writes that were applied, in order.
    pub(crate) effects: Vec<AppliedWrite>,
    /// Every request, in the order in which they came.
    pub(crate) requests: Vec<ReceivedRequest>,
    /// How the next writes are answered. With none queued, a write is applied and gets 200.
    pub(crate) queued_replies: VecDeque<ScriptedReply>,
    /// A write whose body holds this takes effect, and is answered with 504.
    pub(crate) loses_reply_to: Option<String>,
    /// The record that a query by idempotency key finds for the next write, if that differs from the write's reply.
    pub(crate) reconcile_record: Option<Value>,
    /// Reads of paths with this prefix get 503.
    pub(crate) outage: Option<&'static str>,
    /// During an outage, reads get 429 and not 503.
    pub(crate) outage_is_a_rate_limit: bool,
    /// The `Retry-After` of each 429.
    pub(crate) retry_after_s: Option<u32>,
    /// Becomes `outage` once the next read has been answered.
    pub(crate) outage_after_next_read: Option<&'static str>,
    /// The path of a record that is deleted once it has been read.
    pub(crate) delete_after_read: Option<String>,
    /// Holds each read back, so that racing callers all see the old record.
    pub(crate) read_delay: Duration,
    /// The next read sees the record as it is now, and is answered once this has ended.
    held_read: Option<oneshot::Receiver<()>>,
}

/// A request that reached the mock system, whatever came of it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReceivedRequest {
    /// The method and the target as they were sent, such as `GET /tickets/T-1`.
    pub(crate) line: String,
    pub(crate) token: String,
    pub(crate) idempotency_key: Option<String>,
}

/// A write that the mock system has applied.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AppliedWrite {
    /// The decoded path and query.
    pub(crate) target: String,
    pub(crate) headers: HeaderMap,
    /// A string, if it is not JSON.
    pub(crate) body: Value,
}

/// How the mock system answers one write, and whether it applies it.
#[derive(Clone)]
pub(crate) struct ScriptedReply {
    pub(crate) status: u16,
    pub(crate) applied: bool,
    /// The reply's body. `None` gives a result with a new id.
    pub(crate) body: Option<String>,
    /// The `Location` header.
    pub(crate) location: Option<String>,
}

impl ScriptedReply {
    /// Applies the write, and replies with `status`.
    pub(crate) fn after_applying(status: u16) -> Self {
        Self { status, applied: true, body: None, location: None }
    }

    /// Replies with `status`, and does not apply the write.
    pub(crate) fn without_applying(status: u16) -> Self {
        Self { applied: false, ..Self::after_applying(status) }
    }

    pub(crate) fn with_body(self, body: impl ToString) -> Self {
        Self { body: Some(body.to_string()), ..self }
    }
}

impl MockSystem {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let system = Self {
            url: format!("http://{address}"),
            address,
            state: Arc::default(),
            answers_writes: watch::Sender::new(true),
            answers_reads: watch::Sender::new(true),
        };
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(handle_request).with_state(system.clone()))
                .into_future(),
        );
        system
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, MockState> {
        self.state.lock().unwrap()
    }

    /// Stores the record that a GET of `path` returns.
    pub(crate) fn put(&self, path: &str, record: Value) {
        self.state().records.insert(path.to_owned(), record);
    }

    /// Scripts the reply to the next write that has none yet.
    pub(crate) fn queue_reply(&self, reply: ScriptedReply) {
        self.state().queued_replies.push_back(reply);
    }

    /// From now on a write takes effect, and its reply waits for `release_write_replies`.
    pub(crate) fn hold_write_replies(&self) {
        self.answers_writes.send_replace(false);
    }

    pub(crate) fn release_write_replies(&self) {
        self.answers_writes.send_replace(true);
    }

    /// The line of each request that starts with `prefix`, such as `GET /payments`.
    pub(crate) fn requests_for(&self, prefix: &str) -> Vec<String> {
        let state = self.state();
        state.requests.iter().map(|request| request.line.clone()).filter(|line| line.starts_with(prefix)).collect()
    }

    /// Runs `first`, and holds back the reply to its first read until `meanwhile` has finished.
    pub(crate) async fn during_a_read<T>(&self, first: impl Future<Output = T>, meanwhile: impl Future) -> T {
        let (release, released) = oneshot::channel();
        self.state().held_read = Some(released);
        let overtake = async {
            wait_until("it is read", async || self.state().held_read.is_none()).await;
            meanwhile.await;
            drop(release);
        };
        tokio::join!(first, overtake).0
    }

    /// Runs `work`, and answers none of its reads until `count` requests have come.
    pub(crate) async fn with_reads_at_once<T>(&self, count: usize, work: impl Future<Output = T>) -> T {
        let wanted = self.state().requests.len() + count;
        self.answers_reads.send_replace(false);
        let release = async {
            wait_until("all the reads have come", async || self.state().requests.len() >= wanted).await;
            self.answers_reads.send_replace(true);
        };
        tokio::join!(work, release).0
    }

    /// The writes that have been applied, in order.
    pub(crate) fn effects(&self) -> Vec<AppliedWrite> {
        self.state().effects.clone()
    }

    /// The pence of each refund that was paid.
    pub(crate) fn refunded(&self) -> Vec<i64> {
        self.effects().iter().map(|effect| effect.body["pence"].as_i64().unwrap()).collect()
    }

    /// The idempotency key of each write, applied or not.
    pub(crate) fn idempotency_keys(&self) -> Vec<String> {
        self.state().requests.iter().filter_map(|request| request.idempotency_key.clone()).collect()
    }

    /// The value of a variable whose name ends in `_URL`, `_READ_TOKEN` or `_TOKEN`, so that every system in a bundle
    /// is this mock.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let values = [("_URL", self.url.as_str()), ("_READ_TOKEN", READ_TOKEN), ("_TOKEN", WRITE_TOKEN)];
        values.into_iter().find(|(suffix, _)| name.ends_with(suffix)).map(|(_, value)| value.to_owned())
    }
}

async fn handle_request(
    State(system): State<MockSystem>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
    let token = header("authorization").or(header("x-api-key")).unwrap_or_default().replace("Bearer ", "");
    let key = header("idempotency-key");
    system.state().requests.push(ReceivedRequest {
        line: format!("{method} {uri}"),
        token: token.clone(),
        idempotency_key: key.clone(),
    });
    let target = percent_encoding::percent_decode_str(&uri.to_string()).decode_utf8_lossy().into_owned();
    if method == Method::GET && [READ_TOKEN, WRITE_TOKEN].contains(&token.as_str()) {
        let (response, delay) = system.state().read(&target);
        let held = system.state().held_read.take();
        if let Some(released) = held {
            drop(released.await);
        }
        system.answers_reads.subscribe().wait_for(|answers| *answers).await.unwrap();
        tokio::time::sleep(delay).await;
        return response;
    }
    if token != WRITE_TOKEN {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let body = match serde_json::from_slice(&body) {
        Ok(json) => json,
        Err(_) if body.is_empty() => Value::Null,
        Err(_) => String::from_utf8_lossy(&body).into(),
    };
    // Copied, since the originals would keep the connection's whole buffer alive.
    let headers = headers.iter().map(|(name, value)| (name.clone(), value.as_bytes().try_into().unwrap())).collect();
    let response = system.state().write(AppliedWrite { target, headers, body }, key.unwrap_or_default());
    system.answers_writes.subscribe().wait_for(|answers| *answers).await.unwrap();
    response
}

impl MockState {
    fn read(&mut self, target: &str) -> (Response, Duration) {
        let is_down = self.outage.is_some_and(|prefix| target.starts_with(prefix));
        let response = if is_down && self.outage_is_a_rate_limit {
            self.with_retry_after(StatusCode::TOO_MANY_REQUESTS.into_response())
        } else if is_down {
            StatusCode::SERVICE_UNAVAILABLE.into_response()
        } else if let Some(record) = self.records.get(target) {
            record.to_string().into_response()
        } else {
            StatusCode::NOT_FOUND.into_response()
        };
        self.outage = self.outage_after_next_read.take().or(self.outage);
        if let Some(path) = self.delete_after_read.take_if(|path| path == target) {
            self.records.remove(&path);
        }
        (response, self.read_delay)
    }

    fn write(&mut self, effect: AppliedWrite, key: String) -> Response {
        let is_lost = self.loses_reply_to.as_ref().is_some_and(|text| effect.body.to_string().contains(text));
        let reply =
            self.queued_replies.pop_front().unwrap_or(ScriptedReply::after_applying(if is_lost { 504 } else { 200 }));
        let result = json!({"id": format!("fx_{}", self.effects.len() + 1), "card": "4000056655665556"});
        if reply.applied {
            if let Some(payment) = effect.target.strip_suffix("/refunds").and_then(|path| self.records.get_mut(path)) {
                let before: Money = format!("{} GBP", payment["unrefunded"].as_str().unwrap()).parse().unwrap();
                let after = before.minor_units() - effect.body["pence"].as_i64().unwrap();
                payment["unrefunded"] = json!(format!("{}.{:02}", after / 100, after % 100));
            }
            let found = self.reconcile_record.take().unwrap_or(result.clone());
            self.records.extend(["refunds", "by-key"].map(|folder| (format!("/{folder}/{key}"), found.clone())));
            self.effects.push(effect);
        }
        let mut response =
            (StatusCode::from_u16(reply.status).unwrap(), reply.body.unwrap_or(result.to_string())).into_response();
        if let Some(location) = reply.location {
            response.headers_mut().insert(http::header::LOCATION, location.parse().unwrap());
        }
        self.with_retry_after(response)
    }

    fn with_retry_after(&self, mut response: Response) -> Response {
        if response.status() == StatusCode::TOO_MANY_REQUESTS
            && let Some(seconds) = self.retry_after_s
        {
            response.headers_mut().insert(http::header::RETRY_AFTER, seconds.into());
        }
        response
    }
}
