//! The headers that a bundle may set.

use std::collections::BTreeMap;

use remit_config::header_names::{is_header_name, is_reserved_header};
use remit_config::system::Backend;
use remit_contract::language::request::{Template, is_header_value};
use remit_types::names::SystemName;

use super::template;
use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::resolve::NameResolver;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::RequestKeys;

pub(super) fn compile(
    form: &RequestKeys<'_>,
    resolver: NameResolver<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<BTreeMap<String, Template>> {
    let system = form.system.get()?;
    let mut headers = BTreeMap::new();
    for (name, node) in form.headers.entries() {
        let value = template::parameter(node, resolver, diagnostics)?;
        let fits = match &value {
            Template::Literal(json) => json.as_plain_text().is_some_and(is_header_value),
            other => template::is_one_value(other, resolver),
        };
        if headers.insert(settable_name(name, system, resolver.settings, diagnostics), value).is_some() || !fits {
            diagnostics.error(node.span, "a header has one value, in plain ASCII").hint("send this in the body");
        }
    }
    Some(headers)
}

/// Checks that a request to `system` may set this header, and returns its name in lower case.
pub(crate) fn settable_name(
    name: &Spanned<String>,
    system: &SystemName,
    settings: &CompiledSettings,
    diagnostics: &mut Diagnostics,
) -> String {
    let of_credentials = match settings.systems.get(system).map(|system| &system.backend) {
        Some(Backend::Http(system)) => system.credential_headers(),
        _ => Default::default(),
    };
    header_name(name, of_credentials.get(&name.to_ascii_lowercase()).map(String::as_str), diagnostics)
}

/// Checks that a bundle may set this header, and returns its name in lower case.
pub(crate) fn header_name(name: &Spanned<String>, auth_header: Option<&str>, diagnostics: &mut Diagnostics) -> String {
    let lower = name.to_ascii_lowercase();
    if !is_header_name(&lower) {
        diagnostics.error(name.span, "this is not the name of a header").hint("use letters, digits, `-` and `_`");
    } else if is_reserved_header(&lower) || auth_header == Some(&lower) {
        let hint = "Remit sets it, or it changes what the request does. A credential goes under the system's `bearer`";
        diagnostics.error(name.span, format!("the header `{}` cannot be set", name.value)).hint(hint);
    }
    lower
}
