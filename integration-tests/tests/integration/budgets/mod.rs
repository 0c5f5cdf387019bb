//! What budgets count. That none is overspent is under `promises`.

mod dimensions;
