//! How much each caller may ask of one replica.

use std::collections::BTreeMap;

use remit_types::names::WorkloadId;

/// The `limits` of `remit.yaml`: how much each caller may ask of one replica.
#[derive(Clone, Debug, Default)]
pub struct CallerLimitTable {
    /// For every person, and for each workload that is not listed.
    pub default_limits: CallerLimits,
    /// The workloads with limits of their own, by their ids as the bundle writes them.
    pub workloads: BTreeMap<WorkloadId, CallerLimits>,
}

/// How much one caller may ask of one replica. Zero allows nothing.
#[derive(Clone, Copy, Debug)]
pub struct CallerLimits {
    /// The most calls that may be under way at once.
    pub calls_in_flight: u32,
    /// The most calls that may start in a minute.
    pub calls_per_minute: u32,
    /// The most tasks that may be opened or delegated in a minute.
    pub tasks_per_minute: u32,
}

impl Default for CallerLimits {
    fn default() -> Self {
        Self { calls_in_flight: 256, calls_per_minute: 120_000, tasks_per_minute: 6_000 }
    }
}

impl CallerLimitTable {
    /// The limits of `workload`. An id that the bundle writes as a bare path is taken to be in `trust_domain`.
    pub fn for_workload(&self, workload: &WorkloadId, trust_domain: &str) -> CallerLimits {
        let own = self.workloads.iter().find(|(listed, _)| listed.in_trust_domain(trust_domain) == *workload);
        own.map_or(self.default_limits, |(_, limits)| *limits)
    }
}
