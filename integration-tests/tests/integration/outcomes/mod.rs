mod failures;
mod reconciling;
