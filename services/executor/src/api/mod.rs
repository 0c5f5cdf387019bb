//! The gRPC edge.

mod operations;
mod receipts;
mod report;
mod stages;

use std::sync::Arc;

use remit_contract::limits;
use remit_ledger::Purpose;
use remit_proto::v1::executor_service_server::ExecutorServiceServer;
use remit_proto::v1::operations_service_server::OperationsServiceServer;
use remit_proto::v1::receipts_service_server::ReceiptsServiceServer;
use remit_stage::{Context, ContractCache};
use tonic::service::Routes;

use self::report::KnownPolicies;
use crate::Executor;
use crate::store::Store;

#[derive(Clone)]
pub(crate) struct Api {
    context: Arc<Context>,
    executor: Arc<Executor>,
    /// For what people change, through a connection that nothing else uses.
    operators: Store,
    /// For what people list, export and erase.
    reports: Store,
    /// By the digest in their token. Whether a task is live is never remembered.
    lineages: Arc<ContractCache>,
    policies: Arc<KnownPolicies>,
}

impl Api {
    pub(crate) fn new(executor: Arc<Executor>) -> Self {
        let context = executor.store.context.clone();
        let policies = KnownPolicies {
            cedar: remit_policy::by_name(&context.bundle).into_keys().collect(),
            has_decision_point: executor.outside.is_some(),
        };
        Self {
            context,
            operators: executor.store.for_purpose(Purpose::Operators),
            reports: executor.store.for_purpose(Purpose::Reports),
            executor,
            lineages: Arc::default(),
            policies: Arc::new(policies),
        }
    }

    pub(crate) fn into_routes(self) -> Routes {
        let public = limits::PUBLIC_MESSAGE_BYTES;
        Routes::new(ExecutorServiceServer::new(self.clone()).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
            .add_service(ReceiptsServiceServer::new(self.clone()).max_decoding_message_size(public))
            .add_service(OperationsServiceServer::new(self).max_decoding_message_size(public))
    }
}
