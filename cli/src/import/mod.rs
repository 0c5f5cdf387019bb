//! Drafts of tools, from an OpenAPI description or from what an MCP server lists.
//!
//! Only a person can say what a tool does, so a bundle leaves each draft out until they have. What a draft cannot
//! express is marked at its place: with a `TODO` that `remit check` refuses if the request would be wrong, and otherwise
//! with a comment.

pub(crate) mod drafts_file;
pub(crate) mod mcp;
pub(crate) mod openapi;
pub(crate) mod selection;

mod draft;
mod error;
mod names;
mod prose;
mod returns;
mod schema;
mod types;
mod yaml;

#[cfg(test)]
mod tests;
