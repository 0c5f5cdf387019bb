//! A task's contract: how it is opened, what it holds, and the values that references have in it.

pub mod contract;
pub mod facts;
pub mod limit_exceeded;
pub mod lineage;
pub mod offered_tools;
pub mod opening;
pub mod prior_action;
pub mod recording;

mod paths;
pub(crate) mod scope;
