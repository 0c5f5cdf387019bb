//! The settings of an organisation's external decision point.

use remit_types::time::Period;

use crate::system::System;

/// The settings of an external service that is asked about every action.
#[derive(Clone, Debug, PartialEq)]
pub struct DecisionPoint {
    /// The API that it speaks.
    pub protocol: DecisionProtocol,
    /// Its address is the whole URL to ask.
    pub system: System,
    /// `None` if the bundle says that the age of its data is not checked.
    pub max_age: Option<Period>,
}

/// The API of a decision point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecisionProtocol {
    /// Open Policy Agent's data API.
    Opa,
    /// An AuthZEN 1.0 access evaluation.
    Authzen,
}
