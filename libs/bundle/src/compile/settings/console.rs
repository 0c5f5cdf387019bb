//! The console's address, logins and webhooks.

use remit_config::login::LoginProvider;
use remit_config::webhook::{Webhook, WebhookTopic};
use remit_types::endpoint_url::{parse_base_url, parse_endpoint_url};
use remit_types::limits::{self, defaults};
use remit_types::people::Membership;
use url::Url;

use super::secret::secret_under;
use super::{callers, text};
use crate::compile::values::period;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::{LoginForm, SettingsFile, WebhookForm, WebhookShape};

pub(crate) fn address(written: &Spanned<String>, diagnostics: &mut Diagnostics) -> Option<Url> {
    text::check_name(written, diagnostics);
    let checked = parse_base_url(written).and_then(|url| match (url.domain(), url.path()) {
        (None, _) => Err("a passkey needs a host with a name. On one machine, write `localhost`"),
        (_, "/") => Ok(url),
        _ => Err("it has a path. Give the console a host or a port of its own"),
    });
    checked.map_err(|why| diagnostics.error(written.span, "this address cannot be used").hint(why)).ok()
}

pub(crate) fn login(
    form: &Spanned<LoginForm>,
    file: &SettingsFile,
    diagnostics: &mut Diagnostics,
) -> Option<LoginProvider> {
    if let Some((issuer, Err(why))) = form.issuer.spanned().map(|issuer| (issuer, parse_base_url(issuer))) {
        diagnostics.error(issuer.span, "this address cannot be used").hint(why);
    }
    check_login_text(form, diagnostics);
    let groups = form.groups.entries().map(|(name, group)| {
        text::check_name(name, diagnostics);
        let roles = callers::roles(&group.roles, diagnostics);
        (name.value.clone(), Membership { roles, tenants: callers::tenants(&group.tenants, diagnostics) })
    });
    let groups = std::collections::BTreeMap::from_iter(groups);

    for (name, person) in file.people.entries() {
        // With a subject, a login is known to be this person. A service, which has `subjects: []` and no address,
        // has no login.
        let is_service = person.subjects.is_written() && !person.emails.is_written();
        if !person.subjects.items().is_empty() || is_service {
            continue;
        }
        let is_shared = |role: &&Spanned<_>| groups.values().any(|group| group.roles.contains(&role.value));
        if let Some(role) = person.roles.items().iter().find(is_shared) {
            let message = format!("`{}` could act once by key, and once as a member of a group", name.value);
            diagnostics
                .error(role.span, message)
                .hint("give them `subjects`. For a service, write `subjects: []`, and no `emails`");
        }
    }
    if !file.console.is_written() {
        diagnostics.warning(form.span, "nobody can log in without a console").hint("add `console`, with its address");
    }

    let default_scopes = || vec!["email".to_owned(), "profile".to_owned()];
    Some(LoginProvider {
        client_secret: secret_under(&form.client_secret, diagnostics),
        lifetime: period(&form.lasts, limits::LOGIN_LIFETIME, diagnostics).unwrap_or(defaults::LOGIN_LIFETIME),
        issuer: form.issuer.cloned()?,
        client_id: form.client_id.cloned()?,
        scopes: if form.scopes.is_written() { form.scopes.values() } else { default_scopes() },
        name_claim: form.name_claim.cloned().unwrap_or("email".to_owned()),
        groups_claim: form.groups_claim.cloned().unwrap_or("groups".to_owned()),
        groups,
    })
}

fn check_login_text(form: &LoginForm, diagnostics: &mut Diagnostics) {
    for word in form.issuer.spanned().into_iter().chain(form.client_id.spanned()).chain(form.scopes.items()) {
        text::check_literal(word, diagnostics);
    }
    for claim in form.name_claim.spanned().into_iter().chain(form.groups_claim.spanned()) {
        text::check_claim_name(claim, diagnostics);
    }
    if let Some(span) = form.groups_claim.key_span
        && !form.groups.is_written()
    {
        diagnostics.error(span, "no group has a role").hint("add `groups`, or remove this");
    }
    if let Some(issuer) = form.issuer.spanned()
        && issuer.contains("/.well-known/")
    {
        let hint = "leave out `/.well-known/` and what follows it, which Remit adds";
        diagnostics.error(issuer.span, "no token has this as its issuer").hint(hint);
    }
}

pub(crate) fn webhook(form: &Spanned<WebhookForm>, diagnostics: &mut Diagnostics) -> Option<Webhook> {
    let url = form.url.spanned()?;
    let is_slack = form.form.cloned() == Some(WebhookShape::Slack);
    text::check_expanded(url, diagnostics);
    if let Err(why) = parse_endpoint_url(&text::sample_url(url)) {
        diagnostics.error(url.span, "this address cannot be used").hint(why);
    } else if is_slack && !url.contains("${") {
        diagnostics.warning(url.span, "whoever reads this address can post to it").hint("write `${NAME}`");
    }
    if !is_slack && !form.secret.is_written() && !form.form.is_invalid() {
        diagnostics.error(form.span, "its receiver could not tell who posts").hint("add `secret`, or `form: slack`");
    }
    let is_told_of_unknowns =
        form.events.get().is_none_or(|topics| topics.iter().any(|topic| topic.value == WebhookTopic::StillUnknown));
    if let Some(span) = form.unknown_after.key_span
        && !is_told_of_unknowns
    {
        diagnostics.error(span, "this key is for `still_unknown`").hint("add that to `events`, or remove this");
    }
    Some(Webhook {
        url: url.value.clone(),
        secret: secret_under(&form.secret, diagnostics),
        is_slack,
        topics: form.events.is_written().then(|| form.events.values()),
        tenants: callers::tenants(&form.tenants, diagnostics),
        unknown_after: period(&form.unknown_after, limits::WINDOW, diagnostics).unwrap_or(defaults::UNKNOWN_AFTER),
    })
}
