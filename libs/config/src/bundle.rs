//! A compiled bundle, and the part of it that bears on one tenant.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_contract::terms::lookup::Lookup;
use remit_contract::terms::profile::{Catalog, Terms};
use remit_types::digest::Digest;
use remit_types::names::{LookupName, ProfileName, Role, SystemName, Tenant};
use remit_types::people::People;

use crate::caller_limits::CallerLimitTable;
use crate::decision_point::DecisionPoint;
use crate::login::{LoginProvider, OauthProvider};
use crate::policy_file::PolicyFile;
use crate::route::Route;
use crate::system::System;
use crate::webhook::Webhook;

/// A compiled bundle: everything that the services need from one bundle folder or pack.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// The systems that tools and lookups reach.
    pub systems: BTreeMap<SystemName, System>,
    /// The reads of one record that bindings and rules may use.
    pub lookups: BTreeMap<LookupName, Lookup>,
    /// Which router may open which profile for which workload, in the order written.
    pub routes: Vec<Route>,
    /// Approvers, operators and auditors.
    pub people: People,
    /// The authorisation servers whose access tokens stand for workloads.
    pub oauth: Vec<OauthProvider>,
    /// The terms that a new task gets under each profile.
    pub profiles: BTreeMap<ProfileName, Arc<Terms>>,
    /// Every tool and shared budget, whether or not a profile uses it.
    pub catalog: Catalog,
    /// The digest of the bundle's files, apart from scenarios. `None` if it was not compiled from files.
    pub digest: Option<Digest>,
    /// The Cedar files, as text that has not been parsed.
    pub policies: Vec<PolicyFile>,
    /// The external policy service that must also allow each action, if there is one.
    pub decision_point: Option<DecisionPoint>,
    /// The console's address, as people's browsers have it.
    pub console: Option<url::Url>,
    /// The OpenID provider at which people log in.
    pub login: Option<LoginProvider>,
    /// Where events are posted, by the name that `remit.yaml` gives each webhook.
    pub webhooks: BTreeMap<String, Webhook>,
    /// How much each caller may ask of one replica.
    pub caller_limits: CallerLimitTable,
}

impl Bundle {
    /// The routes that open tasks in `tenant`. Somebody who is limited to tenants is shown no others.
    pub fn routes_in(&self, tenant: &Tenant) -> impl Iterator<Item = &Route> {
        self.routes.iter().filter(move |route| route.tenants.contains(tenant))
    }

    /// The profiles that a route opens in `tenant`, and the emergency profiles that somebody may open there.
    pub fn profiles_in(&self, tenant: &Tenant) -> impl Iterator<Item = &Terms> {
        let profiles = self.profiles.values().map(|terms| &**terms);
        profiles.filter(move |terms| match &terms.emergency {
            Some(role) => self.has_holder(role, tenant),
            None => self.routes_in(tenant).any(|route| route.profiles.contains(&terms.profile)),
        })
    }

    /// Whether a person, or a login group, has `role` in `tenant`.
    fn has_holder(&self, role: &Role, tenant: &Tenant) -> bool {
        let mut people = self.people.0.values();
        let mut groups = self.login.iter().flat_map(|login| login.groups.values());
        people.any(|person| person.roles.contains(role) && person.covers(Some(tenant)))
            || groups.any(|group| group.roles.contains(role) && group.covers(Some(tenant)))
    }
}
