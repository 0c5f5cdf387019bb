//! What authority a change adds or removes. It says "narrows" only where that can be shown, and otherwise asks a person.

mod budgets;
mod grant;
mod implication;
mod profile;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use remit_config::bundle::Bundle;
use serde::Serialize;

/// What a change does to authority. The variants are in the order in which changes are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeEffect {
    /// It may allow something that was not allowed.
    Widens,
    /// Neither direction can be shown, so a person must judge it.
    CannotTell,
    /// It is sure to allow nothing new.
    Narrows,
}

/// One difference between two bundles.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    /// What it does to authority.
    pub effect: ChangeEffect,
    /// Its place in the bundle.
    pub place: String,
    /// What changed there, as the rest of a sentence that begins with the place.
    pub what: String,
}

/// A bundle, and each of its Cedar policies in a form without layout.
#[derive(Clone, Copy, Debug)]
pub struct BundleVersion<'a> {
    /// The compiled bundle.
    pub bundle: &'a Bundle,
    /// The text of each policy, by its id.
    pub policies: &'a BTreeMap<String, String>,
}

#[derive(Default)]
struct ChangeList(Vec<Change>);

/// The changes from `old` to `new`. Those that widen come first.
pub fn between(old: BundleVersion<'_>, new: BundleVersion<'_>) -> Vec<Change> {
    let mut changes = ChangeList::default();
    settings::compare(old, new, &mut changes);
    let before = &old.bundle.profiles;
    let after = &new.bundle.profiles;
    changes.compare_sets("profiles", before.keys(), after.keys(), ChangeEffect::Widens, |name| {
        format!("the profile `{name}`")
    });
    for (_, old_terms, new_terms) in in_both(before, after) {
        profile::compare(old_terms, new_terms, new.bundle, &mut changes);
    }
    changes.0.sort();
    changes.0.dedup();
    changes.0
}

impl ChangeList {
    fn add(&mut self, effect: ChangeEffect, place: impl Display, what: impl Display) {
        self.0.push(Change { effect, place: place.to_string(), what: what.to_string() });
    }

    /// `is_within(a, b)` says that `a` is sure to allow nothing that `b` does not.
    fn compare_values<T: ?Sized>(
        &mut self,
        place: impl Display,
        (old, new): (&T, &T),
        is_within: impl Fn(&T, &T) -> bool,
        show: impl Fn(&T) -> String,
    ) {
        let effect = match (is_within(new, old), is_within(old, new)) {
            (true, true) => return,
            (true, false) => ChangeEffect::Narrows,
            (false, true) => ChangeEffect::Widens,
            (false, false) => ChangeEffect::CannotTell,
        };
        self.add(effect, place, format!("was {}, and is now {}", show(old), show(new)));
    }

    /// Removing a member does the opposite of adding one.
    fn compare_sets<T: Ord>(
        &mut self,
        place: impl Display,
        old: impl IntoIterator<Item = T>,
        new: impl IntoIterator<Item = T>,
        adding: ChangeEffect,
        show: impl Fn(&T) -> String,
    ) {
        let removing = match adding {
            ChangeEffect::Widens => ChangeEffect::Narrows,
            ChangeEffect::CannotTell => ChangeEffect::CannotTell,
            ChangeEffect::Narrows => ChangeEffect::Widens,
        };
        let old = BTreeSet::from_iter(old);
        let new = BTreeSet::from_iter(new);
        new.difference(&old).for_each(|member| self.add(adding, &place, format!("adds {}", show(member))));
        old.difference(&new).for_each(|member| self.add(removing, &place, format!("removes {}", show(member))));
    }

    /// For values that have no order, so that any difference needs a person.
    fn flag_if_different(
        &mut self,
        place: impl Display,
        old: &impl std::fmt::Debug,
        new: &impl std::fmt::Debug,
        what: &str,
    ) {
        if !is_same(old, new) {
            self.add(ChangeEffect::CannotTell, place, what);
        }
    }
}

/// Each name that both have, with its old value and its new one.
fn in_both<'a, K: Ord, V>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, &'a V, &'a V)> {
    old.iter().filter_map(move |(name, before)| Some((name, before, new.get(name)?)))
}

/// Compiled forms hold no layout, order or position, so this is equality of what was meant.
fn is_same(left: &impl std::fmt::Debug, right: &impl std::fmt::Debug) -> bool {
    format!("{left:?}") == format!("{right:?}")
}

fn or_none(items: impl IntoIterator<Item: ToString>) -> String {
    Some(crate::join(items)).filter(|text| !text.is_empty()).unwrap_or("none".to_owned())
}
