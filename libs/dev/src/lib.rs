//! `remit dev`: what stands in for SPIRE and Kubernetes on one machine. The services themselves are the same as in
//! production.

pub mod authority;
pub mod cluster;
pub mod console;
pub mod deployment;
pub mod desktop;
pub mod protected_folders;
pub mod resume;
pub mod socket;
pub mod state_folder;
pub mod workload_api;
