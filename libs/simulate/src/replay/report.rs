//! What a replay found.

use std::collections::BTreeMap;

use remit_types::names::ActionId;
use serde::Serialize;

use crate::judgement::Judgement;

/// How the recorded actions would fare under a candidate bundle.
#[derive(Debug, Default)]
pub struct ReplayReport {
    /// Actions that would be judged as they were.
    pub unchanged: u64,
    /// Denials that no bundle had a part in.
    pub not_judged: u64,
    /// Actions that would be judged otherwise, or that cannot be judged.
    pub differences: BTreeMap<ReplayDifference, AffectedActions>,
}

/// A change in how one tool's calls are judged under one profile.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ReplayDifference {
    /// The profile of the calls' tasks.
    pub profile: String,
    /// The tool's name, as it was proposed.
    pub tool: String,
    /// What the receipts say.
    pub was: Judgement,
    /// What the candidate says.
    pub would_be: Judgement,
}

/// The actions to which one difference applies.
#[derive(Debug, Default)]
pub struct AffectedActions {
    /// How many there are.
    pub count: u64,
    /// The first few.
    pub examples: Vec<ActionId>,
}

impl ReplayReport {
    /// How many actions would be judged otherwise.
    pub fn changed(&self) -> u64 {
        self.total(|would_be| !matches!(would_be, Judgement::CannotTell { .. }))
    }

    /// How many actions the receipts say too little about.
    pub fn in_doubt(&self) -> u64 {
        self.total(|would_be| matches!(would_be, Judgement::CannotTell { .. }))
    }

    fn total(&self, is_counted: fn(&Judgement) -> bool) -> u64 {
        let counted = self.differences.iter().filter(|(difference, _)| is_counted(&difference.would_be));
        counted.map(|(_, affected)| affected.count).sum()
    }
}
