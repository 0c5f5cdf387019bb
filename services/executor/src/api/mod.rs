//! The gRPC edge.

mod operations;
mod receipts;
mod report;
mod stages;

use std::sync::Arc;

use remit_contract::limits;
use remit_proto::v1::executor_service_server::ExecutorServiceServer;
use remit_proto::v1::operations_service_server::OperationsServiceServer;
use remit_proto::v1::receipts_service_server::ReceiptsServiceServer;
use remit_stage::{Context, ContractCache};
use tonic::service::Routes;

pub(crate) use self::report::KnownPolicies;
use crate::Executor;

#[derive(Clone)]
pub(crate) struct Api {
    pub(crate) context: Arc<Context>,
    pub(crate) executor: Arc<Executor>,
    /// By the digest in their token. Whether a task is live is never remembered.
    pub(crate) lineages: Arc<ContractCache>,
    pub(crate) policies: Arc<KnownPolicies>,
}

impl Api {
    pub(crate) fn into_routes(self) -> Routes {
        let public = limits::PUBLIC_MESSAGE_BYTES;
        Routes::new(ExecutorServiceServer::new(self.clone()).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
            .add_service(ReceiptsServiceServer::new(self.clone()).max_decoding_message_size(public))
            .add_service(OperationsServiceServer::new(self).max_decoding_message_size(public))
    }
}
