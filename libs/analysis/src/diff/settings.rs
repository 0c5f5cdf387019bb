//! Changes outside the profiles.

use remit_config::bundle::Bundle;
use remit_types::names::Tenant;
use remit_types::people::Person;

use super::{BundleVersion, ChangeEffect, ChangeList, in_both, is_same};

pub(super) fn compare(old: BundleVersion<'_>, new: BundleVersion<'_>, changes: &mut ChangeList) {
    // Profiles hold their own lookups, tools and budgets. `policies` is compared by policy, and not by file.
    let Bundle {
        systems,
        oauth,
        decision_point,
        people,
        console,
        login,
        webhooks,
        routes: _,
        lookups: _,
        profiles: _,
        catalog: _,
        policies: _,
        digest: _,
        // They bound load, and no authority.
        caller_limits: _,
    } = old.bundle;
    for (name, before, after) in in_both(systems, &new.bundle.systems) {
        changes.flag_if_different(
            format!("systems.{name}"),
            &before.backend,
            &after.backend,
            "has another address or credential",
        );
    }
    for name in new.bundle.systems.keys().filter(|name| !systems.contains_key(*name)) {
        changes.add(ChangeEffect::CannotTell, format!("systems.{name}"), "is new, with its address and credentials");
    }
    changes.compare_sets("routes", routes(old.bundle), routes(new.bundle), ChangeEffect::Widens, String::clone);
    for provider in &new.bundle.oauth {
        if !oauth.iter().any(|before| is_same(before, provider)) {
            changes.add(
                ChangeEffect::Widens,
                "oauth",
                format!("adds or changes what {} may vouch for", provider.issuer),
            );
        }
    }
    for gone in oauth.iter().filter(|before| new.bundle.oauth.iter().all(|after| after.issuer != before.issuer)) {
        changes.add(ChangeEffect::Narrows, "oauth", format!("no longer takes the word of {}", gone.issuer));
    }
    changes.flag_if_different("console", console, &new.bundle.console, "is elsewhere, and passkeys count there");
    match &new.bundle.login {
        None if login.is_some() => changes.add(ChangeEffect::Narrows, "login", "is gone"),
        after => changes.flag_if_different("login", login, after, "has another provider, or other groups or settings"),
    }
    for name in webhooks.keys().chain(new.bundle.webhooks.keys()) {
        let [before, after] = [webhooks, &new.bundle.webhooks].map(|all| all.get(name));
        changes.flag_if_different(
            format!("webhooks.{name}"),
            &before,
            &after,
            "tells somebody else, or of other things",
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

    // A policy may forbid by a role, as well as a profile ask for it.
    let roles_may_forbid = !new.policies.is_empty() || new.bundle.decision_point.is_some();
    let nobody = Person::default();
    for name in people.0.keys().chain(new.bundle.people.0.keys()) {
        let [before, after] = [people, &new.bundle.people].map(|people| people.0.get(name));
        let place = format!("people.{name}");
        let is_in_both = before.is_some() && after.is_some();
        let [before, after] = [before, after].map(|person| person.unwrap_or(&nobody));
        let adding = if roles_may_forbid { ChangeEffect::CannotTell } else { ChangeEffect::Widens };
        changes.compare_sets(&place, roles(before), roles(after), adding, String::clone);
        changes.compare_sets(&place, &before.keys, &after.keys, ChangeEffect::Widens, |key| format!("the key {key}"));
        // They say whose requests this person may not approve, and also whose they may.
        let aliases = if is_in_both || roles_may_forbid || new.bundle.login.is_some() {
            ChangeEffect::CannotTell
        } else {
            ChangeEffect::Widens
        };
        changes.compare_sets(&place, &before.emails, &after.emails, aliases, |email| format!("the address {email}"));
        changes.compare_sets(&place, &before.subjects, &after.subjects, aliases, |subject| {
            format!("the subject {subject}")
        });
    }
}

fn routes(bundle: &Bundle) -> Vec<String> {
    let mut all = Vec::new();
    for route in &bundle.routes {
        for (profile, tenant) in
            route.profiles.iter().flat_map(|profile| route.tenants.iter().map(move |tenant| (profile, tenant)))
        {
            let opens = format!("that {} opens `{profile}` in the tenant {tenant}", route.router);
            all.extend(route.workloads.iter().map(|workload| format!("{opens}, for {workload}")));
            all.extend(route.keys.iter().map(|key| format!("{opens}, and confirms with the key {key}")));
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
