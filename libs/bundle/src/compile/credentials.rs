//! A system's credentials, and the part of them that a grant gets.

use remit_contract::{
    Backend, ClientIdentity, Credentials, OauthClient, Rights, Secret, Tool, parse_base_url, parse_endpoint_url,
};

use super::settings::{Settings, text};
use crate::fault::Faults;
use crate::form::{At, Key};
use crate::forms::{GrantForm, OauthClientForm, OauthGrant, SecretForm, SystemForm};

pub(super) const SHARED: &str = "this gives the issuer and the resolver a credential that can write";

/// Those for calls, and those for lookups.
pub(super) fn compile(form: &SystemForm, faults: &mut Faults) -> (Credentials, Credentials) {
    let identity = |path: Option<&String>| match path.map(String::as_str) {
        _ if form.guard.is_written() => Some(ClientIdentity::Svid),
        Some("svid") => Some(ClientIdentity::Svid),
        path => path.map(|path| ClientIdentity::File(path.to_owned())),
    };
    let (tls, named) = (form.tls.get(), form.credentials.entries());
    for path in tls.into_iter().flat_map(|tls| [&tls.ca, &tls.identity, &tls.lookup_identity]).filter_map(Key::at) {
        text::path(path, faults);
    }
    let for_calls = Credentials {
        named: named.filter_map(|(name, it)| Some((name.value.clone(), secret(it, faults)?))).collect(),
        token: form.bearer.at().and_then(|it| secret(it, faults)),
        oauth: form.oauth.at().and_then(|it| oauth(it, form, faults)),
        identity: identity(tls.and_then(|tls| tls.identity.get())),
    };
    let for_lookups = Credentials {
        token: form.lookup_bearer.at().and_then(|it| secret(it, faults)),
        identity: identity(tls.and_then(|tls| tls.lookup_identity.get())),
        ..Credentials::default()
    };
    let writes = |token| for_calls.token.iter().chain(for_calls.named.values()).any(|own| own == token);
    if let Some(place) = form.lookup_bearer.written_at.filter(|_| for_lookups.token.as_ref().is_some_and(writes)) {
        faults.warning(place, SHARED).hint("make a read-only token for lookups");
    }
    let is_one_file =
        matches!(for_calls.identity, Some(ClientIdentity::File(_))) && for_calls.identity == for_lookups.identity;
    if let Some(place) = form.tls.written_at.filter(|_| is_one_file) {
        faults.warning(place, SHARED).hint("get a read-only certificate for lookups");
    }
    (for_calls, for_lookups)
}

pub(super) fn secret(form: &At<SecretForm>, faults: &mut Faults) -> Option<Secret> {
    match (form.env.at(), form.file.at()) {
        (Some(name), None) => {
            check_variable(name, faults);
            Some(Secret::Env(name.value.clone()))
        }
        (None, Some(path)) => {
            text::path(path, faults);
            Some(Secret::File(path.value.clone()))
        }
        _ if form.env.is_broken() || form.file.is_broken() => None,
        _ => faults.error(form.place, "a secret is kept in one place").hint("give `env` or `file`").none(),
    }
}

pub(super) fn check_variable(name: &At<String>, faults: &mut Faults) {
    if !text::is_variable(name) {
        faults
            .error(name.place, "this is not the name of a variable")
            .hint("write the name alone, such as `DESK_TOKEN`");
    }
}

pub(super) fn address(key: &Key<String>, faults: &mut Faults) -> Option<String> {
    check_address(key.at()?, faults);
    key.cloned()
}

fn check_address(address: &At<String>, faults: &mut Faults) {
    text::expanded(address, faults);
    if let Err(problem) = parse_base_url(&text::sample_url(address)) {
        faults.error(address.place, "this address cannot be used").hint(problem);
    }
}

pub(super) fn is_plain_http(address: &str) -> bool {
    address.trim().to_ascii_lowercase().starts_with("http:")
}

/// The path of the authorities to trust at `address`.
pub(super) fn authority(ca: &Key<String>, address: &str, faults: &mut Faults) -> Option<String> {
    let path = ca.at()?;
    text::path(path, faults);
    if is_plain_http(address) {
        faults.error(path.place, "certificates need an `https://` address").hint("change the address, or remove this");
    }
    Some(path.value.clone())
}

fn oauth(form: &At<OauthClientForm>, system: &SystemForm, faults: &mut Faults) -> Option<OauthClient> {
    for place in [system.bearer.written_at, system.credentials.written_at].into_iter().flatten() {
        faults.error(place, "this system gets its tokens by `oauth`").hint("remove one or the other");
    }
    let has_certificate = system.guard.is_written() || system.tls.get().is_some_and(|tls| tls.identity.is_written());
    if !has_certificate && !form.client_secret.is_written() {
        let hint = "add `client_secret`, or give the system `tls: {identity: svid}`";
        faults.error(form.place, "this client cannot prove who it is").hint(hint);
    }
    let is_uri = |text: &str| text.contains("${") || text.contains(':') && !text.contains(['#', ' ']);
    if let Some(resource) = form.resource.at().filter(|resource| !is_uri(resource)) {
        faults.error(resource.place, "this is no resource indicator").hint("write an absolute URI, with no fragment");
    }
    for written in [&form.token_url, &form.client_id, &form.resource].into_iter().filter_map(Key::at) {
        text::expanded(written, faults);
    }
    let token_url = form.token_url.at()?;
    if let Err(problem) = parse_endpoint_url(&text::sample_url(token_url)) {
        faults.error(token_url.place, "this address cannot be used").hint(problem);
    }
    if is_plain_http(token_url) && has_certificate && !form.client_secret.is_written() {
        let hint = "a certificate is shown only over `https://`. Change the address, or add `client_secret`";
        faults.error(token_url.place, "this client cannot prove who it is").hint(hint);
    }
    Some(OauthClient {
        secret: form.client_secret.at().and_then(|it| secret(it, faults)),
        authority: authority(&form.ca, token_url, faults),
        token_url: token_url.value.clone(),
        exchanges: form.grant.cloned()? == OauthGrant::TokenExchange,
        id: form.client_id.cloned()?,
        resource: form.resource.cloned(),
    })
}

pub(super) fn rights(form: &At<GrantForm>, tool: &Tool, settings: &Settings, faults: &mut Faults) -> Rights {
    let (system, none) = (&tool.call.system, Credentials::default());
    let held = match settings.systems.get(system).map(|it| &it.backend) {
        Some(Backend::Http(http)) => &http.for_calls,
        _ => &none,
    };
    match form.credential.at() {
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
        (Some(_), _) if form.scopes.items().is_empty() && !form.scopes.is_broken() => {
            let hint = "add `scopes`, with the least that this tool needs. With none, a server may give them all";
            faults.error(form.place, format!("`{system}` takes OAuth tokens, and this grant has no scope")).hint(hint);
        }
        _ => {}
    }
    // The scope-token of RFC 6749.
    let is_scope =
        |it: &str| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
    for scope in form.scopes.items().iter().filter(|scope| !is_scope(scope)) {
        faults.error(scope.place, "this is not one scope").hint("list each by itself, in plain ASCII");
    }
    Rights { credential: form.credential.cloned(), scopes: form.scopes.values() }
}
