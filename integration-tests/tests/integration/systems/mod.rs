//! What Remit sends to HTTP, gRPC and SQL systems, and what it makes of their replies.

mod connections;
mod lost_writes;
mod one_tool;
mod pages;
mod replies;
mod requests;
mod sql;
