//! Ids, digests, time, money, numbers, JSON, outcomes and limits, and the one clock and cache. No I/O.

pub mod action_summary;
pub mod approval;
pub mod budget_reading;
pub mod cache;
pub mod clock;
pub mod contract_text;
pub mod database_location;
pub mod digest;
pub mod endpoint_url;
pub mod field_path;
pub mod invisible;
pub mod json;
pub mod limits;
pub mod money;
pub mod names;
pub mod number;
pub mod offered_tool;
pub mod outcome;
pub mod people;
pub mod policy_decision;
pub mod raw_json;
pub mod recorded;
pub mod refused_action;
pub mod setbacks;
pub mod stop_switch;
pub mod time;
