//! What a bundle sets that is in no contract: systems, routes, login and webhooks.

pub mod bundle;
pub mod caller_limits;
pub mod credentials;
pub mod decision_point;
pub mod header_names;
pub mod login;
pub mod network;
pub mod open_ended;
pub mod policy_file;
pub mod route;
pub mod secret;
pub mod signing;
pub mod system;
pub mod webhook;
