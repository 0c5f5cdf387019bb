//! The executor's gRPC services: for the stages, for operators and for auditors. Errors become statuses here.

mod operations;
mod receipts;
mod report_validator;
mod stages;

use std::sync::Arc;

use remit_ledger::database::pool::ConnectionPurpose;
use remit_proto::v1::executor_service_server::ExecutorServiceServer;
use remit_proto::v1::operations_service_server::OperationsServiceServer;
use remit_proto::v1::receipts_service_server::ReceiptsServiceServer;
use remit_service::context::ServiceContext;
use remit_service::contract_cache::ContractCache;
use remit_types::limits;
use tonic::service::Routes;

use self::report_validator::ReportValidator;
use crate::action::Executor;
use crate::store::ExecutorStore;

/// Implements the executor's three gRPC services.
#[derive(Clone)]
pub(crate) struct ExecutorApi {
    context: Arc<ServiceContext>,
    executor: Arc<Executor>,
    /// For what people change, through a connection that nothing else uses.
    operators: ExecutorStore,
    /// For what people list, export and erase.
    reports: ExecutorStore,
    /// Parsed contracts, by the digest in their token. Whether a task is live is never cached.
    lineages: Arc<ContractCache>,
    validator: Arc<ReportValidator>,
}

impl ExecutorApi {
    pub(crate) fn new(executor: Arc<Executor>) -> Self {
        let context = executor.store.context.clone();
        let validator = ReportValidator {
            cedar_policies: remit_policy::cedar::policies_by_name(&context.bundle).into_keys().collect(),
            has_decision_point: executor.decision_point.is_some(),
        };
        Self {
            context,
            operators: executor.store.for_purpose(ConnectionPurpose::Operators),
            reports: executor.store.for_purpose(ConnectionPurpose::Reports),
            executor,
            lineages: Arc::default(),
            validator: Arc::new(validator),
        }
    }

    pub(crate) fn into_routes(self) -> Routes {
        let public = limits::PUBLIC_MESSAGE_BYTES;
        Routes::new(ExecutorServiceServer::new(self.clone()).max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
            .add_service(ReceiptsServiceServer::new(self.clone()).max_decoding_message_size(public))
            .add_service(OperationsServiceServer::new(self).max_decoding_message_size(public))
    }
}
