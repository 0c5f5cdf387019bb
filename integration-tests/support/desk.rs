//! A system that does whatever it is sent, and never merges repeats, so that a second send shows as a second effect.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use remit_contract::Money;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

use super::eventually;

pub(crate) const WRITE_TOKEN: &str = "write-token-7d1c9a40";
pub(crate) const READ_TOKEN: &str = "read-token-52be06f3";

#[derive(Clone)]
pub(crate) struct Desk {
    pub(crate) url: String,
    pub(crate) address: SocketAddr,
    books: Arc<Mutex<Books>>,
    /// While it is false, a write takes effect and its answer is held back.
    pub(crate) answers_writes: watch::Sender<bool>,
}

#[derive(Default)]
pub(crate) struct Books {
    /// By decoded path, with its query if it has one.
    pub(crate) records: HashMap<String, Value>,
    pub(crate) effects: Vec<Effect>,
    /// Every request as it came: method and target, token, and idempotency key.
    pub(crate) requests: Vec<(String, String, Option<String>)>,
    pub(crate) faults: VecDeque<Fault>,
    /// A write whose body holds this takes effect, and is answered with 504.
    pub(crate) loses_reply_to: Option<String>,
    /// What a query by key finds of the next write, if not its reply.
    pub(crate) found_later: Option<Value>,
    /// Reads under this prefix answer 503.
    pub(crate) down: Option<&'static str>,
    /// The next read is answered, and then this is what is `down`.
    pub(crate) down_after_one_read: Option<&'static str>,
    /// This record is gone once it has been read.
    pub(crate) vanishing: Option<String>,
    /// Holds each read back, so that racing callers all see the old record.
    pub(crate) read_delay: Duration,
    /// The next read sees the record as it is now, and is answered once this has ended.
    held_read: Option<oneshot::Receiver<()>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Effect {
    pub(crate) target: String,
    pub(crate) headers: HeaderMap,
    /// A string, if it is not JSON.
    pub(crate) body: Value,
}

/// How the desk answers one write.
#[derive(Clone)]
pub(crate) struct Fault {
    pub(crate) status: u16,
    pub(crate) applied: bool,
    pub(crate) body: Option<String>,
    pub(crate) location: Option<String>,
}

impl Fault {
    pub(crate) fn after_applying(status: u16) -> Self {
        Self { status, applied: true, body: None, location: None }
    }

    pub(crate) fn without_applying(status: u16) -> Self {
        Self { applied: false, ..Self::after_applying(status) }
    }

    pub(crate) fn saying(self, body: impl ToString) -> Self {
        Self { body: Some(body.to_string()), ..self }
    }
}

impl Desk {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let desk = Self {
            url: format!("http://{address}"),
            address,
            books: Arc::default(),
            answers_writes: watch::Sender::new(true),
        };
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(answer).with_state(desk.clone())).into_future(),
        );
        desk
    }

    pub(crate) fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    pub(crate) fn put(&self, path: &str, record: Value) {
        self.books().records.insert(path.to_owned(), record);
    }

    pub(crate) fn fail_next(&self, fault: Fault) {
        self.books().faults.push_back(fault);
    }

    /// Gives what `first` comes to, if `meanwhile` happens while the answer to its first read is on its way.
    pub(crate) async fn during_a_read<T>(&self, first: impl Future<Output = T>, meanwhile: impl Future) -> T {
        let (release, released) = oneshot::channel();
        self.books().held_read = Some(released);
        let overtake = async {
            eventually("it is read", async || self.books().held_read.is_none().then_some(())).await;
            meanwhile.await;
            drop(release);
        };
        tokio::join!(first, overtake).0
    }

    pub(crate) fn effects(&self) -> Vec<Effect> {
        self.books().effects.clone()
    }

    /// The pence of each refund that was paid.
    pub(crate) fn refunded(&self) -> Vec<i64> {
        self.effects().iter().map(|effect| effect.body["pence"].as_i64().unwrap()).collect()
    }

    /// The idempotency key of each write, applied or not.
    pub(crate) fn keys(&self) -> Vec<String> {
        self.books().requests.iter().filter_map(|(_, _, key)| key.clone()).collect()
    }

    /// Every system of a bundle is this desk.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let values = [("_URL", self.url.as_str()), ("_READ_TOKEN", READ_TOKEN), ("_TOKEN", WRITE_TOKEN)];
        values.into_iter().find(|(suffix, _)| name.ends_with(suffix)).map(|(_, value)| value.to_owned())
    }
}

async fn answer(State(desk): State<Desk>, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
    let token = header("authorization").or(header("x-api-key")).unwrap_or_default().replace("Bearer ", "");
    let key = header("idempotency-key");
    desk.books().requests.push((format!("{method} {uri}"), token.clone(), key.clone()));
    let target = percent_encoding::percent_decode_str(&uri.to_string()).decode_utf8_lossy().into_owned();
    if method == Method::GET && [READ_TOKEN, WRITE_TOKEN].contains(&token.as_str()) {
        let (response, delay) = desk.books().read(&target);
        let held = desk.books().held_read.take();
        if let Some(released) = held {
            drop(released.await);
        }
        tokio::time::sleep(delay).await;
        return response;
    }
    if token != WRITE_TOKEN {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let as_text = || (!body.is_empty()).then(|| String::from_utf8_lossy(&body)).into();
    let body = serde_json::from_slice(&body).unwrap_or_else(|_| as_text());
    // Copied, since the originals would keep the connection's whole buffer alive.
    let headers = headers.iter().map(|(name, value)| (name.clone(), value.as_bytes().try_into().unwrap())).collect();
    let response = desk.books().write(Effect { target, headers, body }, key.unwrap_or_default());
    desk.answers_writes.subscribe().wait_for(|answers| *answers).await.unwrap();
    response
}

impl Books {
    fn read(&mut self, target: &str) -> (Response, Duration) {
        let response = match self.records.get(target) {
            _ if self.down.is_some_and(|prefix| target.starts_with(prefix)) => {
                StatusCode::SERVICE_UNAVAILABLE.into_response()
            }
            Some(record) => record.to_string().into_response(),
            None => StatusCode::NOT_FOUND.into_response(),
        };
        self.down = self.down_after_one_read.take().or(self.down);
        if let Some(path) = self.vanishing.take_if(|path| path == target) {
            self.records.remove(&path);
        }
        (response, self.read_delay)
    }

    fn write(&mut self, effect: Effect, key: String) -> Response {
        let is_lost = self.loses_reply_to.as_ref().is_some_and(|text| effect.body.to_string().contains(text));
        let fault = self.faults.pop_front().unwrap_or(Fault::after_applying(if is_lost { 504 } else { 200 }));
        let result = json!({"id": format!("fx_{}", self.effects.len() + 1), "card": "4000056655665556"});
        if fault.applied {
            if let Some(payment) = effect.target.strip_suffix("/refunds").and_then(|path| self.records.get_mut(path)) {
                let before: Money = format!("{} GBP", payment["unrefunded"].as_str().unwrap()).parse().unwrap();
                let after = before.minor_units() - effect.body["pence"].as_i64().unwrap();
                payment["unrefunded"] = json!(format!("{}.{:02}", after / 100, after % 100));
            }
            let found = self.found_later.take().unwrap_or(result.clone());
            self.records.extend(["refunds", "by-key"].map(|folder| (format!("/{folder}/{key}"), found.clone())));
            self.effects.push(effect);
        }
        let mut response =
            (StatusCode::from_u16(fault.status).unwrap(), fault.body.unwrap_or(result.to_string())).into_response();
        response.headers_mut().extend(fault.location.map(|to| (http::header::LOCATION, to.parse().unwrap())));
        response
    }
}
