pub(crate) mod coverage;
pub(crate) mod inference;
