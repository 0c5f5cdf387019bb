//! Comes before the six stages. Opens, delegates and ends tasks, and resolves their bindings itself.

mod api;
mod delegation;
mod emergency;
mod json;
mod opening;
mod oversight;

use std::sync::Arc;

use remit_connectors::Lookups;
use remit_contract::limits;
use remit_ledger::{Ledger, LedgerError};
use remit_proto::v1::contract_issuer_service_server::ContractIssuerServiceServer;
use remit_stage::{Context, unavailable};
use tonic::Status;
use tonic::service::Routes;

pub fn routes(context: Arc<Context>, ledger: Ledger, lookups: Lookups) -> Routes {
    let issuer = Issuer { context, ledger, lookups };
    Routes::new(ContractIssuerServiceServer::new(issuer).max_decoding_message_size(limits::PUBLIC_MESSAGE_BYTES))
}

pub fn http_routes(context: Arc<Context>, ledger: Ledger, lookups: Lookups) -> axum::Router<remit_edge::Edge> {
    json::routes(Issuer { context, ledger, lookups })
}

struct Issuer {
    context: Arc<Context>,
    ledger: Ledger,
    lookups: Lookups,
}

/// Why a decision in the ledger was not made.
enum NotDone {
    Ledger(LedgerError),
    /// What the caller asked for cannot be done.
    Refused(Status),
}

impl From<LedgerError> for NotDone {
    fn from(error: LedgerError) -> Self {
        Self::Ledger(error)
    }
}

impl From<Status> for NotDone {
    fn from(refusal: Status) -> Self {
        Self::Refused(refusal)
    }
}

impl From<NotDone> for Status {
    fn from(not_done: NotDone) -> Self {
        match not_done {
            NotDone::Ledger(error) => ledger_failed(error),
            NotDone::Refused(refusal) => refusal,
        }
    }
}

fn ledger_failed(error: LedgerError) -> Status {
    unavailable(error.what_failed(), error)
}
