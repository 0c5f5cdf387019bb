//! A system's credentials for calls, and those for lookups.

use remit_config::credentials::{ClientIdentity, SystemCredentials};
use remit_config::network::Proxy;

use super::oauth::{self, OauthUse};
use super::secret::{basic, secret, secret_under};
use super::{signing, text};
use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::typed::Property;
use crate::schema::SystemForm;

pub(crate) const WRITE_CREDENTIAL_SHARED: &str = "this gives the issuer and the resolver a credential that can write";

/// Where the keys are that set headers, on the side of calls or on that of lookups.
struct HeaderKeys {
    token: Option<SourceSpan>,
    basic: Option<SourceSpan>,
    sign: Option<SourceSpan>,
}

/// `proxy` is the system's, which its OAuth servers share unless they say otherwise.
pub(crate) fn for_calls(form: &SystemForm, proxy: Option<&Proxy>, diagnostics: &mut Diagnostics) -> SystemCredentials {
    let named = form.credentials.entries();
    let credentials = SystemCredentials {
        named: named.filter_map(|(name, token)| Some((name.value.clone(), secret(token, diagnostics)?))).collect(),
        token: secret_under(&form.bearer, diagnostics),
        oauth: oauth::compile(form, OauthUse::Calls, proxy, diagnostics).map(Box::new),
        basic: basic(&form.basic, diagnostics),
        signing: signing::compile(&form.sign, form, diagnostics).map(Box::new),
        identity: identity(form, form.tls.get().map(|tls| &tls.identity), diagnostics),
    };
    let token = form.bearer.key_span.or(form.credentials.key_span).or(form.oauth.key_span);
    HeaderKeys { token, basic: form.basic.key_span, sign: form.sign.key_span }.check(&credentials, form, diagnostics);
    credentials
}

pub(crate) fn for_lookups(
    form: &SystemForm,
    proxy: Option<&Proxy>,
    diagnostics: &mut Diagnostics,
) -> SystemCredentials {
    let credentials = SystemCredentials {
        named: Default::default(),
        token: secret_under(&form.lookup_bearer, diagnostics),
        oauth: oauth::compile(form, OauthUse::Lookups, proxy, diagnostics).map(Box::new),
        basic: basic(&form.lookup_basic, diagnostics),
        signing: signing::compile(&form.lookup_sign, form, diagnostics).map(Box::new),
        identity: identity(form, form.tls.get().map(|tls| &tls.lookup_identity), diagnostics),
    };
    HeaderKeys::of_lookups(form).check(&credentials, form, diagnostics);
    credentials
}

/// Warns if the services that only look up records would hold what the executor writes with.
pub(crate) fn warn_if_shared(
    form: &SystemForm,
    for_calls: &SystemCredentials,
    for_lookups: &SystemCredentials,
    diagnostics: &mut Diagnostics,
) {
    let keys = HeaderKeys::of_lookups(form);
    if let Some(span) = keys.token.or(keys.basic).or(keys.sign)
        && for_lookups.shares_a_credential_with(for_calls)
    {
        diagnostics.warning(span, WRITE_CREDENTIAL_SHARED).hint("make a read-only token or key for lookups");
    }
    if let (Some(span), Some(writer), Some(reader)) = (form.lookup_oauth.key_span, &for_calls.oauth, &for_lookups.oauth)
        && writer.token_url == reader.token_url
        && writer.id == reader.id
    {
        let hint = "this client can ask for the scopes of tools. Register another for lookups";
        diagnostics.warning(span, WRITE_CREDENTIAL_SHARED).hint(hint);
    }
    let is_one_file =
        matches!(for_calls.identity, Some(ClientIdentity::File(_))) && for_calls.identity == for_lookups.identity;
    if let Some(span) = form.tls.key_span
        && is_one_file
    {
        diagnostics.warning(span, WRITE_CREDENTIAL_SHARED).hint("get a read-only certificate for lookups");
    }
}

fn identity(
    form: &SystemForm,
    key: Option<&Property<String>>,
    diagnostics: &mut Diagnostics,
) -> Option<ClientIdentity> {
    let path = key.and_then(Property::spanned);
    if let Some(path) = path {
        text::check_path(path, diagnostics);
    }
    // A guard knows Remit only by its SVID.
    if form.guard.is_written() || path.is_some_and(|path| path.value == "svid") {
        return Some(ClientIdentity::Svid);
    }
    path.map(|path| ClientIdentity::File(path.value.clone()))
}

impl HeaderKeys {
    fn of_lookups(form: &SystemForm) -> Self {
        let token = form.lookup_bearer.key_span.or(form.lookup_oauth.key_span);
        Self { token, basic: form.lookup_basic.key_span, sign: form.lookup_sign.key_span }
    }

    /// Of two credentials in one header, only one would be sent.
    fn check(&self, credentials: &SystemCredentials, form: &SystemForm, diagnostics: &mut Diagnostics) {
        let token_header = form.auth_header.get().map_or("authorization".to_owned(), |name| name.to_ascii_lowercase());
        let signed_headers = credentials.signing.as_ref().map(|signing| signing.headers()).unwrap_or_default();
        let mut taken = Vec::new();
        for (key, headers) in [
            (self.token, vec![token_header.as_str()]),
            (self.basic, vec!["authorization"]),
            (self.sign, signed_headers),
        ] {
            let Some(span) = key else { continue };
            if let Some(name) = headers.iter().find(|name| taken.contains(*name)) {
                let hint = "keep one of them, or send the token in another header with `auth_header`";
                diagnostics.error(span, format!("two credentials would set the header `{name}`")).hint(hint);
            }
            taken.extend(headers);
        }
    }
}
