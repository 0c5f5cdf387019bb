//! One URL that takes JSON and answers with JSON.

use std::sync::Arc;

use remit_contract::{Backend, HttpRequest, Json, Method, Period, State, System};

use crate::Surroundings;
use crate::http::Http;
use crate::reading::Reading;
use crate::time_limits::TimeLimits;

#[derive(Debug)]
pub struct Endpoint {
    http: Arc<Http>,
    timeout: Period,
}

impl Endpoint {
    pub fn connect(system: &System, surroundings: Surroundings<'_>) -> Result<Self, String> {
        let Backend::Http(http) = &system.backend else { return Err("it does not speak HTTP".to_owned()) };
        Ok(Self { http: Http::new(http, &http.for_lookups, surroundings)?, timeout: system.timeout })
    }

    pub async fn probe(&self) -> Result<(), String> {
        self.http.probe(self.timeout).await
    }

    pub async fn post(&self, query: &[(&str, &str)], headers: &[(&str, &str)], body: Json) -> Result<Json, String> {
        let [query, headers] =
            [query, headers].map(|it| it.iter().map(|(a, b)| (a.to_string(), b.to_string())).collect());
        let request =
            HttpRequest { method: Method::Post, path: String::new(), query, headers, json: Some(body), form: None };
        let reply = self.http.send(&request, &Reading::unmetered(), None, TimeLimits::only(self.timeout)).await;
        reply.body.filter(|_| reply.state == State::Committed).ok_or(reply.remark)
    }
}
