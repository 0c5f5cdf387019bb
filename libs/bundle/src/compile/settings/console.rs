//! The console's address, logins and webhooks.

use remit_config::login::LoginProvider;
use remit_config::system::{parse_base_url, parse_endpoint_url};
use remit_config::webhook::{Webhook, WebhookTopic};
use remit_types::limits::{self, defaults};
use remit_types::people::Membership;
use url::Url;

use super::{callers, credentials, text};
use crate::compile::values::period;
use crate::diagnostics::Faults;
use crate::reader::typed::Spanned;
use crate::schema::{LoginForm, SettingsFile, WebhookForm, WebhookShape};

pub(crate) fn address(written: &Spanned<String>, faults: &mut Faults) -> Option<Url> {
    text::check_name(written, faults);
    let checked = parse_base_url(written).and_then(|url| match (url.domain(), url.path()) {
        (None, _) => Err("a passkey needs a host with a name. On one machine, write `localhost`"),
        (_, "/") => Ok(url),
        _ => Err("it has a path. Give the console a host or a port of its own"),
    });
    checked.map_err(|why| faults.error(written.place, "this address cannot be used").hint(why)).ok()
}

pub(crate) fn login(form: &Spanned<LoginForm>, file: &SettingsFile, faults: &mut Faults) -> Option<LoginProvider> {
    if let Some((issuer, Err(why))) = form.issuer.spanned().map(|issuer| (issuer, parse_base_url(issuer))) {
        faults.error(issuer.place, "this address cannot be used").hint(why);
    }
    check_login_text(form, faults);
    let groups = form.groups.entries().map(|(name, group)| {
        text::check_name(name, faults);
        let roles = callers::roles(&group.roles, faults);
        (name.value.clone(), Membership { roles, tenants: callers::tenants(&group.tenants, faults) })
    });
    let groups = std::collections::BTreeMap::from_iter(groups);
    for (name, person) in file.people.entries().filter(|(_, person)| {
        person.subjects.items().is_empty() && (person.emails.is_written() || !person.subjects.is_written())
    }) {
        let is_shared = |role: &&Spanned<_>| groups.values().any(|group| group.roles.contains(&role.value));
        if let Some(role) = person.roles.items().iter().find(is_shared) {
            let message = format!("`{}` could act once by key, and once as a member of a group", name.value);
            faults
                .error(role.place, message)
                .hint("give them `subjects`. For a service, write `subjects: []`, and no `emails`");
        }
    }
    if !file.console.is_written() {
        faults.warning(form.place, "nobody can log in without a console").hint("add `console`, with its address");
    }
    let default_scopes = || vec!["email".to_owned(), "profile".to_owned()];
    Some(LoginProvider {
        client_secret: form.client_secret.spanned().and_then(|secret| credentials::secret(secret, faults)),
        lifetime: period(&form.lasts, limits::LOGIN_LIFETIME, faults).unwrap_or(defaults::LOGIN_LIFETIME),
        issuer: form.issuer.cloned()?,
        client_id: form.client_id.cloned()?,
        scopes: if form.scopes.is_written() { form.scopes.values() } else { default_scopes() },
        name_claim: form.name_claim.cloned().unwrap_or("email".to_owned()),
        groups_claim: form.groups_claim.cloned().unwrap_or("groups".to_owned()),
        groups,
    })
}

fn check_login_text(form: &LoginForm, faults: &mut Faults) {
    for word in form.issuer.spanned().into_iter().chain(form.client_id.spanned()).chain(form.scopes.items()) {
        text::check_literal(word, faults);
    }
    for claim in form.name_claim.spanned().into_iter().chain(form.groups_claim.spanned()) {
        text::check_claim_name(claim, faults);
    }
    if let Some(place) = form.groups_claim.written_at
        && !form.groups.is_written()
    {
        faults.error(place, "no group has a role").hint("add `groups`, or remove this");
    }
    if let Some(issuer) = form.issuer.spanned()
        && issuer.contains("/.well-known/")
    {
        let hint = "leave out `/.well-known/` and what follows it, which Remit adds";
        faults.error(issuer.place, "no token has this as its issuer").hint(hint);
    }
}

pub(crate) fn webhook(form: &Spanned<WebhookForm>, faults: &mut Faults) -> Option<Webhook> {
    let url = form.url.spanned()?;
    let is_slack = form.form.cloned() == Some(WebhookShape::Slack);
    text::check_expanded(url, faults);
    if let Err(why) = parse_endpoint_url(&text::sample_url(url)) {
        faults.error(url.place, "this address cannot be used").hint(why);
    } else if is_slack && !url.contains("${") {
        faults.warning(url.place, "whoever reads this address can post to it").hint("write `${NAME}`");
    }
    if !is_slack && !form.secret.is_written() && !form.form.is_invalid() {
        faults.error(form.place, "its receiver could not tell who posts").hint("add `secret`, or `form: slack`");
    }
    let is_told_of_unknowns =
        form.events.get().is_none_or(|topics| topics.iter().any(|topic| topic.value == WebhookTopic::StillUnknown));
    if let Some(place) = form.unknown_after.written_at
        && !is_told_of_unknowns
    {
        faults.error(place, "this key is for `still_unknown`").hint("add that to `events`, or remove this");
    }
    Some(Webhook {
        url: url.value.clone(),
        secret: form.secret.spanned().and_then(|secret| credentials::secret(secret, faults)),
        is_slack,
        topics: form.events.is_written().then(|| form.events.values()),
        tenants: callers::tenants(&form.tenants, faults),
        unknown_after: period(&form.unknown_after, limits::WINDOW, faults).unwrap_or(defaults::UNKNOWN_AFTER),
    })
}
