//! `remit dev`: what stands in for SPIRE and Kubernetes on one machine. The services themselves are the same as in
//! production.

pub mod desktop;
pub mod protected_folders;
pub mod resume;
pub mod socket;

mod authority;
mod cluster;
mod console;
mod state_folder;
mod workload_api;

pub use self::authority::{LocalAuthority, Svid, TRUST_DOMAIN};
pub use self::cluster::{LocalCluster, PreparedService};
pub use self::console::{LocalConsole, ServedConsole};
pub use self::state_folder::StateFolder;
pub use self::workload_api::{AuthoritySet, WorkloadApi};
