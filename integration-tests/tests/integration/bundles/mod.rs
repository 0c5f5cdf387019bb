//! Writing a bundle, and what its tools may be sent.

mod authoring;
mod values;
