//! The part of a system's credentials that a grant gets.

use remit_config::credentials::SystemCredentials;
use remit_config::system::Backend;
use remit_contract::terms::profile::CredentialRights;
use remit_contract::terms::tool::Tool;

use crate::compile::compiled_settings::CompiledSettings;
use crate::compile::settings::oauth::check_scopes;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::GrantForm;

pub(crate) fn compile(
    form: &Spanned<GrantForm>,
    tool: &Tool,
    settings: &CompiledSettings,
    diagnostics: &mut Diagnostics,
) -> CredentialRights {
    let system = &tool.call.system;
    let none = SystemCredentials::default();
    let credentials = match settings.systems.get(system).map(|system| &system.backend) {
        Some(Backend::Http(http) | Backend::Mcp(http)) => &http.for_calls,
        _ => &none,
    };

    if let Some(name) = form.credential.spanned()
        && !credentials.named.contains_key(&name.value)
    {
        diagnostics.unknown(name.span, "credential", name, credentials.named.keys());
    }
    if !form.credential.is_written() && credentials.token.is_none() && !credentials.named.is_empty() {
        let hint =
            format!("add `credential`, with one of: {}", Vec::from_iter(credentials.named.keys().cloned()).join(", "));
        diagnostics.error(form.span, format!("`{system}` has no `bearer` to fall back on")).hint(hint);
    }

    if let Some(span) = form.scopes.key_span
        && credentials.oauth.is_none()
    {
        diagnostics.error(span, format!("`{system}` has no `oauth`")).hint("remove this");
    }
    if credentials.oauth.is_some() && form.scopes.items().is_empty() && !form.scopes.is_invalid() {
        let hint = "add `scopes`, with the least that this tool needs. With none, a server may give them all";
        diagnostics.error(form.span, format!("`{system}` takes OAuth tokens, and this grant has no scope")).hint(hint);
    }
    check_scopes(form.scopes.items(), diagnostics);
    CredentialRights { credential: form.credential.cloned(), scopes: form.scopes.values() }
}
