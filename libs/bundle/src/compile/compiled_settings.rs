//! What `remit.yaml` declares, in the form that the rest of the compiler looks things up in.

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
use remit_contract::terms::allowance::Allowance;
use remit_contract::terms::lookup::Lookup;
use remit_contract::terms::profile::SharedLimits;
use remit_contract::terms::profile::{Catalog, Terms};
use remit_contract::terms::tool::Tool;
use remit_types::names::{BudgetName, LookupName, ProfileName, Role, SystemName, ToolName};
use remit_types::people::People;
use remit_types::time::Period;
use url::Url;

use super::symbol_table::SymbolTable;
use crate::reader::typed::List;

/// `remit.yaml`, compiled. Tools and profiles are checked against it.
pub(crate) struct CompiledSettings {
    pub(crate) systems: SymbolTable<SystemName, System>,
    pub(crate) lookups: SymbolTable<LookupName, Lookup>,
    pub(crate) budgets: SymbolTable<BudgetName, SharedBudgetDefinition>,
    pub(crate) people: People,
    pub(crate) routes: Vec<Route>,
    pub(crate) oauth: Vec<OauthProvider>,
    pub(crate) decision_point: Option<DecisionPoint>,
    pub(crate) console: Option<Url>,
    pub(crate) login: Option<LoginProvider>,
    pub(crate) webhooks: BTreeMap<String, Webhook>,
    pub(crate) caller_limits: CallerLimitTable,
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

        Bundle {
            systems: self.systems.into_valid().collect(),
            lookups: self.lookups.into_valid().collect(),
            oauth: self.oauth,
            routes: self.routes,
            people: self.people,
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

/// A shared budget. Its `per` is resolved in each grant that draws on it.
pub(crate) struct SharedBudgetDefinition {
    pub(crate) per: List<String>,
    pub(crate) window: Period,
    pub(crate) allowance: Allowance,
}

impl SharedBudgetDefinition {
    fn into_limits(self) -> SharedLimits {
        let per = self.per.into_iter().map(|text| text.value).collect();
        SharedLimits { per, window: self.window, allowance: self.allowance }
    }
}
