//! Drafts of tools. Only a person can say what a tool does, so `remit check` refuses each until they have.

pub(crate) mod draft;
pub(crate) mod mcp;
pub(crate) mod openapi;

mod json_schema;
mod yaml;
