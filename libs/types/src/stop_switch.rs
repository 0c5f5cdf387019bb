//! The stop switch.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::names::{ProfileName, Tenant, ToolName, WorkloadId};

/// Stops what matches every part that is set. With no part set, it stops everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StopSwitch {
    /// Only tasks of this tenant.
    pub tenant: Option<Tenant>,
    /// Only tasks of this profile, and their descendants.
    pub profile: Option<ProfileName>,
    /// Only tasks of this workload, and their descendants.
    pub workload: Option<WorkloadId>,
    /// Only calls of this tool.
    pub tool: Option<ToolName>,
}

impl fmt::Display for StopSwitch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.tool.as_ref().map(|tool| format!("tool {tool}")),
            self.profile.as_ref().map(|profile| format!("profile {profile}")),
            self.workload.as_ref().map(|workload| format!("workload {workload}")),
            self.tenant.as_ref().map(|tenant| format!("tenant {tenant}")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() { f.write_str("everything") } else { f.write_str(&parts.join(", ")) }
    }
}
