//! What the model can have sent to lookups. A proposal sends them before it is known whether it is allowed.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::language::reference::{Reference, Root};
use remit_contract::terms::profile::{Grant, Terms};
use remit_types::names::{LookupName, SystemName};
use serde::Serialize;

use super::WorstCase;

/// Values of the model's choosing that one lookup takes, directly or through the answer of another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LookupExposure {
    /// The references to those values.
    pub values: BTreeSet<String>,
    /// The lookup that takes them.
    pub lookup: LookupName,
    /// The system that learns them.
    pub system: SystemName,
}

impl LookupExposure {
    /// The arguments, and the cost, that judging a proposal passes to lookups.
    pub fn of_grant(terms: &Terms, grant: &Grant) -> Vec<Self> {
        Self::of(terms, grant.references(), &|root| matches!(root, Root::Argument(_) | Root::Cost))
    }

    /// The inputs that opening a task passes to lookups. A child's inputs come from the model.
    pub fn of_bindings(terms: &Terms) -> Vec<Self> {
        let values = terms.bindings.iter().map(|binding| &binding.value);
        Self::of(terms, values.collect(), &|root| matches!(root, Root::Task(_)))
    }

    fn of(terms: &Terms, mut references: Vec<&Reference>, is_chosen: &dyn Fn(&Root) -> bool) -> Vec<Self> {
        let mut by_lookup = BTreeMap::<_, BTreeSet<_>>::new();
        while let Some(reference) = references.pop() {
            if let Root::Lookup(name, params) = &reference.root {
                by_lookup.entry(name).or_default().extend(params.iter().flat_map(|param| chosen_in(param, is_chosen)));
                references.extend(params);
            }
        }
        by_lookup.retain(|_, values| !values.is_empty());
        let sent = |(lookup, values): (&LookupName, _)| {
            Some(Self { values, lookup: lookup.clone(), system: terms.lookups.get(lookup)?.call.system.clone() })
        };
        by_lookup.into_iter().filter_map(sent).collect()
    }
}

impl WorstCase<'_> {
    /// A child's rules may have lookups of their own, which spend this grant's budgets.
    pub(super) fn may_send_lookups(&self, grant: &Grant) -> bool {
        self.terms.delegation.is_some() || !LookupExposure::of_grant(self.terms, grant).is_empty()
    }
}

fn chosen_in(reference: &Reference, is_chosen: &dyn Fn(&Root) -> bool) -> Vec<String> {
    match &reference.root {
        Root::Lookup(_, params) => params.iter().flat_map(|param| chosen_in(param, is_chosen)).collect(),
        root if is_chosen(root) => vec![reference.to_string()],
        _ => Vec::new(),
    }
}
