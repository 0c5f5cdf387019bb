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
const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

/// How a client says who it is. It has no `Debug`, so that the secret cannot reach a log.
#[expect(missing_debug_implementations, reason = "it holds a secret")]
#[derive(Clone, Copy)]
pub struct ClientAuth<'a> {
    /// The id under which the client is registered.
    pub id: &'a str,
    /// What shows that it is that client.
    pub credential: ClientCredential<'a>,
}

/// What a client sends to prove who it is.
#[expect(missing_debug_implementations, reason = "it holds a secret")]
#[derive(Clone, Copy)]
pub enum ClientCredential<'a> {
    /// For a public client, or one that only its certificate authenticates (RFC 8705).
    None,
    /// `client_secret_basic`: its secret, in the `Authorization` header.
    SecretBasic(&'a str),
    /// `client_secret_post`: its secret, in the form.
    SecretPost(&'a str),
    /// `private_key_jwt`: a JWT that it has signed (RFC 7523).
    Assertion(&'a str),
}

/// What a token is to be good for.
#[derive(Clone, Copy, Debug)]
pub struct TokenTarget<'a> {
    /// The scopes that are asked for, with spaces between them.
    pub scope: &'a str,
    /// The address of the system at which it will be used (RFC 8707).
    pub resource: Option<&'a str>,
    /// The server's own name for that system.
    pub audience: Option<&'a str>,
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
    /// Nothing but who it is, for a token of its own.
    ClientCredentials(TokenTarget<'a>),
    /// Two JWTs, which say for whom and by whom the token will be used (RFC 8693).
    TokenExchange {
        /// What the token is to be good for.
        target: TokenTarget<'a>,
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
    match client.credential {
        ClientCredential::SecretBasic(secret) => {
            request = request.header(AUTHORIZATION, basic_auth(client.id, secret)?)
        }
        ClientCredential::None => {
            form.append_pair("client_id", client.id);
        }
        ClientCredential::SecretPost(secret) => {
            form.extend_pairs([("client_id", client.id), ("client_secret", secret)]);
        }
        ClientCredential::Assertion(jwt) => {
            form.append_pair("client_id", client.id);
            form.extend_pairs([("client_assertion_type", JWT_ASSERTION), ("client_assertion", jwt)]);
        }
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
            Self::ClientCredentials(target) => {
                target.parameters().chain([("grant_type", "client_credentials")]).collect()
            }
            Self::TokenExchange { target, subject_token, actor_token } => {
                let exchange = [
                    ("grant_type", TOKEN_EXCHANGE),
                    ("requested_token_type", ACCESS_TOKEN_TYPE),
                    ("subject_token", subject_token),
                    ("subject_token_type", JWT_TYPE),
                    ("actor_token", actor_token),
                    ("actor_token_type", JWT_TYPE),
                ];
                target.parameters().chain(exchange).collect()
            }
        }
    }
}

impl<'a> TokenTarget<'a> {
    fn parameters(self) -> impl Iterator<Item = (&'static str, &'a str)> {
        let all = [("scope", Some(self.scope)), ("resource", self.resource), ("audience", self.audience)];
        all.into_iter().filter_map(|(name, value)| Some((name, value?)))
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
    fn a_client_is_named_in_the_header_if_its_secret_goes_there_and_otherwise_in_the_form() {
        let endpoint = "https://login.example/token".parse().unwrap();
        let grant =
            TokenGrant::ClientCredentials(TokenTarget { scope: "read write", resource: Some("desk"), audience: None });
        let form = "scope=read+write&resource=desk&grant_type=client_credentials";
        for (credential, authorization, rest_of_form) in [
            // `a%3Ab:c+d`
            (ClientCredential::SecretBasic("c d"), Some("Basic YSUzQWI6Yytk"), ""),
            (ClientCredential::None, None, "&client_id=a%3Ab"),
            (ClientCredential::SecretPost("c d"), None, "&client_id=a%3Ab&client_secret=c+d"),
        ] {
            let request = token_request(&endpoint, ClientAuth { id: "a:b", credential }, grant).unwrap();
            let header = request.headers().get(AUTHORIZATION);
            assert_eq!(header.map(|value| value.to_str().unwrap()), authorization);
            assert!(header.is_none_or(HeaderValue::is_sensitive));
            assert_eq!(*request.body(), format!("{form}{rest_of_form}"));
        }
    }
}
