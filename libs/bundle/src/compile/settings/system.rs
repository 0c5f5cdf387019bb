//! Where a system is, and where its credentials are kept.

use std::collections::BTreeSet;

use remit_config::system::{Backend, ChildSystem, HttpSystem, System};
use remit_contract::language::request::is_header_value;
use remit_types::database_location::DatabaseLocation;
use remit_types::endpoint_url::PlainHttp;
use remit_types::limits::{self, defaults};
use remit_types::money::CurrencyScales;

use super::secret::check_variable;
use super::signing::credential_header;
use super::{credentials, network, text};
use crate::compile::request::header_name;
use crate::compile::values::period;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{Property, Spanned};
use crate::schema::SystemForm;

pub(crate) fn compile(form: &Spanned<SystemForm>, diagnostics: &mut Diagnostics) -> Option<System> {
    let timeout = period(&form.timeout, limits::SYSTEM_TIMEOUT, diagnostics).unwrap_or(defaults::SYSTEM_TIMEOUT);
    let backend =
        match [form.http.is_written(), form.mcp.is_written(), form.command.is_written(), form.sql.is_written()] {
            [true, false, false, false] => http(form, &form.http, diagnostics).map(Backend::Http),
            [false, true, false, false] => http(form, &form.mcp, diagnostics).map(Backend::Mcp),
            [false, false, true, false] => child(form, diagnostics),
            [false, false, false, true] => sql(form, diagnostics),
            _ => {
                let hint = "give `http`, `sql` for a database, or `mcp` or `command` for an MCP server";
                diagnostics.error(form.span, "a system has one address").hint(hint).none()
            }
        };

    if let Some(span) = form.env.key_span
        && !form.command.is_written()
    {
        diagnostics.error(span, "this key is for a system with a `command`").hint("remove it");
    }
    if let Some(span) = form.lookup_sql.key_span
        && !form.sql.is_written()
    {
        diagnostics.error(span, "this key is for a database").hint("use `lookup_bearer`");
    }
    let of_http = [form.credentials.key_span, form.guard.key_span, form.protobuf.key_span];
    if !form.http.is_written() {
        for span in of_http.into_iter().flatten() {
            diagnostics
                .error(span, "this key is for a system with `http`")
                .hint("list the system once for each credential");
        }
    }

    let mut scales = CurrencyScales::default();
    for (currency, digits) in form.currency_digits.entries() {
        if digits.value > limits::CURRENCY_DIGITS {
            let hint = format!("write the number of decimal places, from 0 to {}", limits::CURRENCY_DIGITS);
            diagnostics.error(digits.span, "no currency is counted so finely").hint(hint);
        }
        scales.0.insert(currency.value, digits.value);
    }
    Some(System { backend: backend?, timeout, scales })
}

fn http(form: &SystemForm, address: &Property<String>, diagnostics: &mut Diagnostics) -> Option<HttpSystem> {
    let proxy = form.proxy.spanned().and_then(|proxy| network::proxy(proxy, diagnostics));
    let for_calls = credentials::for_calls(form, proxy.as_ref(), diagnostics);
    let for_lookups = credentials::for_lookups(form, proxy.as_ref(), diagnostics);
    credentials::warn_if_shared(form, &for_calls, &for_lookups, diagnostics);

    let address = address.spanned()?;
    let allows_plain_http = allows_plain_http(form, address, diagnostics);
    let plain_http = PlainHttp::of_system(allows_plain_http, proxy.is_some());
    network::check_system_address(address, plain_http, PlainHttp::parse_base_url, diagnostics);
    if network::is_plain_http(address) {
        for span in [form.tls.key_span, form.guard.key_span].into_iter().flatten() {
            diagnostics
                .error(span, "certificates need an `https://` address")
                .hint("change the address, or remove this");
        }
    }
    if let Some(span) = form.tls.key_span
        && form.guard.is_written()
    {
        diagnostics.error(span, "a guarded system and Remit know each other by their SVIDs").hint("remove this");
    }
    let tokens = [
        form.bearer.key_span,
        form.lookup_bearer.key_span,
        form.credentials.key_span,
        form.oauth.key_span,
        form.lookup_oauth.key_span,
    ];
    if let Some(span) = form.auth_header.key_span
        && tokens.iter().all(Option::is_none)
    {
        diagnostics.error(span, "this system has no token to put in this header").hint("add `bearer`, or remove this");
    }
    if let Some(guard) = form.guard.spanned() {
        text::check_workload(guard, diagnostics);
    }
    if let Some(path) = form.protobuf.spanned() {
        text::check_path(path, diagnostics);
    }

    let authorities = form.tls.get().map(|tls| network::authorities(&tls.ca, &tls.extra_ca, address, diagnostics));
    let system = HttpSystem {
        address: address.value.clone(),
        headers: Vec::new(),
        auth_header: form.auth_header.spanned().map(|name| credential_header(name, diagnostics)),
        authorities: authorities.unwrap_or_default(),
        allows_plain_http,
        proxy,
        guard: form.guard.cloned(),
        protobuf: form.protobuf.cloned(),
        for_calls,
        for_lookups,
    };
    Some(HttpSystem { headers: headers(form, &system.credential_headers(), diagnostics), ..system })
}

fn allows_plain_http(form: &SystemForm, address: &str, diagnostics: &mut Diagnostics) -> bool {
    let Some(choice) = form.plain_http.spanned().filter(|choice| choice.value) else { return false };
    let token_urls = [&form.oauth, &form.lookup_oauth].into_iter().filter_map(|oauth| oauth.get()?.token_url.get());
    if token_urls.map(String::as_str).chain([address]).all(network::is_https) {
        diagnostics.error(choice.span, "this system has only `https://` addresses").hint("remove this");
    }
    true
}

fn child(form: &SystemForm, diagnostics: &mut Diagnostics) -> Option<Backend> {
    refuse_http_keys(form, "give the program what it needs under `env`", diagnostics);
    match form.command.items() {
        [line] if line.contains(' ') && !line.starts_with('/') => {
            diagnostics
                .error(line.span, "no shell reads this")
                .hint("write each word by itself: `[npx, -y, some-server]`");
        }
        [program, ..] if program.trim().is_empty() => {
            diagnostics.error(program.span, "this runs nothing").hint("name the program");
        }
        [program, ..] => text::refuse_tilde(program, diagnostics),
        [] => {
            return diagnostics
                .error(form.command.spanned()?.span, "this runs nothing")
                .hint("name the program")
                .none();
        }
    }
    for word in form.command.items().iter().chain(form.env.entries().map(|(_, value)| value)) {
        text::check_program_word(word, diagnostics);
    }
    for (name, _) in form.env.entries() {
        check_variable(name, diagnostics);
    }
    let env = form.env.entries().map(|(name, value)| (name.value.clone(), value.value.clone())).collect();
    Some(Backend::Child(ChildSystem { command: form.command.values(), env }))
}

fn refuse_http_keys(form: &SystemForm, hint: &str, diagnostics: &mut Diagnostics) {
    let keys = [
        form.bearer.key_span,
        form.lookup_bearer.key_span,
        form.basic.key_span,
        form.lookup_basic.key_span,
        form.oauth.key_span,
        form.lookup_oauth.key_span,
        form.sign.key_span,
        form.lookup_sign.key_span,
        form.auth_header.key_span,
        form.headers.key_span,
        form.tls.key_span,
        form.plain_http.key_span,
        form.proxy.key_span,
    ];
    for span in keys.into_iter().flatten() {
        diagnostics.error(span, "this key is for an HTTP system").hint(hint);
    }
}

/// `taken` are the headers that its credentials set.
fn headers(form: &SystemForm, taken: &BTreeSet<String>, diagnostics: &mut Diagnostics) -> Vec<(String, String)> {
    let mut names = BTreeSet::new();
    let header = |(name, value): (&Spanned<String>, &Spanned<String>)| {
        text::check_header_value(value, diagnostics);
        if !names.insert(name.to_ascii_lowercase()) {
            let hint = "letter case makes no difference to a header's name. Write it once";
            diagnostics.error(name.span, format!("the header `{}` is repeated", name.value)).hint(hint);
        }
        if !is_header_value(value) || value.contains("${") {
            let hint = "write plain ASCII. For a secret, use `bearer` with `auth_header`";
            diagnostics.error(value.span, "this cannot be a header's value").hint(hint);
        }
        let of_credential = taken.get(&name.to_ascii_lowercase()).map(String::as_str);
        (header_name(name, of_credential, diagnostics), value.value.clone())
    };
    form.headers.entries().map(header).collect()
}

fn sql(form: &SystemForm, diagnostics: &mut Diagnostics) -> Option<Backend> {
    refuse_http_keys(form, "a database's address holds its credential", diagnostics);
    for address in [&form.sql, &form.lookup_sql].into_iter().filter_map(Property::spanned) {
        text::check_expanded(address, diagnostics);
        if let Some(problem) = database_problem(address) {
            diagnostics.error(address.span, "this address cannot be used").hint(problem);
        }
    }
    let address = form.sql.cloned()?;
    let lookup_address = form.lookup_sql.cloned();
    let is_shared = lookup_address.as_ref() == Some(&address) && !address.starts_with("sqlite:");
    if let Some(span) = form.lookup_sql.key_span
        && is_shared
    {
        diagnostics.warning(span, credentials::WRITE_CREDENTIAL_SHARED).hint("make a database role that can only read");
    }
    Some(Backend::Sql { address, lookup_address })
}

fn database_problem(address: &str) -> Option<String> {
    if let Some(path) = address.strip_prefix("sqlite:") {
        let path = path.strip_prefix("//").unwrap_or(path);
        let is_no_file = path.is_empty() || path == ":memory:" || path.contains('?') || path.starts_with("~/");
        return is_no_file.then(|| "write `sqlite:` and the whole path of a file, with no options".to_owned());
    }
    if let Some((start, _)) = address.split_once("${") {
        // A variable may hold any part, the password too, so only the scheme can be judged.
        let may_fit = |scheme: &&str| scheme.starts_with(start) || start.starts_with(scheme);
        let is_known = ["postgres://", "postgresql://", "sqlite:"].iter().any(may_fit);
        return (!is_known).then(|| "it must start with `postgres://` or `sqlite:`".to_owned());
    }
    match address.parse::<DatabaseLocation>() {
        Err(error) => Some(error.to_string()),
        Ok(DatabaseLocation::Postgres(url)) if url.password().is_some() || url.as_str().contains("password=") => {
            Some("it holds a password. Write `${NAME}`, and put the address in that variable".to_owned())
        }
        Ok(_) => None,
    }
}
