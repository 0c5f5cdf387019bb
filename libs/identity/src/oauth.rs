//! Requests to an OAuth token endpoint (RFC 6749), for every grant that Remit uses.
//!
//! The caller sends the request, since a system's OAuth server is reached with that system's own TLS settings.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Request};
use url::{Url, form_urlencoded};

const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";
const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

/// How a client says who it is. It has no `Debug`, so that the secret cannot reach a log.
#[expect(missing_debug_implementations, reason = "it holds a secret")]
#[derive(Clone, Copy)]
pub struct ClientAuth<'a> {
    /// The id under which the client is registered.
    pub id: &'a str,
    /// `None` for a public client, or one that only its certificate authenticates (RFC 8705).
    pub secret: Option<&'a str>,
}

/// What a client gives for a token.
#[expect(missing_debug_implementations, reason = "it holds codes and tokens")]
#[derive(Clone, Copy)]
pub enum TokenGrant<'a> {
    /// The code from a person's login, with its PKCE verifier (RFC 7636).
    AuthorizationCode {
        /// What the provider sent back through the browser.
        code: &'a str,
        /// The secret whose digest began the login.
        code_verifier: &'a str,
        /// The same as when the login began.
        redirect_uri: &'a str,
    },
    /// Nothing but who it is, for a token of its own that is good at one resource (RFC 8707).
    ClientCredentials {
        /// The scopes that are asked for, with spaces between them.
        scope: &'a str,
        /// The system at which the token will be used.
        resource: &'a str,
    },
    /// Two JWTs, which say for whom and by whom the token will be used (RFC 8693).
    TokenExchange {
        /// The scopes that are asked for, with spaces between them.
        scope: &'a str,
        /// The system at which the token will be used.
        resource: &'a str,
        /// Names the person for whom it will be used.
        subject_token: &'a str,
        /// Names the workload that acts for them.
        actor_token: &'a str,
    },
}

/// The request that asks `endpoint` for a token. It fails only if HTTP cannot carry that address.
pub fn token_request(
    endpoint: &Url,
    client: ClientAuth<'_>,
    grant: TokenGrant<'_>,
) -> Result<Request<String>, http::Error> {
    let mut request = Request::post(endpoint.as_str())
        .header(ACCEPT, "application/json")
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.extend_pairs(grant.parameters());
    if let Some(secret) = client.secret {
        request = request.header(AUTHORIZATION, basic_auth(client.id, secret)?);
    } else {
        form.append_pair("client_id", client.id);
    }
    request.body(form.finish())
}

impl<'a> TokenGrant<'a> {
    fn parameters(self) -> Vec<(&'static str, &'a str)> {
        match self {
            Self::AuthorizationCode { code, code_verifier, redirect_uri } => vec![
                ("grant_type", "authorization_code"),
                ("code", code),
                ("code_verifier", code_verifier),
                ("redirect_uri", redirect_uri),
            ],
            Self::ClientCredentials { scope, resource } => {
                vec![("scope", scope), ("resource", resource), ("grant_type", "client_credentials")]
            }
            Self::TokenExchange { scope, resource, subject_token, actor_token } => vec![
                ("scope", scope),
                ("resource", resource),
                ("grant_type", TOKEN_EXCHANGE),
                ("requested_token_type", ACCESS_TOKEN_TYPE),
                ("subject_token", subject_token),
                ("subject_token_type", JWT_TYPE),
                ("actor_token", actor_token),
                ("actor_token_type", JWT_TYPE),
            ],
        }
    }
}

/// Unlike plain Basic authentication, RFC 6749 has both parts form-encoded first.
fn basic_auth(id: &str, secret: &str) -> Result<HeaderValue, http::Error> {
    let encode = |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
    let credentials = BASE64_STANDARD.encode(format!("{}:{}", encode(id), encode(secret)));
    let mut value = HeaderValue::try_from(format!("Basic {credentials}"))?;
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_is_named_in_the_header_if_it_has_a_secret_and_otherwise_in_the_form() {
        let endpoint = "https://login.example/token".parse().unwrap();
        let grant = TokenGrant::ClientCredentials { scope: "read write", resource: "desk" };
        let form = "scope=read+write&resource=desk&grant_type=client_credentials";
        for (secret, authorization, rest_of_form) in [
            // `a%3Ab:c+d`
            (Some("c d"), Some("Basic YSUzQWI6Yytk"), ""),
            (None, None, "&client_id=a%3Ab"),
        ] {
            let request = token_request(&endpoint, ClientAuth { id: "a:b", secret }, grant).unwrap();
            let header = request.headers().get(AUTHORIZATION);
            assert_eq!(header.map(|value| value.to_str().unwrap()), authorization);
            assert!(header.is_none_or(HeaderValue::is_sensitive));
            assert_eq!(*request.body(), format!("{form}{rest_of_form}"));
        }
    }
}
