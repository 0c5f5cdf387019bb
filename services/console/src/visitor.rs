//! Who is looking. Each page that shows anything takes a [`Visitor`].

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use maud::Markup;
use remit_client::{Caller, Client, Signer};
use remit_evidence::person::PersonKey;
use remit_evidence::person::passkey::Passkey;
use remit_types::digest::Digest;
use remit_types::names::{Role, Tenant};
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use crate::cookies::CookieValue;
use crate::error::{PageError, PageResult};
use crate::state::Console;
use crate::view::{self, Tab};

/// What the session cookie holds.
#[derive(Serialize, Deserialize)]
pub(crate) enum BrowserSession {
    /// The seed of a key, and the ID token that names that key.
    Login {
        seed: Digest,
        token: String,
    },
    Link(Digest),
}

/// A person who is logged in, with a client that signs its calls with their key.
pub(crate) struct Visitor {
    pub(crate) console: Arc<Console>,
    pub(crate) client: Client,
    pub(crate) caller: Caller,
    /// `None` if they came by a link, and so sign with a key that is under `people`.
    pub(crate) token: Option<String>,
}

impl CookieValue for BrowserSession {
    const NAME: &str = "session";
}

impl Visitor {
    pub(crate) async fn from_session(console: &Arc<Console>, session: &BrowserSession) -> PageResult<Self> {
        let (key, token) = match session {
            BrowserSession::Login { seed, token } => (Some(PersonKey::from_seed(&seed.0)), Some(token.clone())),
            BrowserSession::Link(id) => (console.links.as_ref().and_then(|links| links.key_of(id)), None),
        };
        let key = key.ok_or_else(logged_out)?;
        let signer = Signer { key, deployment: console.deployment.clone(), is_person: true, login: token.clone() };
        let client = console.client.with_signer(signer);
        Ok(Self { caller: client.caller().await?, console: console.clone(), client, token })
    }

    /// A whole page around `body`, with their name and their tabs.
    pub(crate) fn page(&self, tab: Tab, title: &str, body: &Markup) -> Response {
        view::page(self.caller.name.as_str(), self.is_operator_or_auditor(), tab, title, body).into_response()
    }

    /// It decides only what is offered. The services decide what is allowed.
    pub(crate) fn is_operator_or_auditor(&self) -> bool {
        self.has_any_role(&[Role::operator(), Role::auditor()], None)
    }

    /// The only tenants that they oversee. `None` is all of them.
    pub(crate) fn overseen_tenants(&self) -> Option<Vec<&Tenant>> {
        let mut tenants = Vec::new();
        for membership in &self.caller.memberships {
            if membership.roles.contains(&Role::operator()) || membership.roles.contains(&Role::auditor()) {
                tenants.extend(membership.tenants.as_ref()?);
            }
        }
        Some(tenants)
    }

    pub(crate) fn is_operator_in(&self, tenant: &str) -> bool {
        tenant.parse().is_ok_and(|tenant| self.has_any_role(&[Role::operator()], Some(&tenant)))
    }

    /// With no `tenant`, anywhere.
    pub(crate) fn has_any_role(&self, roles: &[Role], tenant: Option<&Tenant>) -> bool {
        let mut in_tenant =
            self.caller.memberships.iter().filter(|membership| tenant.is_none() || membership.covers(tenant));
        in_tenant.any(|membership| roles.iter().any(|role| membership.roles.contains(role)))
    }

    pub(crate) fn require_operator_or_auditor(&self) -> PageResult<()> {
        if !self.is_operator_or_auditor() {
            return Err(PageError::new(StatusCode::FORBIDDEN, "This page is for operators and auditors"));
        }
        Ok(())
    }

    pub(crate) fn passkeys(&self) -> Vec<&String> {
        let keys = self.console.bundle.people.0.get(&self.caller.name).into_iter().flat_map(|person| &person.keys);
        keys.filter(|key| key.starts_with(Passkey::PREFIX)).collect()
    }
}

impl FromRequestParts<Arc<Console>> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, console: &Arc<Console>) -> Result<Self, Response> {
        let visitor = match console.read_cookie(&request.headers) {
            Some(session) => Self::from_session(console, &session).await,
            None => Err(logged_out()),
        };
        visitor.map_err(|error| {
            // After a login the browser comes back with a GET, so a form that was posted cannot be resumed.
            if error.status != StatusCode::UNAUTHORIZED || !request.method.is_safe() {
                return error.into_response();
            }
            let next = String::from_iter(form_urlencoded::byte_serialize(request.uri.to_string().as_bytes()));
            Redirect::to(&format!("/login?next={next}")).into_response()
        })
    }
}

fn logged_out() -> PageError {
    PageError::new(StatusCode::UNAUTHORIZED, "Your login has ended, so nothing was done. Log in, and do it again")
}
