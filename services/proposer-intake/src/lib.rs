//! Stage 1. Authenticates the workload, and turns its call into one closed, bounded proposal with an id.
//!
//! gRPC, JSON, MCP and A2A are transports for the same three calls: list the tools, propose, and read an outcome.

pub mod agent;
pub mod mcp;

mod a2a;
mod intake;
mod json_api;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Extension, Router};
use remit_edge::Edge;
use remit_proto::v1::proposer_intake_service_server::ProposerIntakeServiceServer;
use remit_service::context::ServiceContext;
use remit_types::limits;
use tonic::service::Routes;

use self::intake::Intake;

/// Builds the intake's gRPC service.
pub fn routes(context: Arc<ServiceContext>) -> Routes {
    let server = ProposerIntakeServiceServer::new(Intake::new(context));
    Routes::new(server.max_decoding_message_size(limits::PUBLIC_MESSAGE_BYTES))
}

/// Builds the JSON, MCP and A2A endpoints, which call the same service.
pub fn http_routes(context: Arc<ServiceContext>) -> Router<Edge> {
    Router::new()
        .route("/v1/tools", get(json_api::list_tools))
        .route("/v1/proposals", post(json_api::propose))
        .route("/v1/actions/{action}", get(json_api::get_action))
        .route("/mcp", post(mcp::transports::serve_http))
        .route("/a2a", post(a2a::handle))
        .route("/.well-known/agent-card.json", get(a2a::public_card))
        .layer(Extension(Intake::new(context)))
}
