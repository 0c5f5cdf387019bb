//! The transports by which an agent connects, beside gRPC. Each must lead into the same six stages.

mod callers;
mod grpc;
mod json_api;
mod mcp_http;
mod mcp_stdio;
mod official_clients;
