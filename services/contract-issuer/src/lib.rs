//! Comes before the six stages. Opens, delegates and ends tasks, and resolves their bindings itself.

mod api;
mod break_glass;
mod delegation;
mod error;
mod issuer;
mod json_api;
mod opening;
mod tasks;

use std::sync::Arc;

use remit_connectors::lookups::LookupClient;
use remit_ledger::Ledger;
use remit_proto::v1::contract_issuer_service_server::ContractIssuerServiceServer;
use remit_service::context::ServiceContext;
use remit_types::limits;
use tonic::service::Routes;

use self::issuer::Issuer;

/// Builds the issuer's gRPC service.
pub fn routes(context: Arc<ServiceContext>, ledger: Ledger, lookups: LookupClient) -> Routes {
    let issuer = Issuer { context, ledger, lookups };
    Routes::new(ContractIssuerServiceServer::new(issuer).max_decoding_message_size(limits::PUBLIC_MESSAGE_BYTES))
}

/// Builds the JSON API for tasks, which calls the same service.
pub fn http_routes(
    context: Arc<ServiceContext>,
    ledger: Ledger,
    lookups: LookupClient,
) -> axum::Router<remit_edge::Edge> {
    json_api::routes(Issuer { context, ledger, lookups })
}
