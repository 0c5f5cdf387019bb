//! A system's credentials, and the part of them that a grant gets.

use remit_config::system::{
    Backend, ClientIdentity, OauthClient, Secret, SystemCredentials, parse_base_url, parse_endpoint_url,
};
use remit_contract::terms::profile::CredentialRights;
use remit_contract::terms::tool::Tool;

use super::{CompiledSettings, text};
use crate::diagnostics::Faults;
use crate::reader::typed::{Key, Spanned};
use crate::schema::{GrantForm, OauthClientForm, OauthGrant, SecretForm, SystemForm};

pub(crate) const WRITE_CREDENTIAL_SHARED: &str = "this gives the issuer and the resolver a credential that can write";

/// A system's credentials for calls, and those for lookups.
pub(crate) fn compile(form: &SystemForm, faults: &mut Faults) -> (SystemCredentials, SystemCredentials) {
    let identity = |path: Option<&String>| match path.map(String::as_str) {
        _ if form.guard.is_written() => Some(ClientIdentity::Svid),
        Some("svid") => Some(ClientIdentity::Svid),
        path => path.map(|path| ClientIdentity::File(path.to_owned())),
    };
    let tls = form.tls.get();
    let named = form.credentials.entries();
    for path in tls.into_iter().flat_map(|tls| [&tls.ca, &tls.identity, &tls.lookup_identity]).filter_map(Key::spanned)
    {
        text::check_path(path, faults);
    }
    let for_calls = SystemCredentials {
        named: named.filter_map(|(name, token)| Some((name.value.clone(), secret(token, faults)?))).collect(),
        token: form.bearer.spanned().and_then(|token| secret(token, faults)),
        oauth: form.oauth.spanned().and_then(|client| oauth(client, form, faults)),
        identity: identity(tls.and_then(|tls| tls.identity.get())),
    };
    let for_lookups = SystemCredentials {
        token: form.lookup_bearer.spanned().and_then(|token| secret(token, faults)),
        identity: identity(tls.and_then(|tls| tls.lookup_identity.get())),
        ..SystemCredentials::default()
    };
    let writes = |token| for_calls.token.iter().chain(for_calls.named.values()).any(|own| own == token);
    if let Some(place) = form.lookup_bearer.written_at.filter(|_| for_lookups.token.as_ref().is_some_and(writes)) {
        faults.warning(place, WRITE_CREDENTIAL_SHARED).hint("make a read-only token for lookups");
    }
    let is_one_file =
        matches!(for_calls.identity, Some(ClientIdentity::File(_))) && for_calls.identity == for_lookups.identity;
    if let Some(place) = form.tls.written_at.filter(|_| is_one_file) {
        faults.warning(place, WRITE_CREDENTIAL_SHARED).hint("get a read-only certificate for lookups");
    }
    (for_calls, for_lookups)
}

pub(crate) fn secret(form: &Spanned<SecretForm>, faults: &mut Faults) -> Option<Secret> {
    match (form.env.spanned(), form.file.spanned()) {
        (Some(name), None) => {
            check_variable(name, faults);
            Some(Secret::Env(name.value.clone()))
        }
        (None, Some(path)) => {
            text::check_path(path, faults);
            Some(Secret::File(path.value.clone()))
        }
        _ if form.env.is_invalid() || form.file.is_invalid() => None,
        _ => faults.error(form.place, "a secret is kept in one place").hint("give `env` or `file`").none(),
    }
}

pub(crate) fn check_variable(name: &Spanned<String>, faults: &mut Faults) {
    if !text::is_variable(name) {
        faults
            .error(name.place, "this is not the name of a variable")
            .hint("write the name alone, such as `DESK_TOKEN`");
    }
}

pub(crate) fn address(key: &Key<String>, faults: &mut Faults) -> Option<String> {
    check_address(key.spanned()?, faults);
    key.cloned()
}

fn check_address(address: &Spanned<String>, faults: &mut Faults) {
    text::check_expanded(address, faults);
    if let Err(problem) = parse_base_url(&text::sample_url(address)) {
        faults.error(address.place, "this address cannot be used").hint(problem);
    }
}

pub(crate) fn is_plain_http(address: &str) -> bool {
    address.trim().to_ascii_lowercase().starts_with("http:")
}

/// The path of the authorities to trust at `address`.
pub(crate) fn ca_path(ca: &Key<String>, address: &str, faults: &mut Faults) -> Option<String> {
    let path = ca.spanned()?;
    text::check_path(path, faults);
    if is_plain_http(address) {
        faults.error(path.place, "certificates need an `https://` address").hint("change the address, or remove this");
    }
    Some(path.value.clone())
}

fn oauth(form: &Spanned<OauthClientForm>, system: &SystemForm, faults: &mut Faults) -> Option<OauthClient> {
    for place in [system.bearer.written_at, system.credentials.written_at].into_iter().flatten() {
        faults.error(place, "this system gets its tokens by `oauth`").hint("remove one or the other");
    }
    let has_certificate = system.guard.is_written() || system.tls.get().is_some_and(|tls| tls.identity.is_written());
    if !has_certificate && !form.client_secret.is_written() {
        let hint = "add `client_secret`, or give the system `tls: {identity: svid}`";
        faults.error(form.place, "this client cannot prove who it is").hint(hint);
    }
    let is_uri = |text: &str| text.contains("${") || text.contains(':') && !text.contains(['#', ' ']);
    if let Some(resource) = form.resource.spanned().filter(|resource| !is_uri(resource)) {
        faults.error(resource.place, "this is no resource indicator").hint("write an absolute URI, with no fragment");
    }
    for written in [&form.token_url, &form.client_id, &form.resource].into_iter().filter_map(Key::spanned) {
        text::check_expanded(written, faults);
    }
    let token_url = form.token_url.spanned()?;
    if let Err(problem) = parse_endpoint_url(&text::sample_url(token_url)) {
        faults.error(token_url.place, "this address cannot be used").hint(problem);
    }
    if is_plain_http(token_url) && has_certificate && !form.client_secret.is_written() {
        let hint = "a certificate is shown only over `https://`. Change the address, or add `client_secret`";
        faults.error(token_url.place, "this client cannot prove who it is").hint(hint);
    }
    Some(OauthClient {
        secret: form.client_secret.spanned().and_then(|client_secret| secret(client_secret, faults)),
        ca_file: ca_path(&form.ca, token_url, faults),
        token_url: token_url.value.clone(),
        uses_token_exchange: form.grant.cloned()? == OauthGrant::TokenExchange,
        id: form.client_id.cloned()?,
        resource: form.resource.cloned(),
    })
}

pub(crate) fn rights(
    form: &Spanned<GrantForm>,
    tool: &Tool,
    settings: &CompiledSettings,
    faults: &mut Faults,
) -> CredentialRights {
    let system = &tool.call.system;
    let none = SystemCredentials::default();
    let held = match settings.systems.get(system).map(|system| &system.backend) {
        Some(Backend::Http(http)) => &http.for_calls,
        _ => &none,
    };
    match form.credential.spanned() {
        Some(name) if !held.named.contains_key(&name.value) => {
            faults.unknown(name.place, "credential", name, held.named.keys());
        }
        None if held.token.is_none() && !held.named.is_empty() && !form.credential.is_written() => {
            let hint =
                format!("add `credential`, with one of: {}", Vec::from_iter(held.named.keys().cloned()).join(", "));
            faults.error(form.place, format!("`{system}` has no `bearer` to fall back on")).hint(hint);
        }
        _ => {}
    }
    match (&held.oauth, form.scopes.written_at) {
        (None, Some(place)) => drop(faults.error(place, format!("`{system}` has no `oauth`")).hint("remove this")),
        (Some(_), _) if form.scopes.items().is_empty() && !form.scopes.is_invalid() => {
            let hint = "add `scopes`, with the least that this tool needs. With none, a server may give them all";
            faults.error(form.place, format!("`{system}` takes OAuth tokens, and this grant has no scope")).hint(hint);
        }
        _ => {}
    }
    // The scope-token of RFC 6749.
    let is_scope = |scope: &str| {
        !scope.is_empty() && scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
    };
    for scope in form.scopes.items().iter().filter(|scope| !is_scope(scope)) {
        faults.error(scope.place, "this is not one scope").hint("list each by itself, in plain ASCII");
    }
    CredentialRights { credential: form.credential.cloned(), scopes: form.scopes.values() }
}
