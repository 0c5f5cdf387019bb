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
            let of_lookups = terms.lookups.values().map(|lookup| (&lookup.call.system, CredentialUse::Lookups));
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CredentialUse<'a> {
    AnyCall,
    /// With this named credential, or with none.
    Calls(Option<&'a str>),
    Lookups,
}

fn uses(grant: &Grant) -> Vec<(&SystemName, CredentialUse<'_>)> {
    let own = &grant.tool.call.system;
    let queried = grant.tool.write.iter().flat_map(|write| &write.reconcile).map(|reconcile| &reconcile.query.system);
    let credential = |system| grant.rights.credential.as_deref().filter(|_| system == own);
    queried
        .chain([own])
        .flat_map(|system| [(system, CredentialUse::AnyCall), (system, CredentialUse::Calls(credential(system)))])
        .collect()
}

fn credentials(system: &System) -> Vec<(String, CredentialUse<'_>)> {
    let (held, named) = match &system.backend {
        Backend::Http(http) | Backend::Mcp(http) => {
            let calls = &http.for_calls;
            let lookups = &http.for_lookups;
            let has_own_tls = http.guard.is_none();
            let held = vec![
                ("bearer", calls.token.is_some(), CredentialUse::Calls(None)),
                ("oauth", calls.oauth.is_some(), CredentialUse::AnyCall),
                ("tls.identity", has_own_tls && calls.identity.is_some(), CredentialUse::AnyCall),
                ("lookup_bearer", lookups.token.is_some(), CredentialUse::Lookups),
                ("tls.lookup_identity", has_own_tls && lookups.identity.is_some(), CredentialUse::Lookups),
            ];
            (held, Vec::from_iter(calls.named.keys()))
        }
        Backend::Sql { lookup_address, .. } => (
            vec![
                ("sql", true, CredentialUse::AnyCall),
                ("lookup_sql", lookup_address.is_some(), CredentialUse::Lookups),
            ],
            Vec::new(),
        ),
        Backend::Child(_) => (vec![("command", true, CredentialUse::AnyCall)], Vec::new()),
    };
    let named = named.into_iter().map(|name| (format!("credentials.{name}"), CredentialUse::Calls(Some(name))));
    held.into_iter()
        .filter(|(_, is_held, _)| *is_held)
        .map(|(key, _, kind)| (key.to_owned(), kind))
        .chain(named)
        .collect()
}
