//! A change and its direction, and the comparisons that find one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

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

/// The changes that have been found so far.
#[derive(Default)]
pub(super) struct ChangeList(Vec<Change>);

impl ChangeList {
    /// Those that widen come first. One that several profiles share is there once.
    pub(super) fn into_sorted(mut self) -> Vec<Change> {
        self.0.sort();
        self.0.dedup();
        self.0
    }

    pub(super) fn add(&mut self, effect: ChangeEffect, place: impl Display, what: impl Display) {
        self.0.push(Change { effect, place: place.to_string(), what: what.to_string() });
    }

    /// `is_within(a, b)` says that `a` is sure to allow nothing that `b` does not.
    pub(super) fn compare_values<T: ?Sized>(
        &mut self,
        place: impl Display,
        old: &T,
        new: &T,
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
    pub(super) fn compare_sets<T: Ord>(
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
        for member in new.difference(&old) {
            self.add(adding, &place, format!("adds {}", show(member)));
        }
        for member in old.difference(&new) {
            self.add(removing, &place, format!("removes {}", show(member)));
        }
    }

    /// For values that have no order, so that any difference needs a person. Compiled forms hold no layout or position,
    /// so two are equal if they mean the same.
    pub(super) fn flag_if_different<T: PartialEq>(&mut self, place: impl Display, old: T, new: T, what: &str) {
        if old != new {
            self.add(ChangeEffect::CannotTell, place, what);
        }
    }
}

/// Each name that both have, with its old value and its new one.
pub(super) fn in_both<'a, K: Ord, V>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, &'a V, &'a V)> {
    old.iter().filter_map(move |(name, before)| Some((name, before, new.get(name)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(compare: impl FnOnce(&mut ChangeList)) -> Vec<(ChangeEffect, String)> {
        let mut changes = ChangeList::default();
        compare(&mut changes);
        changes.into_sorted().into_iter().map(|change| (change.effect, change.what)).collect()
    }

    #[test]
    fn a_value_narrows_only_if_that_can_be_shown() {
        let is_within = |inner: &str, outer: &str| inner.chars().all(|letter| outer.contains(letter));
        for (old, new, expected) in [
            ("ab", "ba", None),
            ("ab", "a", Some(ChangeEffect::Narrows)),
            ("a", "ab", Some(ChangeEffect::Widens)),
            ("a", "b", Some(ChangeEffect::CannotTell)),
        ] {
            let changes = found(|changes| changes.compare_values("place", old, new, is_within, str::to_owned));
            assert_eq!(changes.first().map(|(effect, _)| *effect), expected, "{old} to {new}");
        }
    }

    #[test]
    fn removing_a_member_does_the_opposite_of_adding_one_and_what_widens_comes_first() {
        let changes =
            found(|changes| changes.compare_sets("place", [1, 2], [2, 3], ChangeEffect::Narrows, u8::to_string));
        assert_eq!(changes, [(ChangeEffect::Widens, "removes 1".into()), (ChangeEffect::Narrows, "adds 3".into())]);
    }
}
