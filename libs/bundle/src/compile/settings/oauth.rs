//! `oauth` and `lookup_oauth`: the client with which Remit gets a system's tokens.

use std::collections::BTreeSet;

use remit_config::credentials::{ClientProof, OauthClient, OauthResource};
use remit_config::network::Proxy;
use remit_config::signing::JwsKey;
use remit_types::endpoint_url::PlainHttp;

use super::secret::{secret_under, text_or_secret};
use super::{network, text};
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Property, ShortOrLong, Spanned};
use crate::schema::{OauthClientForm, OauthGrant, SystemForm};

/// Turns off a `resource` or a `proxy` that would otherwise be used.
const NONE: &str = "none";

/// Which of a system's two clients is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OauthUse {
    Calls,
    Lookups,
}

pub(crate) fn compile(
    system: &SystemForm,
    purpose: OauthUse,
    system_proxy: Option<&Proxy>,
    diagnostics: &mut Diagnostics,
) -> Option<OauthClient> {
    let (form, key, other_tokens) = match purpose {
        OauthUse::Calls => (system.oauth.spanned()?, "oauth", [system.bearer.key_span, system.credentials.key_span]),
        OauthUse::Lookups => (system.lookup_oauth.spanned()?, "lookup_oauth", [system.lookup_bearer.key_span, None]),
    };
    for span in other_tokens.into_iter().flatten() {
        diagnostics.error(span, format!("this system gets its tokens by `{key}`")).hint("remove one or the other");
    }
    for written in [&form.client_id, &form.resource, &form.audience].into_iter().filter_map(Property::spanned) {
        text::check_expanded(written, diagnostics);
    }
    let grant = form.grant.spanned();
    if let Some(grant) = grant
        && grant.value == OauthGrant::TokenExchange
        && purpose == OauthUse::Lookups
    {
        let hint = "only the executor signs for a principal. Write `client_credentials`";
        diagnostics.error(grant.span, "a lookup cannot exchange tokens").hint(hint);
    }
    let own_scopes = own_scopes(form, system, purpose, diagnostics);
    let resource = resource(&form.resource, diagnostics);
    let proxy = match form.proxy.spanned() {
        Some(own) if matches!(&own.value, ShortOrLong::Short(word) if word == NONE) => None,
        Some(own) => network::proxy(own, diagnostics),
        None => system_proxy.cloned(),
    };

    let token_url = form.token_url.spanned()?;
    let plain_http = PlainHttp::of_system(system.plain_http.cloned() == Some(true), proxy.is_some());
    network::check_system_address(token_url, plain_http, PlainHttp::parse_endpoint_url, diagnostics);
    let proof = proof(form, diagnostics)?;
    if proof == ClientProof::Certificate {
        check_certificate(form, token_url, system, purpose, diagnostics);
    }
    Some(OauthClient {
        authorities: network::authorities(&form.ca, &form.extra_ca, token_url, diagnostics),
        token_url: token_url.value.clone(),
        proxy,
        id: form.client_id.cloned()?,
        proof,
        resource,
        audience: form.audience.cloned().filter(|audience| audience != NONE),
        own_scopes,
        uses_token_exchange: grant?.value == OauthGrant::TokenExchange,
    })
}

fn proof(form: &OauthClientForm, diagnostics: &mut Diagnostics) -> Option<ClientProof> {
    let written = [form.client_secret.key_span, form.client_secret_post.key_span, form.private_key_jwt.key_span];
    for span in written.into_iter().flatten().skip(1) {
        let hint = "keep one of `client_secret`, `client_secret_post` and `private_key_jwt`";
        diagnostics.error(span, "a client proves who it is in one way").hint(hint);
    }
    if form.client_secret.is_written() {
        return secret_under(&form.client_secret, diagnostics).map(ClientProof::SecretBasic);
    }
    if form.client_secret_post.is_written() {
        return secret_under(&form.client_secret_post, diagnostics).map(ClientProof::SecretPost);
    }
    if !form.private_key_jwt.is_written() {
        return Some(ClientProof::Certificate);
    }
    let jwt = form.private_key_jwt.get()?;
    if let Some(audience) = jwt.audience.spanned() {
        text::check_expanded(audience, diagnostics);
    }
    let id = text_or_secret(&jwt.key_id, diagnostics);
    let key = JwsKey { secret: secret_under(&jwt.key, diagnostics)?, algorithm: jwt.algorithm.cloned()?, id };
    Some(ClientProof::PrivateKeyJwt { key, audience: jwt.audience.cloned() })
}

/// For a client that has neither a secret nor a key.
fn check_certificate(
    form: &Spanned<OauthClientForm>,
    token_url: &Spanned<String>,
    system: &SystemForm,
    purpose: OauthUse,
    diagnostics: &mut Diagnostics,
) {
    let tls = system.tls.get();
    let (key, identity) = match purpose {
        OauthUse::Calls => ("identity", tls.map(|tls| &tls.identity)),
        OauthUse::Lookups => ("lookup_identity", tls.map(|tls| &tls.lookup_identity)),
    };
    if !system.guard.is_written() && !identity.is_some_and(Property::is_written) {
        let hint = format!("add `client_secret` or `private_key_jwt`, or give the system `tls: {{{key}: svid}}`");
        diagnostics.error(form.span, "this client cannot prove who it is").hint(hint);
    } else if network::is_plain_http(token_url) {
        let hint = "a certificate is shown only over `https://`. Change the address, or add `client_secret`";
        diagnostics.error(token_url.span, "this client cannot prove who it is").hint(hint);
    }
}

fn resource(key: &Property<String>, diagnostics: &mut Diagnostics) -> OauthResource {
    let Some(written) = key.spanned() else { return OauthResource::Address };
    if written.value == NONE {
        return OauthResource::Omitted;
    }
    let is_uri = written.contains("${") || written.contains(':') && !written.contains(['#', ' ']);
    if !is_uri {
        let hint = "write an absolute URI, with no fragment, or `none`";
        diagnostics.error(written.span, "this is no resource indicator").hint(hint);
    }
    OauthResource::Named(written.value.clone())
}

/// The scopes for requests that no grant stands behind.
fn own_scopes(
    form: &Spanned<OauthClientForm>,
    system: &SystemForm,
    purpose: OauthUse,
    diagnostics: &mut Diagnostics,
) -> BTreeSet<String> {
    let lists_tools = purpose == OauthUse::Calls && system.mcp.is_written();
    if let Some(span) = form.scopes.key_span
        && purpose == OauthUse::Calls
    {
        diagnostics.error(span, "a call has the scopes of its grant").hint("put `scopes` in each grant of its tools");
    }
    if let Some(span) = form.list_scopes.key_span
        && !lists_tools
    {
        diagnostics.error(span, "this key is for the `oauth` of an MCP server").hint("remove it");
    }

    let (scopes, key, user) = match purpose {
        OauthUse::Lookups => (&form.scopes, "scopes", "lookups need"),
        OauthUse::Calls if lists_tools => (&form.list_scopes, "list_scopes", "listing its tools needs"),
        OauthUse::Calls => return BTreeSet::new(),
    };
    if scopes.items().is_empty() && !scopes.is_invalid() {
        let hint = format!("add `{key}`, with the least that {user}. With none, a server may give them all");
        diagnostics.error(form.span, format!("this client has no `{key}`")).hint(hint);
    }
    check_scopes(scopes.items(), diagnostics);
    for scope in scopes.items() {
        text::check_literal(scope, diagnostics);
    }
    scopes.values()
}

/// Requires each to be a scope-token of RFC 6749.
pub(crate) fn check_scopes(scopes: &[Spanned<String>], diagnostics: &mut Diagnostics) {
    let is_scope = |scope: &str| {
        !scope.is_empty() && scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
    };
    for scope in scopes.iter().filter(|scope| !is_scope(scope)) {
        diagnostics.error(scope.span, "this is not one scope").hint("list each by itself, in plain ASCII");
    }
}
