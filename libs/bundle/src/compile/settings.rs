//! `remit.yaml`: systems, lookups, routes, people and shared budgets.

pub(super) mod callers;
pub(super) mod spelling;
pub(super) mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_contract::{
    BudgetName, Catalog, DecisionPoint, LoginProvider, Lookup, LookupName, OauthProvider, People, ProfileName, Role,
    Route, System, SystemName, Terms, Tool, ToolName, Webhook,
};
use url::Url;

use super::budget::{self, Shared};
use super::{Declared, console, decision_point, load, lookup, system};
use crate::fault::Faults;
use crate::forms::SettingsFile;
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
    let people = callers::people(file, faults);
    let mut settings = Settings {
        systems: Declared::new("system", true),
        lookups: Declared::new("lookup", true),
        budgets: Declared::new("shared budget", true),
        routes: file.routes.items().iter().filter_map(|form| callers::route(form, &people, faults)).collect(),
        oauth: callers::oauth_providers(file.oauth.items(), faults),
        decision_point: file.decision_point.at().and_then(|form| decision_point::compile(form, faults)),
        console: file.console.at().and_then(|text| console::address(text, faults)),
        login: file.login.at().and_then(|form| console::login(form, file, faults)),
        webhooks: (file.webhooks.entries())
            .filter_map(|(name, form)| Some((name.value.clone(), console::webhook(form, faults)?)))
            .collect(),
        allowances: file.limits.get().map(|form| load::compile(form, faults)).unwrap_or_default(),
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
