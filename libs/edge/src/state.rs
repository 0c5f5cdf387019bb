//! What every request is served with, and how it is authenticated: by a bearer token, or else by its certificate.

use std::sync::Arc;

use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use remit_identity::openid::jwt::unverified_issuer;
use remit_identity::peer::VerifiedPeer;
use remit_service::context::ServiceContext;
use remit_types::clock::Clock;
use remit_types::names::WorkloadId;
use tonic::{Code, Status};

use crate::access_token::AccessTokenVerifier;
use crate::error::ApiError;

/// One service's HTTP side.
#[derive(Clone, Debug)]
pub struct Edge {
    pub(crate) context: Arc<ServiceContext>,
    /// The origin by which callers know it, and so the audience of their tokens.
    url: Arc<str>,
    providers: Arc<[AccessTokenVerifier]>,
}

impl Edge {
    /// `url` is the address by which callers know the service. It must have no path.
    pub fn new(context: Arc<ServiceContext>, url: &url::Url) -> Result<Self, String> {
        if url.path() != "/" {
            return Err(format!("{url} has a path. Give each service a host or a port of its own"));
        }
        let providers = context.bundle.oauth.iter().map(AccessTokenVerifier::new).collect::<Result<_, _>>();
        let providers = providers.map_err(|error| error.to_string())?;
        Ok(Self { context, url: url.origin().ascii_serialization().into(), providers })
    }

    /// The origin by which callers know the service, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) async fn authenticate(&self, parts: &Parts) -> Result<WorkloadId, Status> {
        let unknown = || Status::unauthenticated("send `Authorization: Bearer TOKEN`, or a current X.509 SVID");
        let Some(header) = parts.headers.get(AUTHORIZATION) else {
            let peer = parts.extensions.get::<VerifiedPeer>();
            return peer.and_then(|peer| peer.id_at(Clock::system_now())).cloned().ok_or_else(unknown);
        };

        // A caller who sends the header is judged by it alone, and never falls back on its certificate.
        let (scheme, token) = header.to_str().ok().and_then(|text| text.split_once(' ')).ok_or_else(unknown)?;
        if !scheme.eq_ignore_ascii_case("bearer") {
            return Err(unknown());
        }
        let token = token.trim();

        let issuer = unverified_issuer(token).map_err(|_| Status::unauthenticated("the token is not a signed JWT"))?;
        let audiences = ["", "/", "/mcp"].map(|path| format!("{}{path}", self.url));
        let workload = match self.providers.iter().find(|provider| Some(provider.issuer()) == issuer.as_deref()) {
            Some(provider) => provider.verify(token, &audiences).await?,
            // Any other token must be a JWT SVID.
            None => self.context.identity.verify_token(token, &audiences).await?,
        };
        Ok(workload.in_trust_domain(self.context.identity.trust_domain()))
    }

    /// The response to a caller that was refused. If a token would help, it says where to get one.
    pub(crate) fn challenge(&self, status: Status, parts: &Parts) -> Response {
        tracing::info!(reason = status.message(), "refused a caller");
        if status.code() != Code::Unauthenticated {
            return ApiError::from(status).into_response();
        }

        let path = if parts.uri.path() == "/mcp" { "/mcp" } else { "" };
        let error = if parts.headers.contains_key(AUTHORIZATION) { r#", error="invalid_token""# } else { "" };
        let challenge =
            format!(r#"Bearer resource_metadata="{}/.well-known/oauth-protected-resource{path}"{error}"#, self.url);
        ([(WWW_AUTHENTICATE, challenge)], ApiError::from(status)).into_response()
    }
}
