//! Changes to a whole bundle, and to what is outside its profiles.

use std::collections::BTreeMap;

use remit_config::bundle::Bundle;
use remit_config::login::OauthProvider;
use remit_types::names::Tenant;
use remit_types::people::{People, Person};

use super::change::{Change, ChangeEffect, ChangeList, in_both};
use super::{profile, system};

/// A bundle, and each of its Cedar policies in a form without layout.
#[derive(Clone, Copy, Debug)]
pub struct BundleVersion<'a> {
    /// The compiled bundle.
    pub bundle: &'a Bundle,
    /// The text of each policy, by its id.
    pub policies: &'a BTreeMap<String, String>,
}

/// The changes from `old` to `new`. Those that widen come first.
pub fn between(old: BundleVersion<'_>, new: BundleVersion<'_>) -> Vec<Change> {
    // Every field is named, so that a new one fails to compile until it is compared.
    let Bundle {
        profiles,
        systems,
        oauth,
        decision_point,
        people,
        console,
        login,
        webhooks,
        // Compared below, by what each allows.
        routes: _,
        // Profiles hold their own lookups, tools and budgets.
        lookups: _,
        catalog: _,
        // Compared by policy, and not by file.
        policies: _,
        digest: _,
        // They bound load, and no authority.
        caller_limits: _,
    } = old.bundle;
    let mut changes = ChangeList::default();

    changes.compare_sets("profiles", profiles.keys(), new.bundle.profiles.keys(), ChangeEffect::Widens, |name| {
        format!("the profile `{name}`")
    });
    for (_, before, after) in in_both(profiles, &new.bundle.profiles) {
        profile::compare(before, after, new.bundle, &mut changes);
    }

    for (name, before, after) in in_both(systems, &new.bundle.systems) {
        system::compare(&format!("systems.{name}"), &before.backend, &after.backend, &mut changes);
    }
    for name in new.bundle.systems.keys().filter(|name| !systems.contains_key(*name)) {
        changes.add(ChangeEffect::CannotTell, format!("systems.{name}"), "is new, with its address and credentials");
    }
    for name in webhooks.keys().chain(new.bundle.webhooks.keys()) {
        let what = "tells somebody else, or of other things";
        changes.flag_if_different(format!("webhooks.{name}"), webhooks.get(name), new.bundle.webhooks.get(name), what);
    }

    changes.compare_sets("routes", routes(old.bundle), routes(new.bundle), ChangeEffect::Widens, String::clone);
    compare_oauth(oauth, &new.bundle.oauth, &mut changes);
    compare_people(people, new, &mut changes);
    changes.flag_if_different("console", console, &new.bundle.console, "is elsewhere, and passkeys count there");
    if login.is_some() && new.bundle.login.is_none() {
        changes.add(ChangeEffect::Narrows, "login", "is gone");
    } else {
        changes.flag_if_different(
            "login",
            login,
            &new.bundle.login,
            "has another provider, or other groups or settings",
        );
    }

    match (decision_point, &new.bundle.decision_point) {
        (None, Some(_)) => {
            changes.add(ChangeEffect::CannotTell, "decision_point", "is now sent each action, and may refuse it")
        }
        (Some(_), None) => changes.add(ChangeEffect::Widens, "decision_point", "is no longer asked"),
        (before, after) => changes.flag_if_different("decision_point", before, after, "has changed"),
    }
    changes.compare_sets("policies", old.policies.keys(), new.policies.keys(), ChangeEffect::Narrows, |name| {
        format!("the policy `{name}`")
    });
    for (name, before, after) in in_both(old.policies, new.policies) {
        changes.flag_if_different(format!("policies.{name}"), before, after, "has changed");
    }

    changes.into_sorted()
}

fn compare_oauth(old: &[OauthProvider], new: &[OauthProvider], changes: &mut ChangeList) {
    for provider in new.iter().filter(|provider| !old.contains(provider)) {
        changes.add(ChangeEffect::Widens, "oauth", format!("adds or changes what {} may vouch for", provider.issuer));
    }
    for gone in old.iter().filter(|before| new.iter().all(|after| after.issuer != before.issuer)) {
        changes.add(ChangeEffect::Narrows, "oauth", format!("no longer takes the word of {}", gone.issuer));
    }
}

fn compare_people(old: &People, new: BundleVersion<'_>, changes: &mut ChangeList) {
    // A policy may forbid by a role, as well as a profile ask for it.
    let roles_may_forbid = !new.policies.is_empty() || new.bundle.decision_point.is_some();
    let adding_a_role = if roles_may_forbid { ChangeEffect::CannotTell } else { ChangeEffect::Widens };
    let nobody = Person::default();

    for name in old.0.keys().chain(new.bundle.people.0.keys()) {
        let place = format!("people.{name}");
        let before = old.0.get(name).unwrap_or(&nobody);
        let after = new.bundle.people.0.get(name).unwrap_or(&nobody);
        changes.compare_sets(&place, roles(before), roles(after), adding_a_role, String::clone);
        changes.compare_sets(&place, &before.keys, &after.keys, ChangeEffect::Widens, |key| format!("the key {key}"));

        // Aliases say whose requests this person may not approve, and also whose they may.
        let is_in_both = old.0.contains_key(name) && new.bundle.people.0.contains_key(name);
        let adding_an_alias = if is_in_both || roles_may_forbid || new.bundle.login.is_some() {
            ChangeEffect::CannotTell
        } else {
            ChangeEffect::Widens
        };
        changes.compare_sets(&place, &before.emails, &after.emails, adding_an_alias, |email| {
            format!("the address {email}")
        });
        changes.compare_sets(&place, &before.subjects, &after.subjects, adding_an_alias, |subject| {
            format!("the subject {subject}")
        });
    }
}

/// One line for each thing that a route allows, so that splitting or merging routes is no change.
fn routes(bundle: &Bundle) -> Vec<String> {
    let mut all = Vec::new();
    for route in &bundle.routes {
        for profile in &route.profiles {
            for tenant in &route.tenants {
                let opens = format!("that {} opens `{profile}` in the tenant {tenant}", route.router);
                all.extend(route.workloads.iter().map(|workload| format!("{opens}, for {workload}")));
                all.extend(route.keys.iter().map(|key| format!("{opens}, and confirms with the key {key}")));
            }
        }
    }
    all
}

fn roles(person: &Person) -> Vec<String> {
    let in_one = |tenant: &Tenant| format!("the tenant {tenant}");
    let places =
        person.tenants.as_ref().map_or(vec!["every tenant".to_owned()], |tenants| tenants.iter().map(in_one).collect());
    person.roles.iter().flat_map(|role| places.iter().map(move |place| format!("the role {role} in {place}"))).collect()
}
