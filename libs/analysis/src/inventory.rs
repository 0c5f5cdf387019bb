//! Every tool, who answers for it, and what no grant uses.

use std::collections::BTreeSet;

use remit_config::bundle::Bundle;
use remit_config::system::{Backend, System};
use remit_contract::terms::profile::Grant;
use remit_contract::terms::tool::{Duty, Risk, Tool};
use remit_types::names::{ProfileName, SystemName, ToolName};
use serde::Serialize;

/// What a bundle declares, and which of it nothing uses.
#[derive(Debug, Serialize)]
pub struct Inventory<'a> {
    /// Every tool, by name.
    pub tools: Vec<InventoryEntry<'a>>,
    /// The tools that no profile grants.
    pub ungranted_tools: Vec<&'a ToolName>,
    /// Each as its place in remit.yaml.
    pub unused_credentials: Vec<String>,
    /// The profiles that no route opens. Emergency profiles need none, and are not listed.
    pub unrouted_profiles: Vec<&'a ProfileName>,
}

/// One tool, and where it is granted.
#[derive(Debug, Serialize)]
pub struct InventoryEntry<'a> {
    /// The tool's name.
    pub name: &'a ToolName,
    /// Who answers for it.
    pub owner: &'a str,
    /// The system that it calls.
    pub system: &'a SystemName,
    /// Whether it reads, prepares, commits or compensates.
    pub duty: Duty,
    /// The risk that its entry declares.
    pub risk: Risk,
    /// Whether its effect can be undone.
    pub reversible: bool,
    /// What its entry says that a call causes.
    pub effects: &'a [String],
    /// The profiles that grant it.
    pub profiles: Vec<&'a ProfileName>,
}

impl<'a> Inventory<'a> {
    /// Takes stock of `bundle`.
    pub fn of(bundle: &'a Bundle) -> Self {
        let tools = Vec::from_iter(bundle.catalog.tools.values().map(|tool| InventoryEntry::of(tool, bundle)));
        let used = BTreeSet::from_iter(bundle.profiles.values().flat_map(|terms| {
            let of_lookups = terms.lookups.values().map(|lookup| (&lookup.call.system, UsedFor::Lookups));
            terms.grants.values().flat_map(uses).chain(of_lookups)
        }));
        let unused = |(name, system): (&'a SystemName, &'a System)| {
            let idle = credentials(system).into_iter().filter(|(_, kind)| !used.contains(&(name, *kind)));
            Vec::from_iter(idle.map(|(key, _)| format!("systems.{name}.{key}")))
        };
        let is_routed = |name: &ProfileName| bundle.routes.iter().any(|route| route.profiles.contains(name));
        let unrouted = bundle.profiles.iter().filter(|(name, terms)| terms.emergency.is_none() && !is_routed(name));
        Self {
            ungranted_tools: tools.iter().filter(|entry| entry.profiles.is_empty()).map(|entry| entry.name).collect(),
            unused_credentials: bundle.systems.iter().flat_map(unused).collect(),
            unrouted_profiles: unrouted.map(|(name, _)| name).collect(),
            tools,
        }
    }
}

impl<'a> InventoryEntry<'a> {
    fn of(tool: &'a Tool, bundle: &'a Bundle) -> Self {
        let granting = bundle.profiles.iter().filter(|(_, terms)| terms.grants.contains_key(&tool.name));
        Self {
            name: &tool.name,
            owner: &tool.owner,
            system: &tool.call.system,
            duty: tool.duty,
            risk: tool.risk,
            reversible: tool.is_reversible(),
            effects: &tool.effects,
            profiles: granting.map(|(name, _)| name).collect(),
        }
    }
}

/// The requests to a system for which one of its credentials is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum UsedFor<'a> {
    AnyCall,
    /// With this named credential, or with none.
    Calls(Option<&'a str>),
    Lookups,
}

fn uses(grant: &Grant) -> Vec<(&SystemName, UsedFor<'_>)> {
    let own = &grant.tool.call.system;
    let queried = grant.tool.write.iter().flat_map(|write| &write.reconcile).map(|reconcile| &reconcile.query.system);
    let credential = |system| if system == own { grant.rights.credential.as_deref() } else { None };
    queried
        .chain([own])
        .flat_map(|system| [(system, UsedFor::AnyCall), (system, UsedFor::Calls(credential(system)))])
        .collect()
}

/// Each credential that the system has, by its key in remit.yaml.
fn credentials(system: &System) -> Vec<(String, UsedFor<'_>)> {
    let mut held = Vec::new();
    let mut add_if = |is_held: bool, key: &str, used_for| {
        if is_held {
            held.push((key.to_owned(), used_for));
        }
    };
    match &system.backend {
        Backend::Http(http) | Backend::Mcp(http) => {
            let calls = &http.for_calls;
            let lookups = &http.for_lookups;
            let has_own_tls = http.guard.is_none();
            add_if(calls.token.is_some(), "bearer", UsedFor::Calls(None));
            add_if(calls.oauth.is_some(), "oauth", UsedFor::AnyCall);
            add_if(calls.basic.is_some(), "basic", UsedFor::AnyCall);
            add_if(calls.signing.is_some(), "sign", UsedFor::AnyCall);
            add_if(has_own_tls && calls.identity.is_some(), "tls.identity", UsedFor::AnyCall);
            add_if(lookups.token.is_some(), "lookup_bearer", UsedFor::Lookups);
            add_if(lookups.oauth.is_some(), "lookup_oauth", UsedFor::Lookups);
            add_if(lookups.basic.is_some(), "lookup_basic", UsedFor::Lookups);
            add_if(lookups.signing.is_some(), "lookup_sign", UsedFor::Lookups);
            add_if(has_own_tls && lookups.identity.is_some(), "tls.lookup_identity", UsedFor::Lookups);
            held.extend(calls.named.keys().map(|name| (format!("credentials.{name}"), UsedFor::Calls(Some(name)))));
        }
        Backend::Sql { lookup_address, .. } => {
            add_if(true, "sql", UsedFor::AnyCall);
            add_if(lookup_address.is_some(), "lookup_sql", UsedFor::Lookups);
        }
        Backend::Child(_) => add_if(true, "command", UsedFor::AnyCall),
    }
    held
}
