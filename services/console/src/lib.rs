//! Pages for approvers, operators and auditors.
//!
//! It has no signing key of its own, and no ledger. Each page is made of calls that the visitor's own key signs, and that the other
//! services verify for themselves.

pub mod login_links;

mod cookies;
mod error;
mod login;
mod pages;
mod security_headers;
mod view;
mod visitor;

use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use remit_client::Client;
use remit_config::bundle::Bundle;
use url::Url;

use self::error::PageError;
use self::login_links::LoginLinks;

const FORM_BYTES: usize = 64 * 1024;

/// Reads a secret each time that it is needed, so that it can be rotated.
pub type SecretReader = Box<dyn Fn() -> Result<String, String> + Send + Sync>;

/// What the console's pages are served with.
pub struct Console {
    /// Its address, as browsers know it.
    pub url: Url,
    /// The deployment's name, which every person's signature covers.
    pub deployment: String,
    /// The bundle that is in force, for its people, profiles and login provider.
    pub bundle: Arc<Bundle>,
    /// With the console's own SPIFFE ID, and no person.
    pub client: Client,
    /// The secret for the login provider. `None` makes the console a public client.
    pub client_secret: Option<SecretReader>,
    /// One-time login links. Only a Remit on one machine has them.
    pub links: Option<Arc<LoginLinks>>,
}

impl Console {
    /// Every page and asset, behind the security headers.
    pub fn routes(self) -> Router {
        let console = Arc::new(self);
        let asset = |kind: &'static str, text: &'static str| get(([(CONTENT_TYPE, kind)], text));
        Router::new()
            .route("/", get(pages::inbox::show))
            .route("/actions/{action}", get(pages::action::show))
            .route("/actions/{action}/vote", post(pages::approval::vote))
            .route("/actions/{action}/resolve", post(pages::action::resolve))
            .route("/queues", get(pages::queues::show))
            .route("/reviews/close", post(pages::queues::close_review))
            .route("/tasks", get(pages::tasks::list))
            .route("/tasks/{task}", get(pages::tasks::show))
            .route("/tasks/{task}/release", post(pages::tasks::release))
            .route("/tasks/{task}/revoke", post(pages::tasks::revoke))
            .route("/receipts", get(pages::receipts::search))
            .route("/profiles", get(pages::profiles::list))
            .route("/profiles/{profile}", get(pages::profiles::show))
            .route("/you", get(pages::account::show).post(pages::account::enrol))
            .route("/login", get(login::begin))
            .route("/login/done", get(login::finish))
            .route("/login/command", get(login::confirm_command).post(login::begin_for_command))
            .route("/login/link", get(login_links::log_in))
            .route("/logout", post(login::log_out))
            .route("/console.css", asset("text/css", include_str!("../assets/console.css")))
            .route("/passkey.js", asset("text/javascript", include_str!("../assets/passkey.js")))
            .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
            .fallback(async || PageError::not_found())
            .layer(DefaultBodyLimit::max(FORM_BYTES))
            .layer(from_fn_with_state(console.clone(), security_headers::protect))
            .with_state(console)
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Console").field("url", &self.url.as_str()).finish_non_exhaustive()
    }
}

type ConsoleState = axum::extract::State<Arc<Console>>;
