//! Posts notices, signed as Standard Webhooks has it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Request;
use remit_contract::{Notice, Timestamp, Webhook, limits, parse_endpoint_url};
use ring::hmac;
use secrecy::ExposeSecret;
use serde_json::json;
use url::Url;

use crate::Environment;
use crate::environment::{Kept, expand};
use crate::http::{Client, NoResponse, plain_client, send_once};
use crate::time_limits::TimeLimits;

const SHORTEST_KEY: usize = 24;

pub struct Courier {
    /// Its path may be a secret, so no error names it.
    url: Url,
    secret: Option<Kept>,
    is_slack: bool,
    client: Client,
}

impl Courier {
    pub fn new(webhook: &Webhook, environment: Environment<'_>) -> Result<Self, String> {
        let url = parse_endpoint_url(&expand(&webhook.url, environment)?)?;
        let secret = webhook.secret.as_ref().map(|it| Kept::new(it, environment)).transpose()?;
        secret.iter().try_for_each(|secret| key(secret).map(drop))?;
        Ok(Self { client: plain_client(&url)?, url, secret, is_slack: webhook.is_slack })
    }

    /// `id` is the same each time that one notice is tried.
    pub async fn post(&self, id: &str, notice: &Notice, now: Timestamp) -> Result<(), String> {
        let body = if self.is_slack { for_slack(notice) } else { json!(notice) }.to_string();
        let (seconds, mut request) = (now.millis() / 1_000, Request::post(self.url.as_str()));
        if let Some(secret) = &self.secret {
            let signature = hmac::sign(&key(secret)?, format!("{id}.{seconds}.{body}").as_bytes());
            request = request.header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        }
        let request = request.header("webhook-id", id).header("webhook-timestamp", seconds);
        let request = request.header("content-type", "application/json").body(body.into());
        let request = request.map_err(|error| error.to_string())?;
        let response = send_once(&self.client, request, TimeLimits::only(limits::WEBHOOK_TIMEOUT)).await;
        match response.map_err(NoResponse::remark)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }
}

impl std::fmt::Debug for Courier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Courier").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}

fn key(secret: &Kept) -> Result<hmac::Key, String> {
    let bytes = BASE64_STANDARD.decode(secret.reveal()?.expose_secret().trim_start_matches("whsec_")).ok();
    let advice = "its secret must be at least 24 bytes, in base64. Make one with `openssl rand -base64 32`";
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes.filter(|it| it.len() >= SHORTEST_KEY).ok_or(advice)?))
}

/// With these three escaped, no text can make a mention or dress up a link.
fn for_slack(Notice { text, link, .. }: &Notice) -> serde_json::Value {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({"text": text + &link.as_ref().map(|link| format!(" <{link}|Open>")).unwrap_or_default()})
}
