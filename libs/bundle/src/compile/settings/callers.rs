//! Who calls Remit: routers and their agents, people, and the holders of OAuth tokens.

use std::collections::{BTreeMap, BTreeSet};

use remit_config::login::OauthProvider;
use remit_config::route::Route;
use remit_evidence::person::canonical_public_key;
use remit_types::endpoint_url::parse_base_url;
use remit_types::names::{Role, Tenant};
use remit_types::people::{People, Person};

use super::text;
use crate::diagnostics::Diagnostics;
use crate::reader::typed::{List, Property, Spanned};
use crate::schema::{OauthForm, PersonForm, RouteForm, SettingsFile};

pub(crate) fn route(form: &RouteForm, people: &People, diagnostics: &mut Diagnostics) -> Option<Route> {
    for workload in form.workloads.items().iter().chain(form.router.spanned()) {
        text::check_workload(workload, diagnostics);
    }
    let router = form.router.cloned()?;
    for workload in form.workloads.items().iter().filter(|workload| workload.value == router) {
        let hint = "an agent that opens its own tasks can pick its own profile and reset its budgets";
        diagnostics.error(workload.span, format!("`{router}` is its own router")).hint(hint);
    }
    let mut tenants = tenants(&form.tenants, diagnostics).unwrap_or_else(|| vec![Tenant::default()]);
    let mut seen = BTreeSet::new();
    tenants.retain(|tenant| seen.insert(tenant.clone()));
    let keys = public_keys(&form.keys, diagnostics);
    for (key, owner) in keys.iter().filter_map(|key| Some((key, people.with_key(key)?.name))) {
        diagnostics
            .error(key.span, format!("this already belongs to `{owner}`"))
            .hint("give the router a key of its own");
    }
    let keys = keys.into_iter().map(|key| key.value).collect();
    Some(Route { router, profiles: form.profiles.values(), workloads: form.workloads.values(), tenants, keys })
}

/// `None` if the key is left out.
pub(crate) fn tenants<C: FromIterator<Tenant>>(
    key: &Property<List<Tenant>>,
    diagnostics: &mut Diagnostics,
) -> Option<C> {
    for tenant in key.items() {
        text::check_name(tenant, diagnostics);
    }
    key.is_written().then(|| key.values())
}

pub(crate) fn oauth_providers(forms: &[Spanned<OauthForm>], diagnostics: &mut Diagnostics) -> Vec<OauthProvider> {
    let mut issuers = BTreeSet::new();
    for issuer in forms.iter().filter_map(|form| form.issuer.spanned()) {
        text::check_name(issuer, diagnostics);
        if !issuers.insert(&issuer.value) {
            let hint = "only the first would be asked. List all its `workloads` there";
            diagnostics.error(issuer.span, "this issuer is listed twice").hint(hint);
        }
    }
    forms.iter().filter_map(|form| oauth_provider(form, diagnostics)).collect()
}

fn oauth_provider(form: &OauthForm, diagnostics: &mut Diagnostics) -> Option<OauthProvider> {
    if let Some(claim) = form.claim.spanned() {
        text::check_claim_name(claim, diagnostics);
    }
    let mut workloads = BTreeMap::new();
    for (subject, workload) in form.workloads.entries() {
        text::check_name(subject, diagnostics);
        text::check_workload(workload, diagnostics);
        workloads.insert(subject.value.clone(), workload.value.clone());
    }
    let address = form.jwks.spanned()?;
    text::check_literal(address, diagnostics);
    let jwks =
        parse_base_url(address).map_err(|why| diagnostics.error(address.span, "this address cannot be used").hint(why));
    Some(OauthProvider {
        issuer: form.issuer.cloned()?,
        jwks: jwks.ok()?,
        claim: form.claim.cloned().unwrap_or("sub".to_owned()),
        workloads,
    })
}

fn public_keys(keys: &Property<List<String>>, diagnostics: &mut Diagnostics) -> List<String> {
    let canonical = |key: &Spanned<String>| match canonical_public_key(key) {
        Ok(text) => Some(key.with(text)),
        Err(error) => diagnostics.error(key.span, "this key cannot be used").hint(error).none(),
    };
    keys.items().iter().filter_map(canonical).collect()
}

/// Compiles `people`. A key, address or subject may belong to only one of them, because otherwise one person could make
/// up a quorum.
pub(crate) fn people(file: &SettingsFile, diagnostics: &mut Diagnostics) -> People {
    let mut people = People::default();
    let mut owners = BTreeMap::new();
    for (name, form) in file.people.entries() {
        let person = &form.value;
        let keys = public_keys(&person.keys, diagnostics);
        let mut names = vec![name.with(name.to_string())];
        names.extend(person.emails.items().iter().chain(person.subjects.items()).cloned());
        for spelling in &names {
            text::check_name(spelling, diagnostics);
        }
        let spellings = names.iter().map(|spelling| spelling.with(spelling.to_lowercase()));
        // The last word is the key itself, whatever id a passkey is given.
        let material = keys.iter().map(|key| key.with(key.rsplit(' ').next().unwrap_or_default().to_owned()));
        for identifier in spellings.chain(material) {
            if let Some(owner) = owners.insert(identifier.value, &name.value).filter(|owner| **owner != name.value) {
                let hint = "a name, address, subject or key belongs to one person, whatever its letter case";
                diagnostics.error(identifier.span, format!("this already belongs to `{owner}`")).hint(hint);
            }
        }
        check_person(person, diagnostics);
        let person = Person {
            roles: roles(&person.roles, diagnostics),
            tenants: tenants(&person.tenants, diagnostics),
            keys: keys.into_iter().map(|key| key.value).collect(),
            emails: person.emails.values(),
            subjects: person.subjects.values(),
        };
        people.0.insert(name.value.clone(), person);
    }
    people
}

fn check_person(person: &PersonForm, diagnostics: &mut Diagnostics) {
    if let Some(span) = person.tenants.key_span
        && !person.roles.is_written()
    {
        let hint = "it limits only the `roles` beside it: not a group's, nor what a principal confirms. Remove it";
        diagnostics.error(span, "`tenants` limits nothing here").hint(hint);
    }
    for address in person.emails.items() {
        if address.starts_with('@') || address.contains([',', '<']) || address.starts_with("mailto:") {
            let hint = "list each address alone and whole, such as `ana@example.com`";
            diagnostics.error(address.span, "this is not one address").hint(hint);
        }
    }
}

pub(crate) fn roles(key: &Property<List<Role>>, diagnostics: &mut Diagnostics) -> BTreeSet<Role> {
    for role in key.items().iter().filter(|role| role.as_str() == "principal") {
        let hint = "`by: principal` asks whoever the task is for. Remove this, or give the role another name";
        diagnostics.error(role.span, "`principal` is no role").hint(hint);
    }
    key.values()
}
