//! Posts webhook events, signed as Standard Webhooks specifies.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Request;
use remit_config::system::parse_endpoint_url;
use remit_config::webhook::{Webhook, WebhookEvent};
use remit_types::limits;
use remit_types::time::Timestamp;
use ring::hmac;
use secrecy::ExposeSecret;
use serde_json::json;
use url::Url;

use crate::environment::{Environment, RotatingSecret, expand};
use crate::http::client::HttpClient;
use crate::http::client_set::plain_client;
use crate::http::send::{SendError, send_once};
use crate::time_limits::TimeLimits;

const MIN_KEY_BYTES: usize = 24;

/// Posts events to one webhook.
pub struct WebhookSender {
    /// Its path may be a secret, so no error names it.
    url: Url,
    secret: Option<RotatingSecret>,
    is_slack: bool,
    client: HttpClient,
}

impl WebhookSender {
    /// Checks the URL and the secret now, so that a mistake is found when the service starts.
    pub fn new(webhook: &Webhook, environment: Environment<'_>) -> Result<Self, String> {
        let url = parse_endpoint_url(&expand(&webhook.url, environment)?)?;
        let secret = webhook.secret.as_ref().map(|secret| RotatingSecret::new(secret, environment)).transpose()?;
        secret.iter().try_for_each(|secret| signing_key(secret).map(drop))?;
        Ok(Self { client: plain_client(&url)?, url, secret, is_slack: webhook.is_slack })
    }

    /// Posts `event` once. `id` must be the same on each attempt, so that the receiver can recognise a repeat.
    pub async fn post(&self, id: &str, event: &WebhookEvent, now: Timestamp) -> Result<(), String> {
        let body = if self.is_slack { slack_message(event) } else { json!(event) }.to_string();
        let seconds = now.millis() / 1_000;
        let mut request = Request::post(self.url.as_str());
        if let Some(secret) = &self.secret {
            let signature = hmac::sign(&signing_key(secret)?, format!("{id}.{seconds}.{body}").as_bytes());
            request = request.header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        }
        let request = request.header("webhook-id", id).header("webhook-timestamp", seconds);
        let request = request.header("content-type", "application/json").body(body.into());
        let request = request.map_err(|error| error.to_string())?;
        let response = send_once(&self.client, request, TimeLimits::timeout_only(limits::WEBHOOK_TIMEOUT)).await;
        match response.map_err(SendError::remark)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }
}

impl std::fmt::Debug for WebhookSender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Courier").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}

fn signing_key(secret: &RotatingSecret) -> Result<hmac::Key, String> {
    let bytes = BASE64_STANDARD.decode(secret.current()?.expose_secret().trim_start_matches("whsec_")).ok();
    let advice = "its secret must be at least 24 bytes, in base64. Make one with `openssl rand -base64 32`";
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes.filter(|bytes| bytes.len() >= MIN_KEY_BYTES).ok_or(advice)?))
}

/// With these three escaped, no text can make a mention or dress up a link.
fn slack_message(WebhookEvent { text, link, .. }: &WebhookEvent) -> serde_json::Value {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({"text": text + &link.as_ref().map(|link| format!(" <{link}|Open>")).unwrap_or_default()})
}
