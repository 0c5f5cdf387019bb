//! `remit.yaml`: systems, lookups, routes, people and shared budgets.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_contract::{
    BudgetName, Catalog, DecisionPoint, LoginProvider, Lookup, LookupName, OauthProvider, People, Person, ProfileName,
    Role, Route, System, SystemName, Tenant, Terms, Tool, ToolName, Webhook, parse_base_url,
};
use remit_evidence::canonical_public_key;
use url::Url;

use super::budget::{self, Shared};
use super::{Declared, console, decision_point, load, lookup, system};
use crate::fault::Faults;
use crate::form::{At, Key, List};
use crate::forms::{OauthForm, PersonForm, RouteForm, SettingsFile};
use crate::{Allowances, Bundle, PolicyFile};

pub(super) struct Settings {
    pub(super) systems: Declared<SystemName, System>,
    pub(super) lookups: Declared<LookupName, Lookup>,
    pub(super) budgets: Declared<BudgetName, Shared>,
    pub(super) people: People,
    pub(super) routes: Vec<Route>,
    oauth: Vec<OauthProvider>,
    decision_point: Option<DecisionPoint>,
    console: Option<Url>,
    login: Option<LoginProvider>,
    webhooks: BTreeMap<String, Webhook>,
    allowances: Allowances,
}

pub(super) fn compile(file: &SettingsFile, faults: &mut Faults) -> Settings {
    if let Some(format) = file.format.at().filter(|format| format.value != 1) {
        faults
            .error(format.place, format!("this version of Remit reads format 1, not {}", format.value))
            .hint("upgrade Remit");
    }
    let people = people(file, faults);
    let mut settings = Settings {
        systems: Declared::new("system", true),
        lookups: Declared::new("lookup", true),
        budgets: Declared::new("shared budget", true),
        routes: file.routes.items().iter().filter_map(|form| route(form, &people, faults)).collect(),
        oauth: file.oauth.items().iter().filter_map(|form| oauth(form, faults)).collect(),
        decision_point: file.decision_point.at().and_then(|form| decision_point::compile(form, faults)),
        console: file.console.at().and_then(|text| console::address(text, faults)),
        login: file.login.at().and_then(|form| console::login(form, file, faults)),
        webhooks: (file.webhooks.entries())
            .filter_map(|(name, form)| Some((name.value.clone(), console::webhook(form, faults)?)))
            .collect(),
        allowances: file.limits.get().map(|form| load::compile(form, file, faults)).unwrap_or_default(),
        people,
    };
    for (name, form) in file.systems.all() {
        settings.systems.insert(name, form.and_then(|form| system::compile(form, faults)));
    }
    for (name, form) in file.lookups.all() {
        let lookup = form.and_then(|form| lookup::compile(form, &settings, faults));
        settings.lookups.insert(name, lookup);
    }
    for (name, form) in file.budgets.all() {
        settings.budgets.insert(name, form.and_then(|form| budget::shared(form, faults)));
    }
    settings
}

impl Settings {
    /// Those of each group. Nobody knows how many people have them.
    pub(super) fn roles_of_groups(&self) -> impl Iterator<Item = &Role> {
        self.login.iter().flat_map(|login| login.groups.values()).flat_map(|group| &group.roles)
    }

    pub(super) fn into_bundle(
        self,
        tools: BTreeMap<ToolName, Arc<Tool>>,
        profiles: BTreeMap<ProfileName, Arc<Terms>>,
        policies: Vec<PolicyFile>,
    ) -> Bundle {
        let budgets = self.budgets.into_sound().map(|(name, shared)| (name, shared.into_limits())).collect();
        let (routes, people) = (self.routes, self.people);
        Bundle {
            systems: self.systems.into_sound().collect(),
            lookups: self.lookups.into_sound().collect(),
            oauth: self.oauth,
            routes,
            people,
            profiles,
            catalog: Catalog { tools, budgets, has_policies: !policies.is_empty() },
            policies,
            decision_point: self.decision_point,
            console: self.console,
            login: self.login,
            webhooks: self.webhooks,
            allowances: self.allowances,
            digest: None,
        }
    }
}

fn route(form: &RouteForm, people: &People, faults: &mut Faults) -> Option<Route> {
    let router = form.router.cloned()?;
    for workload in form.workloads.items().iter().filter(|workload| workload.value == router) {
        let hint = "an agent that opens its own tasks can pick its own profile and reset its budgets";
        faults.error(workload.place, format!("`{router}` is its own router")).hint(hint);
    }
    let tenants = if form.tenants.is_written() { form.tenants.values() } else { [Tenant::default()].into() };
    let keys = public_keys(&form.keys, faults);
    for (key, owner) in keys.iter().filter_map(|key| Some((key, people.with_key(key)?.name))) {
        faults.error(key.place, format!("this already belongs to `{owner}`")).hint("give the router a key of its own");
    }
    let keys = keys.into_iter().map(|key| key.value).collect();
    Some(Route { router, profiles: form.profiles.values(), workloads: form.workloads.values(), tenants, keys })
}

fn oauth(form: &OauthForm, faults: &mut Faults) -> Option<OauthProvider> {
    let address = form.jwks.at()?;
    let jwks =
        parse_base_url(address).map_err(|why| faults.error(address.place, "this address cannot be used").hint(why));
    Some(OauthProvider {
        issuer: form.issuer.cloned()?,
        jwks: jwks.ok()?,
        claim: form.claim.cloned().unwrap_or("sub".to_owned()),
        workloads: form.workloads.entries().map(|(subject, it)| (subject.value.clone(), it.value.clone())).collect(),
    })
}

fn public_keys(keys: &Key<List<String>>, faults: &mut Faults) -> List<String> {
    let canonical = |key: &At<String>| match canonical_public_key(key) {
        Ok(text) => Some(key.with(text)),
        Err(error) => faults.error(key.place, "this key cannot be used").hint(error).none(),
    };
    keys.items().iter().filter_map(canonical).collect()
}

/// One key, address or subject belongs to one person, or one person could be a quorum.
fn people(file: &SettingsFile, faults: &mut Faults) -> People {
    let (mut people, mut owners) = (People::default(), BTreeMap::new());
    for (name, form) in file.people.entries() {
        let PersonForm { roles, tenants, keys, emails, subjects } = &form.value;
        let (tenants, keys) = (tenants.is_written().then(|| tenants.values()), public_keys(keys, faults));
        let aliases = || emails.items().iter().chain(subjects.items());
        let spellings = aliases().cloned().chain([name.with(name.to_string())]).map(|it| it.with(it.to_lowercase()));
        // The last word is the key itself, whatever id a passkey is given.
        let material = keys.iter().map(|key| key.with(key.rsplit(' ').next().unwrap_or_default().to_owned()));
        for mark in spellings.chain(material) {
            if let Some(owner) = owners.insert(mark.value, &name.value).filter(|owner| **owner != name.value) {
                let hint = "a name, address, subject or key belongs to one person, whatever its letter case";
                faults.error(mark.place, format!("this already belongs to `{owner}`")).hint(hint);
            }
        }
        let (keys, emails, subjects) =
            (keys.into_iter().map(|key| key.value).collect(), emails.values(), subjects.values());
        people.0.insert(name.value.clone(), Person { roles: roles.values(), tenants, keys, emails, subjects });
    }
    people
}
