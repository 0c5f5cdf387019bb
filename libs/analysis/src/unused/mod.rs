//! What was granted, against what receipts show was used.

mod peaks;
mod suggestions;

use std::collections::{BTreeMap, HashMap};

use remit_config::bundle::Bundle;
use remit_contract::terms::profile::Terms;
use remit_evidence::receipt::{Payload, Receipt};
use remit_types::names::{ProfileName, TaskId};
use serde::Serialize;

use self::peaks::{Peaks, TaskTreeUsage};
pub use self::suggestions::{LimitUsage, LooseLimit, ProfileSuggestions};

/// Tasks with this many denials are a sign of an attack, or of a broken prompt.
const MIN_DENIALS_IN_A_CLUSTER: u64 = 3;
const CLUSTERS_SHOWN: usize = 10;

/// Takes receipts in the order of the log. It keeps only the task trees that have more to come.
#[derive(Debug, Default)]
pub struct UsageCollector {
    open: HashMap<TaskId, TaskTreeUsage>,
    peaks: Peaks,
    denials: BTreeMap<(ProfileName, String), RuleDenials>,
    clusters: Vec<DenialCluster>,
}

/// What `remit unused` shows.
#[derive(Debug, Serialize)]
pub struct UnusedReport {
    /// For each profile, what could be taken away.
    pub profiles: Vec<ProfileSuggestions>,
    /// The limits of shared budgets that are far above their peak.
    pub shared_budgets: Vec<LooseLimit>,
    /// Denials by profile and rule, the most frequent first.
    pub denials: Vec<RuleDenials>,
    /// The task trees with the most denials.
    pub clusters: Vec<DenialCluster>,
}

/// How often one rule of one profile has denied.
#[derive(Clone, Debug, Serialize)]
pub struct RuleDenials {
    /// The profile of the tasks that were denied.
    pub profile: ProfileName,
    /// The rule's place in that profile.
    pub rule: String,
    /// How many proposals it denied.
    pub denials: u64,
    /// In how many task trees.
    pub tasks: u64,
    /// How many of those completed all the same. Where that is most of them, the rule may be too tight.
    pub tasks_that_completed: u64,
}

/// A task tree with so many denials that it may have been attacked.
#[derive(Debug, Serialize)]
pub struct DenialCluster {
    /// The root of the tree.
    pub task: TaskId,
    /// How many proposals were denied in the whole tree.
    pub denials: u64,
    /// Whether a task of the tree was quarantined.
    pub quarantined: bool,
    /// The rules that denied them.
    pub rules: Vec<String>,
}

impl UsageCollector {
    /// `is_last` if no later receipt is of the same task tree.
    pub fn add(&mut self, receipt: &Receipt, payload: Option<&Payload>, is_last: bool) {
        let Some(task) = &receipt.task else { return };
        self.open.entry(task.root.clone()).or_default().add(receipt, task, payload);
        if is_last && let Some(tree) = self.open.remove(&task.root) {
            self.close(task.root.clone(), tree);
        }
    }

    /// Each limit in the budgets of one profile that is written as a number.
    pub fn limit_usage(mut self, terms: &Terms) -> Vec<LimitUsage> {
        self.close_all();
        suggestions::limit_usage(terms, &self.peaks)
    }

    /// Holds all that was added against the limits of `bundle`.
    pub fn report(mut self, bundle: &Bundle) -> UnusedReport {
        self.close_all();
        let mut denials = Vec::from_iter(self.denials.into_values());
        denials.sort_by_key(|rule| std::cmp::Reverse(rule.denials));
        UnusedReport {
            profiles: bundle.profiles.values().map(|terms| ProfileSuggestions::of(terms, &self.peaks)).collect(),
            shared_budgets: suggestions::loose_shared_limits(bundle, &self.peaks),
            denials,
            clusters: self.clusters,
        }
    }

    fn close_all(&mut self) {
        for (root, tree) in std::mem::take(&mut self.open) {
            self.close(root, tree);
        }
    }

    fn close(&mut self, root: TaskId, tree: TaskTreeUsage) {
        for ((profile, rule), count) in &tree.denials {
            let none = || RuleDenials {
                profile: profile.clone(),
                rule: rule.clone(),
                denials: 0,
                tasks: 0,
                tasks_that_completed: 0,
            };
            let entry = self.denials.entry((profile.clone(), rule.clone())).or_insert_with(none);
            entry.denials += count;
            entry.tasks += 1;
            entry.tasks_that_completed += u64::from(tree.completed);
        }
        let denials = tree.denials.values().sum();
        if denials >= MIN_DENIALS_IN_A_CLUSTER {
            let rules = tree.denials.keys().map(|(_, rule)| rule.clone()).collect();
            self.clusters.push(DenialCluster { task: root, denials, quarantined: tree.quarantined, rules });
            self.clusters.sort_by(|left, right| (right.denials, &left.task).cmp(&(left.denials, &right.task)));
            self.clusters.truncate(CLUSTERS_SHOWN);
        }
        // What a task used while it was being misled is no measure of what honest ones need.
        if !tree.quarantined && !tree.revoked {
            self.peaks.merge(tree.peaks);
        }
    }
}
