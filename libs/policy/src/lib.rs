//! An organisation's own policies, over every profile: Cedar files in the bundle, and an external decision point.
//! Both are given the same input, and neither can allow what a contract does not.

pub mod cedar;
pub mod decision_point;

mod input;
