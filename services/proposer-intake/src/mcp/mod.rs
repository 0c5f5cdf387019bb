//! MCP: a task's tools, for any client. It keeps no session, so any replica can take any request.

pub mod transports;

mod exact_arguments;
mod results;
mod server;
