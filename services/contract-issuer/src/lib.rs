//! Comes before the six stages. Opens, delegates and ends tasks, and resolves their bindings itself.

mod api;
mod break_glass;
mod delegation;
mod json_api;
mod opening;
mod tasks;

use std::sync::Arc;

use remit_connectors::lookups::LookupClient;
use remit_ledger::Ledger;
use remit_ledger::error::LedgerError;
use remit_proto::v1::contract_issuer_service_server::ContractIssuerServiceServer;
use remit_service::context::ServiceContext;
use remit_service::status::unavailable;
use remit_types::limits;
use tonic::Status;
use tonic::service::Routes;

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

/// The state that the issuer's endpoints share.
struct Issuer {
    context: Arc<ServiceContext>,
    ledger: Ledger,
    lookups: LookupClient,
}

/// Why a decision in the ledger was not made.
enum IssuerError {
    Ledger(LedgerError),
    /// What the caller asked for cannot be done.
    Refused(Status),
}

impl From<LedgerError> for IssuerError {
    fn from(error: LedgerError) -> Self {
        Self::Ledger(error)
    }
}

impl From<Status> for IssuerError {
    fn from(refusal: Status) -> Self {
        Self::Refused(refusal)
    }
}

impl From<IssuerError> for Status {
    fn from(error: IssuerError) -> Self {
        match error {
            IssuerError::Ledger(error) => ledger_failed(error),
            IssuerError::Refused(refusal) => refusal,
        }
    }
}

fn ledger_failed(error: LedgerError) -> Status {
    unavailable(error.what_failed(), error)
}
