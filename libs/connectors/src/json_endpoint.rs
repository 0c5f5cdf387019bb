//! One URL that takes JSON and answers with JSON.

use std::sync::Arc;

use remit_config::system::{Backend, System};
use remit_contract::language::request::{HttpRequest, Method};
use remit_types::json::Json;
use remit_types::outcome::State;
use remit_types::time::Period;

use crate::environment::ConnectorContext;
use crate::http::HttpSystemClient;
use crate::reply_reader::ReplyReader;
use crate::time_limits::TimeLimits;

/// A client for one URL that takes and returns JSON, such as an external decision point.
#[derive(Debug)]
pub struct JsonEndpoint {
    http: Arc<HttpSystemClient>,
    timeout: Period,
}

impl JsonEndpoint {
    /// Sets it up with the system's credentials for lookups. Nothing is contacted yet.
    pub fn connect(system: &System, context: ConnectorContext<'_>) -> Result<Self, String> {
        let Backend::Http(http) = &system.backend else { return Err("it does not speak HTTP".to_owned()) };
        Ok(Self { http: HttpSystemClient::new(http, &http.for_lookups, context)?, timeout: system.timeout })
    }

    /// Checks that the server can be reached and proves who it is. No token is sent.
    pub async fn probe(&self) -> Result<(), String> {
        self.http.probe(self.timeout).await
    }

    /// Posts `body` once. Anything but a successful status with a JSON body is an error.
    pub async fn post(&self, query: &[(&str, &str)], headers: &[(&str, &str)], body: Json) -> Result<Json, String> {
        let [query, headers] = [query, headers]
            .map(|pairs| pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect());
        let request =
            HttpRequest { method: Method::Post, path: String::new(), query, headers, json: Some(body), form: None };
        let reply =
            self.http.send(&request, &ReplyReader::unmetered(), None, TimeLimits::timeout_only(self.timeout)).await;
        reply.body.filter(|_| reply.state == State::Committed).ok_or(reply.remark)
    }
}
