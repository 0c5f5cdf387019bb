//! How much of a budget is used, in the form that people read.

use serde::{Deserialize, Serialize};

/// A limit and its use, written out for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BudgetReading {
    /// Where a bundle sets the limit.
    pub budget: String,
    /// How much is spent or reserved, such as `40.00 GBP`.
    pub used: String,
    /// How much remains, in the same form.
    pub left: String,
}
