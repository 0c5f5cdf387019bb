//! The part of `remit.yaml` that limits each caller.

use remit_types::names::WorkloadId;

use crate::reader::typed::Map;
use crate::reader::typed::records::record;

record! {
    LoadForm {
        /// For each workload and each person, at one replica.
        each: AllowanceForm,
        /// For these, in its place.
        workloads: Map<WorkloadId, AllowanceForm>,
    }
}

record! {
    AllowanceForm {
        /// The default is 256.
        calls_in_flight: u32,
        /// The default is 120,000.
        calls_per_minute: u32,
        /// Tasks opened or delegated. The default is 6,000.
        tasks_per_minute: u32,
    }
}
