//! `remit.yaml`: systems, lookups, routes, people and shared budgets.

mod caller_limits;
pub(crate) mod callers;
mod console;
pub(crate) mod credentials;
pub(crate) mod decision_point;
mod lookup;
pub(crate) mod spelling;
mod system;
pub(crate) mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_config::bundle::Bundle;
use remit_config::caller_limits::CallerLimitTable;
use remit_config::decision_point::DecisionPoint;
use remit_config::login::{LoginProvider, OauthProvider};
use remit_config::policy_file::PolicyFile;
use remit_config::route::Route;
use remit_config::system::System;
use remit_config::webhook::Webhook;
use remit_contract::terms::lookup::Lookup;
use remit_contract::terms::profile::{Catalog, Terms};
use remit_contract::terms::tool::Tool;
use remit_types::names::{BudgetName, LookupName, ProfileName, Role, SystemName, ToolName};
use remit_types::people::People;
use url::Url;

use super::SymbolTable;
use super::budget::{self, SharedBudgetDefinition};
use crate::diagnostics::Faults;
use crate::schema::SettingsFile;

/// `remit.yaml`, compiled. Tools and profiles are checked against it.
pub(crate) struct CompiledSettings {
    pub(crate) systems: SymbolTable<SystemName, System>,
    pub(crate) lookups: SymbolTable<LookupName, Lookup>,
    pub(crate) budgets: SymbolTable<BudgetName, SharedBudgetDefinition>,
    pub(crate) people: People,
    pub(crate) routes: Vec<Route>,
    oauth: Vec<OauthProvider>,
    decision_point: Option<DecisionPoint>,
    console: Option<Url>,
    login: Option<LoginProvider>,
    webhooks: BTreeMap<String, Webhook>,
    caller_limits: CallerLimitTable,
}

pub(crate) fn compile(file: &SettingsFile, faults: &mut Faults) -> CompiledSettings {
    if let Some(format) = file.format.spanned().filter(|format| format.value != 1) {
        faults
            .error(format.place, format!("this version of Remit reads format 1, not {}", format.value))
            .hint("upgrade Remit");
    }
    let people = callers::people(file, faults);
    let mut settings = CompiledSettings {
        systems: SymbolTable::new("system", true),
        lookups: SymbolTable::new("lookup", true),
        budgets: SymbolTable::new("shared budget", true),
        routes: file.routes.items().iter().filter_map(|form| callers::route(form, &people, faults)).collect(),
        oauth: callers::oauth_providers(file.oauth.items(), faults),
        decision_point: file.decision_point.spanned().and_then(|form| decision_point::compile(form, faults)),
        console: file.console.spanned().and_then(|text| console::address(text, faults)),
        login: file.login.spanned().and_then(|form| console::login(form, file, faults)),
        webhooks: (file.webhooks.entries())
            .filter_map(|(name, form)| Some((name.value.clone(), console::webhook(form, faults)?)))
            .collect(),
        caller_limits: file.limits.get().map(|form| caller_limits::compile(form, faults)).unwrap_or_default(),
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
        settings.budgets.insert(name, form.and_then(|form| budget::compile_shared(form, faults)));
    }
    settings
}

impl CompiledSettings {
    /// The roles that login groups give. The bundle cannot tell how many people have them.
    pub(crate) fn roles_of_groups(&self) -> impl Iterator<Item = &Role> {
        self.login.iter().flat_map(|login| login.groups.values()).flat_map(|group| &group.roles)
    }

    pub(crate) fn into_bundle(
        self,
        tools: BTreeMap<ToolName, Arc<Tool>>,
        profiles: BTreeMap<ProfileName, Arc<Terms>>,
        policies: Vec<PolicyFile>,
    ) -> Bundle {
        let budgets = self.budgets.into_valid().map(|(name, shared)| (name, shared.into_limits())).collect();
        let routes = self.routes;
        let people = self.people;
        Bundle {
            systems: self.systems.into_valid().collect(),
            lookups: self.lookups.into_valid().collect(),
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
            caller_limits: self.caller_limits,
            digest: None,
        }
    }
}
