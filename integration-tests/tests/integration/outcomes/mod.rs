//! How a system's reply, or the lack of one, becomes an outcome.

mod failures;
mod reconciling;
