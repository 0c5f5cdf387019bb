//! Every path that the console serves.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};

use crate::error::PageError;
use crate::state::Console;
use crate::{login, pages, security_headers};

const FORM_BYTES: usize = 64 * 1024;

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
            .route("/login/link", get(login::with_link))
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
