//! Posts webhook events, signed as Standard Webhooks specifies.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Request;
use remit_config::webhook::{Webhook, WebhookEvent};
use remit_types::endpoint_url::parse_endpoint_url;
use remit_types::limits;
use remit_types::time::Timestamp;
use ring::hmac;
use secrecy::ExposeSecret;
use serde_json::json;
use url::Url;

use crate::environment::{Environment, expand};
use crate::http::client::HttpClient;
use crate::http::client_set::plain_client;
use crate::http::error::RequestError;
use crate::http::send::send_once;
use crate::secret::RotatingSecret;
use crate::setup_error::SettingError;
use crate::system_error::SystemError;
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
    pub fn new(webhook: &Webhook, environment: Environment<'_>) -> Result<Self, SettingError> {
        let url = parse_endpoint_url(&expand(&webhook.url, environment)?).map_err(SettingError::WebhookUrl)?;
        let secret = webhook.secret.as_ref().map(|secret| RotatingSecret::new(secret, environment)).transpose()?;
        if let Some(secret) = &secret {
            signing_key(secret)?;
        }
        Ok(Self { client: plain_client(&url)?, url, secret, is_slack: webhook.is_slack })
    }

    /// Posts `event` once. `id` must be the same on each attempt, so that the receiver can recognise a repeat.
    pub async fn post(&self, id: &str, event: &WebhookEvent, now: Timestamp) -> Result<(), SystemError> {
        self.send(id, event, now).await.map_err(SystemError::http)
    }

    async fn send(&self, id: &str, event: &WebhookEvent, now: Timestamp) -> Result<(), RequestError> {
        let message = if self.is_slack { slack_message(event) } else { json!(event) };
        let body = message.to_string();
        let seconds = now.millis() / 1_000;

        let mut request = Request::post(self.url.as_str());
        if let Some(secret) = &self.secret {
            let signature = hmac::sign(&signing_key(secret)?, format!("{id}.{seconds}.{body}").as_bytes());
            request = request.header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        }
        let request = request
            .header("webhook-id", id)
            .header("webhook-timestamp", seconds)
            .header("content-type", "application/json")
            .body(body.into())?;

        let response = send_once(&self.client, request, TimeLimits::timeout_only(limits::WEBHOOK_TIMEOUT)).await?;
        if !response.status().is_success() {
            return Err(RequestError::Status(response.status()));
        }
        Ok(())
    }
}

impl std::fmt::Debug for WebhookSender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WebhookSender").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}

fn signing_key(secret: &RotatingSecret) -> Result<hmac::Key, SettingError> {
    let secret = secret.current()?;
    let encoded = secret.expose_secret().trim_start_matches("whsec_");
    let key = BASE64_STANDARD.decode(encoded).map_err(|_| SettingError::WebhookSecret)?;
    if key.len() < MIN_KEY_BYTES {
        return Err(SettingError::WebhookSecret);
    }
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &key))
}

/// Escapes Slack's three control characters, so that an event's text cannot mention anybody or disguise a link.
fn slack_message(WebhookEvent { text, link, .. }: &WebhookEvent) -> serde_json::Value {
    let mut text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    if let Some(link) = link {
        text += &format!(" <{link}|Open>");
    }
    json!({"text": text})
}
