//! One URL that takes JSON and answers with JSON.

use std::sync::Arc;

use remit_config::system::{Backend, System};
use remit_contract::language::request::{HttpRequest, Method};
use remit_types::json::Json;

use remit_types::time::Period;

use crate::environment::ConnectorContext;
use crate::http::{CredentialUse, HttpSystemClient};
use crate::reply::UnusableReply;
use crate::reply_reader::ReplyReader;
use crate::setup_error::SettingError;
use crate::system_error::SystemError;
use crate::time_limits::TimeLimits;

/// A client for one URL that takes and returns JSON, such as an external decision point.
#[derive(Debug)]
pub struct JsonEndpoint {
    http: Arc<HttpSystemClient>,
    timeout: Period,
}

impl JsonEndpoint {
    /// Sets it up with the system's credentials for lookups. Nothing is contacted yet.
    pub fn connect(system: &System, context: ConnectorContext<'_>) -> Result<Self, SettingError> {
        let Backend::Http(http) = &system.backend else { return Err(SettingError::NotHttp) };
        Ok(Self { http: HttpSystemClient::new(http, CredentialUse::Lookups, context)?, timeout: system.timeout })
    }

    /// Checks that the server can be reached and proves who it is. No token is sent.
    pub async fn probe(&self) -> Result<(), SystemError> {
        self.http.probe(self.timeout).await.map_err(SystemError::http)
    }

    /// Posts `body` once. Anything but a successful status with a JSON body is an error.
    pub async fn post(
        &self,
        query: &[(&str, &str)],
        headers: &[(&str, &str)],
        body: Json,
    ) -> Result<Json, UnusableReply> {
        let request = HttpRequest {
            method: Method::Post,
            path: String::new(),
            query: owned_pairs(query),
            headers: owned_pairs(headers),
            json: Some(body),
            form: None,
            xml: None,
            json_order: Default::default(),
            key_header: None,
            reply: Default::default(),
        };
        let time = TimeLimits::timeout_only(self.timeout);
        self.http.send(&request, &ReplyReader::unmetered(), None, time).await.into_body()
    }
}

fn owned_pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}
