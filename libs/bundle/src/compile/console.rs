//! The console's address, logins and webhooks.

use remit_contract::limits::{self, defaults};
use remit_contract::{LoginProvider, Membership, Topic, Webhook, parse_base_url, parse_endpoint_url};
use url::Url;

use super::credentials;
use super::settings::{callers, text};
use super::values::period;
use crate::fault::Faults;
use crate::form::At;
use crate::forms::{LoginForm, SettingsFile, WebhookForm, WebhookShape};

pub(super) fn address(written: &At<String>, faults: &mut Faults) -> Option<Url> {
    text::name(written, faults);
    let checked = parse_base_url(written).and_then(|url| match (url.domain(), url.path()) {
        (None, _) => Err("a passkey needs a host with a name. On one machine, write `localhost`"),
        (_, "/") => Ok(url),
        _ => Err("it has a path. Give the console a host or a port of its own"),
    });
    checked.map_err(|why| faults.error(written.place, "this address cannot be used").hint(why)).ok()
}

pub(super) fn login(form: &At<LoginForm>, file: &SettingsFile, faults: &mut Faults) -> Option<LoginProvider> {
    if let Some((issuer, Err(why))) = form.issuer.at().map(|issuer| (issuer, parse_base_url(issuer))) {
        faults.error(issuer.place, "this address cannot be used").hint(why);
    }
    check_words(form, faults);
    let groups = form.groups.entries().map(|(name, group)| {
        text::name(name, faults);
        let roles = callers::roles(&group.roles, faults);
        (name.value.clone(), Membership { roles, tenants: callers::tenants(&group.tenants, faults) })
    });
    let groups = std::collections::BTreeMap::from_iter(groups);
    for (name, person) in file
        .people
        .entries()
        .filter(|(_, it)| it.subjects.items().is_empty() && (it.emails.is_written() || !it.subjects.is_written()))
    {
        let is_shared = |role: &&At<_>| groups.values().any(|group| group.roles.contains(&role.value));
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
    let usual = || vec!["email".to_owned(), "profile".to_owned()];
    Some(LoginProvider {
        client_secret: form.client_secret.at().and_then(|it| credentials::secret(it, faults)),
        lasts: period(&form.lasts, limits::LOGIN_LIFETIME, faults).unwrap_or(defaults::LOGIN_LIFETIME),
        issuer: form.issuer.cloned()?,
        client_id: form.client_id.cloned()?,
        scopes: if form.scopes.is_written() { form.scopes.values() } else { usual() },
        name_claim: form.name_claim.cloned().unwrap_or("email".to_owned()),
        groups_claim: form.groups_claim.cloned().unwrap_or("groups".to_owned()),
        groups,
    })
}

fn check_words(form: &LoginForm, faults: &mut Faults) {
    for word in form.issuer.at().into_iter().chain(form.client_id.at()).chain(form.scopes.items()) {
        text::literal(word, faults);
    }
    for claim in form.name_claim.at().into_iter().chain(form.groups_claim.at()) {
        text::claim(claim, faults);
    }
    if let Some(place) = form.groups_claim.written_at
        && !form.groups.is_written()
    {
        faults.error(place, "no group has a role").hint("add `groups`, or remove this");
    }
    if let Some(issuer) = form.issuer.at()
        && issuer.contains("/.well-known/")
    {
        let hint = "leave out `/.well-known/` and what follows it, which Remit adds";
        faults.error(issuer.place, "no token has this as its issuer").hint(hint);
    }
}

pub(super) fn webhook(form: &At<WebhookForm>, faults: &mut Faults) -> Option<Webhook> {
    let (url, is_slack) = (form.url.at()?, form.form.cloned() == Some(WebhookShape::Slack));
    text::expanded(url, faults);
    if let Err(why) = parse_endpoint_url(&text::sample_url(url)) {
        faults.error(url.place, "this address cannot be used").hint(why);
    } else if is_slack && !url.contains("${") {
        faults.warning(url.place, "whoever reads this address can post to it").hint("write `${NAME}`");
    }
    if !is_slack && !form.secret.is_written() && !form.form.is_broken() {
        faults.error(form.place, "its receiver could not tell who posts").hint("add `secret`, or `form: slack`");
    }
    let is_told_of_unknowns =
        form.events.get().is_none_or(|topics| topics.iter().any(|topic| topic.value == Topic::StillUnknown));
    if let Some(place) = form.unknown_after.written_at
        && !is_told_of_unknowns
    {
        faults.error(place, "this key is for `still_unknown`").hint("add that to `events`, or remove this");
    }
    Some(Webhook {
        url: url.value.clone(),
        secret: form.secret.at().and_then(|it| credentials::secret(it, faults)),
        is_slack,
        topics: form.events.is_written().then(|| form.events.values()),
        tenants: callers::tenants(&form.tenants, faults),
        unknown_after: period(&form.unknown_after, limits::WINDOW, faults).unwrap_or(defaults::UNKNOWN_AFTER),
    })
}
