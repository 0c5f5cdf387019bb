//! Which workloads may open tasks.

use std::collections::BTreeSet;

use remit_types::names::{ProfileName, Tenant, WorkloadId};

/// Which profiles a router may open, and for whom.
#[derive(Clone, Debug)]
pub struct Route {
    /// The workload that opens the tasks.
    pub router: WorkloadId,
    /// The profiles that it may open.
    pub profiles: BTreeSet<ProfileName>,
    /// The workloads that it may open them for.
    pub workloads: Vec<WorkloadId>,
    /// In the order written.
    pub tenants: Vec<Tenant>,
    /// OpenSSH public keys, with which the router signs that its user has confirmed an action.
    pub keys: Vec<String>,
}
