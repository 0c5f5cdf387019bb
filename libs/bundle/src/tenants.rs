//! The part of a bundle that bears on one tenant. Somebody who is limited to tenants is shown no other.

use remit_contract::{Role, Route, Tenant, Terms};

use crate::Bundle;

impl Bundle {
    /// Those that open tasks in `tenant`.
    pub fn routes_in(&self, tenant: &Tenant) -> impl Iterator<Item = &Route> {
        self.routes.iter().filter(move |route| route.tenants.contains(tenant))
    }

    /// Those that a route opens in `tenant`, and the emergency profiles that somebody may open there.
    pub fn profiles_in(&self, tenant: &Tenant) -> impl Iterator<Item = &Terms> {
        let profiles = self.profiles.values().map(|terms| &**terms);
        profiles.filter(move |terms| match &terms.emergency {
            Some(role) => self.has_holder(role, tenant),
            None => self.routes_in(tenant).any(|route| route.profiles.contains(&terms.profile)),
        })
    }

    fn has_holder(&self, role: &Role, tenant: &Tenant) -> bool {
        let mut people = self.people.0.values();
        let mut groups = self.login.iter().flat_map(|login| login.groups.values());
        people.any(|person| person.roles.contains(role) && person.covers(Some(tenant)))
            || groups.any(|group| group.roles.contains(role) && group.covers(Some(tenant)))
    }
}
