//! What Remit sends to HTTP, gRPC and SQL systems, and what it makes of their replies.

mod connections;
mod requests;
mod sql;
