//! A system's credentials, and the addresses that they are sent to.

use remit_config::system::{ClientIdentity, OauthClient, Secret, SystemCredentials};
use remit_types::endpoint_url::{parse_base_url, parse_endpoint_url};

use super::text;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Property, Spanned};
use crate::schema::OauthClientForm;
use crate::schema::OauthGrant;
use crate::schema::SecretForm;
use crate::schema::SystemForm;

pub(crate) const WRITE_CREDENTIAL_SHARED: &str = "this gives the issuer and the resolver a credential that can write";

/// A system's credentials for calls, and those for lookups.
pub(crate) fn compile(form: &SystemForm, diagnostics: &mut Diagnostics) -> (SystemCredentials, SystemCredentials) {
    let identity = |path: Option<&String>| {
        // A guard knows Remit only by its SVID.
        if form.guard.is_written() || path.is_some_and(|path| path == "svid") {
            return Some(ClientIdentity::Svid);
        }
        path.cloned().map(ClientIdentity::File)
    };
    let tls = form.tls.get();
    let named = form.credentials.entries();
    for path in
        tls.into_iter().flat_map(|tls| [&tls.ca, &tls.identity, &tls.lookup_identity]).filter_map(Property::spanned)
    {
        text::check_path(path, diagnostics);
    }

    let for_calls = SystemCredentials {
        named: named.filter_map(|(name, token)| Some((name.value.clone(), secret(token, diagnostics)?))).collect(),
        token: form.bearer.spanned().and_then(|token| secret(token, diagnostics)),
        oauth: form.oauth.spanned().and_then(|client| oauth(client, form, diagnostics)),
        identity: identity(tls.and_then(|tls| tls.identity.get())),
    };
    let for_lookups = SystemCredentials {
        token: form.lookup_bearer.spanned().and_then(|token| secret(token, diagnostics)),
        identity: identity(tls.and_then(|tls| tls.lookup_identity.get())),
        ..SystemCredentials::default()
    };

    let writes = |token| for_calls.token.iter().chain(for_calls.named.values()).any(|own| own == token);
    if let Some(span) = form.lookup_bearer.key_span
        && for_lookups.token.as_ref().is_some_and(writes)
    {
        diagnostics.warning(span, WRITE_CREDENTIAL_SHARED).hint("make a read-only token for lookups");
    }
    let is_one_file =
        matches!(for_calls.identity, Some(ClientIdentity::File(_))) && for_calls.identity == for_lookups.identity;
    if let Some(span) = form.tls.key_span
        && is_one_file
    {
        diagnostics.warning(span, WRITE_CREDENTIAL_SHARED).hint("get a read-only certificate for lookups");
    }
    (for_calls, for_lookups)
}

pub(crate) fn secret(form: &Spanned<SecretForm>, diagnostics: &mut Diagnostics) -> Option<Secret> {
    match (form.env.spanned(), form.file.spanned()) {
        (Some(name), None) => {
            check_variable(name, diagnostics);
            Some(Secret::Env(name.value.clone()))
        }
        (None, Some(path)) => {
            text::check_path(path, diagnostics);
            Some(Secret::File(path.value.clone()))
        }
        _ if form.env.is_invalid() || form.file.is_invalid() => None,
        _ => diagnostics.error(form.span, "a secret is kept in one place").hint("give `env` or `file`").none(),
    }
}

pub(crate) fn check_variable(name: &Spanned<String>, diagnostics: &mut Diagnostics) {
    if !text::is_variable(name) {
        diagnostics
            .error(name.span, "this is not the name of a variable")
            .hint("write the name alone, such as `DESK_TOKEN`");
    }
}

pub(crate) fn address(key: &Property<String>, diagnostics: &mut Diagnostics) -> Option<String> {
    check_address(key.spanned()?, diagnostics);
    key.cloned()
}

fn check_address(address: &Spanned<String>, diagnostics: &mut Diagnostics) {
    text::check_expanded(address, diagnostics);
    if let Err(problem) = parse_base_url(&text::sample_url(address)) {
        diagnostics.error(address.span, "this address cannot be used").hint(problem);
    }
}

pub(crate) fn is_plain_http(address: &str) -> bool {
    address.trim().to_ascii_lowercase().starts_with("http:")
}

/// The path of the authorities to trust at `address`.
pub(crate) fn ca_path(ca: &Property<String>, address: &str, diagnostics: &mut Diagnostics) -> Option<String> {
    let path = ca.spanned()?;
    text::check_path(path, diagnostics);
    if is_plain_http(address) {
        diagnostics
            .error(path.span, "certificates need an `https://` address")
            .hint("change the address, or remove this");
    }
    Some(path.value.clone())
}

fn oauth(form: &Spanned<OauthClientForm>, system: &SystemForm, diagnostics: &mut Diagnostics) -> Option<OauthClient> {
    for span in [system.bearer.key_span, system.credentials.key_span].into_iter().flatten() {
        diagnostics.error(span, "this system gets its tokens by `oauth`").hint("remove one or the other");
    }
    let has_certificate = system.guard.is_written() || system.tls.get().is_some_and(|tls| tls.identity.is_written());
    if !has_certificate && !form.client_secret.is_written() {
        let hint = "add `client_secret`, or give the system `tls: {identity: svid}`";
        diagnostics.error(form.span, "this client cannot prove who it is").hint(hint);
    }
    let is_uri = |text: &str| text.contains("${") || text.contains(':') && !text.contains(['#', ' ']);
    if let Some(resource) = form.resource.spanned().filter(|resource| !is_uri(resource)) {
        diagnostics
            .error(resource.span, "this is no resource indicator")
            .hint("write an absolute URI, with no fragment");
    }
    for written in [&form.token_url, &form.client_id, &form.resource].into_iter().filter_map(Property::spanned) {
        text::check_expanded(written, diagnostics);
    }
    let token_url = form.token_url.spanned()?;
    if let Err(problem) = parse_endpoint_url(&text::sample_url(token_url)) {
        diagnostics.error(token_url.span, "this address cannot be used").hint(problem);
    }
    if is_plain_http(token_url) && has_certificate && !form.client_secret.is_written() {
        let hint = "a certificate is shown only over `https://`. Change the address, or add `client_secret`";
        diagnostics.error(token_url.span, "this client cannot prove who it is").hint(hint);
    }
    Some(OauthClient {
        secret: form.client_secret.spanned().and_then(|client_secret| secret(client_secret, diagnostics)),
        ca_file: ca_path(&form.ca, token_url, diagnostics),
        token_url: token_url.value.clone(),
        uses_token_exchange: form.grant.cloned()? == OauthGrant::TokenExchange,
        id: form.client_id.cloned()?,
        resource: form.resource.cloned(),
    })
}
