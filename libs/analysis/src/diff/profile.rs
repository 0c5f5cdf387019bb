//! Changes to one profile.

use std::collections::BTreeSet;

use remit_config::bundle::Bundle;
use remit_contract::language::reference::{Reference, Root};
use remit_contract::terms::profile::{Binding, Delegation, Terms};
use serde::Deserialize;
use serde_json::Value;

use super::budgets;
use super::change::{ChangeEffect, ChangeList, in_both};
use super::grant::{self, DependentTasks};
use crate::text::or_none;

/// `bundle` is the one that has `new`.
pub(super) fn compare(old: &Terms, new: &Terms, bundle: &Bundle, changes: &mut ChangeList) {
    let Terms {
        profile,
        purpose: _,
        lifetime,
        inputs,
        bindings,
        lookups,
        grants,
        budget,
        delegation,
        combines_duties,
        emergency,
    } = old;
    let at = |key: &str| format!("{profile}: {key}");
    changes.compare_values(at("lifetime_s"), lifetime, &new.lifetime, PartialOrd::le, ToString::to_string);
    changes.compare_values(
        at("combines_duties"),
        combines_duties,
        &new.combines_duties,
        PartialOrd::le,
        ToString::to_string,
    );
    changes.compare_values(at("emergency"), emergency, &new.emergency, PartialEq::eq, |role| or_none(role));
    changes.compare_values(at("delegation"), delegation, &new.delegation, delegates_within, describe_delegation);
    budgets::compare(&at("budget"), budget, &new.budget, true, changes);

    // A new input or binding allows nothing by itself. The rules that use it are compared below.
    for (name, field) in &inputs.0 {
        let place = at(&format!("inputs.{name}"));
        changes.flag_if_different(place, Some(field), new.inputs.0.get(name), "is gone, or has another type");
    }
    for before in bindings {
        let place = at(&format!("bindings.{}", before.name));
        let after = new.bindings.iter().find(|binding| binding.name == before.name);
        changes.flag_if_different(place, Some(before), after, "is gone, or is read from elsewhere");
    }
    for (name, before, after) in in_both(lookups, &new.lookups) {
        changes.flag_if_different(format!("lookups.{name}"), before, after, "reads another record");
    }

    // A lookup is sent whatever the rules then say, and may take the model's words to another system.
    for call in lookup_calls(new).difference(&lookup_calls(old)) {
        changes.add(ChangeEffect::CannotTell, at("lookups"), format!("now sends {call}"));
    }
    let is_new_prior_action =
        |binding: &&Binding| binding.action_of.is_some() && bindings.iter().all(|own| own.name != binding.name);
    if new.delegation.is_some() {
        for binding in new.bindings.iter().filter(is_new_prior_action) {
            let place = at(&format!("bindings.{}", binding.name));
            changes.add(ChangeEffect::CannotTell, place, "is new, and a child may bind it too");
        }
    }

    changes.compare_sets(at("tools"), grants.keys(), new.grants.keys(), ChangeEffect::Widens, |tool| {
        format!("the tool `{tool}`")
    });
    let mut delegations = bundle.profiles.values().flat_map(|terms| &terms.delegation);
    let is_delegated = delegations.any(|delegation| delegation.profiles.contains(profile));
    for (name, before, after) in in_both(grants, &new.grants) {
        let mut bindings = bundle.profiles.values().flat_map(|terms| &terms.bindings);
        let is_followed = bindings.any(|binding| binding.action_of.as_ref() == Some(name));
        let dependents = DependentTasks { is_followed, has_children: new.delegation.is_some() };
        grant::compare(&at(name.as_str()), before, after, dependents, changes);
        if is_delegated {
            let place = at(&format!("{name}.scopes"));
            let what = "may now fit inside a parent's";
            changes.flag_if_different(place, &before.rights.scopes, &after.rights.scopes, what);
        }
    }
}

/// Every call of a lookup, wherever it stands in the terms.
fn lookup_calls(terms: &Terms) -> BTreeSet<String> {
    let mut calls = BTreeSet::new();
    let mut left = vec![serde_json::to_value(terms).unwrap_or_default()];
    while let Some(json) = left.pop() {
        if let Some(root @ Root::Lookup(..)) = json.get("root").and_then(|root| Root::deserialize(root).ok()) {
            calls.insert(Reference::from(root).to_string());
        }
        match json {
            Value::Array(items) => left.extend(items),
            Value::Object(fields) => left.extend(fields.into_values()),
            _ => {}
        }
    }
    calls
}

fn delegates_within(inner: &Option<Delegation>, outer: &Option<Delegation>) -> bool {
    inner.as_ref().is_none_or(|Delegation { profiles, workloads, max_children }| {
        outer.as_ref().is_some_and(|outer| {
            profiles.is_subset(&outer.profiles)
                && workloads.iter().all(|workload| outer.workloads.contains(workload))
                && *max_children <= outer.max_children
        })
    })
}

fn describe_delegation(delegation: &Option<Delegation>) -> String {
    or_none(delegation.iter().map(|delegation| {
        format!(
            "{} of {} for {}",
            delegation.max_children,
            or_none(&delegation.profiles),
            or_none(&delegation.workloads)
        )
    }))
}
