//! The addresses that credentials are sent to, the proxies on the way, and who may vouch for each.

use remit_config::network::{Authorities, Proxy};
use remit_types::endpoint_url::{PlainHttp, parse_proxy_url};

use super::secret::basic;
use super::text;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Property, ShortOrLong, Spanned};
use crate::schema::settings::system::ProxyForm;

/// The base address of a server that is no system, and so cannot opt in to plain HTTP.
pub(crate) fn address(key: &Property<String>, diagnostics: &mut Diagnostics) -> Option<String> {
    let address = key.spanned()?;
    text::check_expanded(address, diagnostics);
    if let Err(problem) = PlainHttp::OnLoopback.parse_base_url(&text::sample_url(address)) {
        diagnostics.error(address.span, "this address cannot be used").hint(problem);
    }
    key.cloned()
}

/// Checks the address of a system or of its OAuth server. `parse` says whether it may have a query.
pub(crate) fn check_system_address<T>(
    address: &Spanned<String>,
    plain_http: PlainHttp,
    parse: fn(PlainHttp, &str) -> Result<T, &'static str>,
    diagnostics: &mut Diagnostics,
) {
    text::check_expanded(address, diagnostics);
    let sample = text::sample_url(address);
    let Err(problem) = parse(plain_http, &sample) else { return };
    let error = diagnostics.error(address.span, "this address cannot be used").hint(problem);
    if parse(PlainHttp::Anywhere, &sample).is_ok() {
        error.append_hint("If a service mesh protects the connection, give the system `plain_http: true`");
    }
}

pub(crate) fn is_plain_http(address: &str) -> bool {
    address.trim().to_ascii_lowercase().starts_with("http:")
}

pub(crate) fn is_https(address: &str) -> bool {
    address.trim().to_ascii_lowercase().starts_with("https:")
}

/// Who may vouch for the server at `address`.
pub(crate) fn authorities(
    only: &Property<String>,
    extra: &Property<String>,
    address: &str,
    diagnostics: &mut Diagnostics,
) -> Authorities {
    for path in [only, extra].into_iter().filter_map(Property::spanned) {
        text::check_path(path, diagnostics);
        if is_plain_http(address) {
            let hint = "change the address, or remove this";
            diagnostics.error(path.span, "certificates need an `https://` address").hint(hint);
        }
    }
    if let Some(span) = extra.key_span
        && only.is_written()
    {
        let hint = "keep `ca` to trust only that file, or `extra_ca` to trust the machine's authorities too";
        diagnostics.error(span, "`ca` leaves no other authority trusted").hint(hint);
    }
    match (only.cloned(), extra.cloned()) {
        (Some(path), _) => Authorities::Only(path),
        (None, Some(path)) => Authorities::Extra(path),
        (None, None) => Authorities::Machine,
    }
}

pub(crate) fn proxy(form: &Spanned<ShortOrLong<String, ProxyForm>>, diagnostics: &mut Diagnostics) -> Option<Proxy> {
    let long = match &form.value {
        ShortOrLong::Short(url) => {
            check_proxy_address(&form.with(url.clone()), diagnostics);
            return Some(Proxy { url: url.clone(), basic: None, authorities: Authorities::Machine });
        }
        ShortOrLong::Long(long) => long,
    };
    let url = long.url.spanned()?;
    check_proxy_address(url, diagnostics);
    Some(Proxy {
        url: url.value.clone(),
        basic: basic(&long.basic, diagnostics),
        authorities: authorities(&long.ca, &long.extra_ca, url, diagnostics),
    })
}

fn check_proxy_address(url: &Spanned<String>, diagnostics: &mut Diagnostics) {
    text::check_expanded(url, diagnostics);
    if url.contains('@') {
        let hint = "write `proxy: {url: .., basic: {user: .., password: {env: NAME}}}`";
        diagnostics.error(url.span, "this address holds a credential").hint(hint);
    } else if let Err(problem) = parse_proxy_url(&text::sample_url(url)) {
        diagnostics.error(url.span, "this address cannot be used").hint(problem);
    }
}
